"""Run score, two nights of dedup and match on HDFS, S3 and YARN, beside local runs.

Run it under scripts/hadoop_cluster.py. The YARN trials use the packed archive and the shipped
conf/cluster.conf, on a node whose own Python lacks the package.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from cluster.checks import attempt, quietly, require, result, session
from cluster.parts import SPARK_HOME, hadoop_version, iceberg_jar
from pyspark.sql import SparkSession

from wed_spark import open_corpus
from wed_spark.storage import publishing
from wed_spark.storage.location import Location

ROOT = Path(__file__).resolve().parents[1]
STEPS = ("score", "night 1", "night 2", "match")


def step(name: str, top: str) -> tuple[list[str], str]:
    """Return a step's command and its output. The second night also prunes the first."""
    if name == "score":
        return ["score", "--input", f"{top}/in/pairs.csv", "--overwrite", "--output"], f"{top}/out"
    if name == "match":
        queries = ["--input", f"{top}/in/first.parquet", "--state", f"{top}/state"]
        return ["match", *queries, "--output"], f"{top}/matched"
    source = f"{top}/in/{'first' if name == 'night 1' else 'all'}.parquet"
    return ["dedup", "--input", source, "--keep-runs", "1", "--state"], f"{top}/state"


@dataclass(frozen=True)
class Trials:
    """Each public method is a trial."""

    spark: SparkSession
    work: Path
    archive: "Future[Path]"
    expected: dict[str, Any]
    short: bool

    def hdfs(self) -> None:
        """Run on this machine's cores, with every file on HDFS."""
        self._here("hdfs://")

    def s3a(self) -> None:
        """Run on this machine's cores, with every file in the object store; then search it."""
        state = self._here("s3a://wed").removeprefix("s3a://wed/") + "/state"
        places = os.environ["WED_S3_FOR_ARROW"].replace("PATH", state), self.work / "state"
        there, here = (open_corpus(place).search("How do I learn Python?") for place in places)
        require(there and there == here, "open_corpus finds on s3:// what it finds locally")

    def yarn_client(self) -> None:
        """Run on YARN, with the driver here."""
        self._on_yarn("client", "hdfs://", STEPS[:1] if self.short else STEPS)

    def yarn_cluster(self) -> None:
        """Run on YARN, with the driver in a container."""
        self._on_yarn("cluster", "s3a://wed", STEPS[1:2] if self.short else STEPS)

    def hive(self) -> None:
        """Read a table in Hive's own text format."""
        self._table("pairs", "STORED AS TEXTFILE")

    def iceberg(self) -> None:
        """Read an Iceberg table."""
        self._table("ice.forum.pairs", "USING iceberg")

    def _fresh(self, file_system: str) -> str:
        top = f"{file_system}/{uuid.uuid4().hex[:8]}"
        for file in (self.work / "in").iterdir():
            (Location.of(top) / "in" / file.name).upload(file)
        return top

    def _here(self, file_system: str) -> str:
        top = self._fresh(file_system)
        for name in ("score", *STEPS):  # the second score replaces the first
            self._compare(name, quietly(*step(name, top)))
        return top

    def _compare(self, name: str, found: Any) -> None:
        local = self.expected[name]
        require(found == local, f"{name} is as it is locally:\n{found}\n{local}")

    def _on_yarn(self, mode: str, file_system: str, names: tuple[str, ...]) -> None:
        top = self._fresh(file_system)
        for name in names:
            (job, *flags), output = step(name, top)
            submitted = subprocess.run(
                [
                    SPARK_HOME / "bin" / "spark-submit", "--master", "yarn", "--deploy-mode", mode,
                    "--properties-file", ROOT / "conf" / "cluster.conf", "--num-executors", "1",
                    "--conf", f"spark.yarn.jars=local:{SPARK_HOME}/jars/*",
                    "--conf", "spark.ui.enabled=false", "--conf", "spark.yarn.maxAppAttempts=1",
                    ROOT / "jobs" / f"{job}.py", *flags, output,
                ],
                cwd=self.archive.result().parent,
                env=_submitting_environment(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )  # fmt: skip
            note = (Location.of(output) / "failure.json").read_json()
            require(not submitted.returncode, f"{name} succeeds: {note} {submitted.stdout[-6000:]}")
            self._compare(name, result(output))

    def _table(self, name: str, kind: str) -> None:
        """The output lies beside the table, and the table grows between a failure and its rerun."""
        top = f"hdfs:///{uuid.uuid4().hex[:8]}"
        place = "" if "iceberg" in kind else f"LOCATION '{top}/pairs'"
        self.spark.sql(f"CREATE TABLE {name} (question1 string, question2 string) {kind} {place}")
        self.spark.sql(f"INSERT INTO {name} VALUES ('a cat', 'a cat')")
        command = ["score", "--table", name, "--output"]
        move, publishing.move_into_place = publishing.move_into_place, None  # type: ignore[assignment]
        require(attempt(*command, f"{top}/scored")[0] == 1, "the run fails just after ready.json")
        publishing.move_into_place = move
        self.spark.sql(f"INSERT INTO {name} VALUES ('a cat', 'the moon')")
        require(quietly(command, f"{top}/scored")[0]["scored"] == 2, "the new row is scored")
        folder = (
            self.spark.sql(f"DESCRIBE EXTENDED {name}").where("col_name = 'Location'").collect()
        )
        require("overlaps" in attempt(*command, f"{folder[0][1]}/out")[1], "the table is kept safe")
        self.spark.sql(f"DROP TABLE {name}")


def _submitting_environment() -> dict[str, str]:
    """As docs/cluster.md has it: only the driver's Python is named."""
    own = {k: v for k, v in os.environ.items() if k not in ("PYSPARK_PYTHON", "PYTHONPATH")}
    return own | {"PYSPARK_DRIVER_PYTHON": sys.executable}


def pack(work: Path, given: Path | None) -> Path:
    """Put the archive where conf/cluster.conf looks for it."""
    archive = work / "wed-env.tar.gz"
    if given:
        archive.symlink_to(given.resolve())
    else:
        python = {"PYTHON": str(Path(sys.executable).resolve())}
        script = ROOT / "scripts" / "pack_env.sh"
        environment = _submitting_environment() | python
        subprocess.run([script, archive], env=environment, check=True, stdout=subprocess.DEVNULL)
    return archive


def write_inputs(folder: Path) -> None:
    """Write the sample pairs, and their texts as two nights of questions."""
    folder.mkdir()
    pairs = pd.read_csv(ROOT / "examples" / "pairs.csv")
    pairs.to_csv(folder / "pairs.csv", index=False)
    texts = [*pairs.question1, *pairs.question2]
    questions = pd.DataFrame({"qid": range(len(texts)), "question": texts})
    questions[:40].to_parquet(folder / "first.parquet")
    questions.to_parquet(folder / "all.parquet")


def catalogs(work: Path, jar: Path | None) -> dict[str, str]:
    """Return the properties for a Hive metastore and, given its jar, an Iceberg catalog."""
    hive = {
        "spark.sql.catalogImplementation": "hive",
        "spark.sql.warehouse.dir": "hdfs:///warehouse",
        "spark.driver.extraJavaOptions": f"-Dderby.system.home={work}",
    }
    iceberg = {
        "spark.driver.extraClassPath": str(jar),
        "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.ice.type": "hadoop",
        "spark.sql.catalog.ice.warehouse": "hdfs:///iceberg",
    }
    return hive | (iceberg if jar else {})


def main(names: list[str], short: bool, archive: Path | None, work: Path) -> None:
    """Run the trials."""
    require("HADOOP_CONF_DIR" in os.environ, "this runs under scripts/hadoop_cluster.py")
    jar = iceberg_jar() if "iceberg" in names else None
    if "iceberg" in names and not jar:
        print("iceberg: left out, since it has no runtime for this Spark")
        names = [name for name in names if name != "iceberg"]
    tables = catalogs(work, jar) if {"hive", "iceberg"} & set(names) else {}
    on_yarn = any(name.startswith("yarn") for name in names)
    write_inputs(work / "in")
    with ThreadPoolExecutor() as background, session("local[2]", tables, small=not tables) as spark:
        packed = background.submit(pack, work, archive) if on_yarn else Future()
        print(f"Spark {spark.version}, Hadoop {hadoop_version()}, Python {sys.version.split()[0]}")
        expected = {name: quietly(*step(name, f"file:{work}")) for name in STEPS}
        trials = Trials(spark, work, packed, expected, short)
        for name in names:
            start = time.monotonic()
            trial: Callable[[], None] = getattr(trials, name)
            trial()
            print(f"{name}: passed in {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    every = [name for name in vars(Trials) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="*", help=f"some of {', '.join(every)}; by default all")
    parser.add_argument("--short", action="store_true", help="one job for each YARN mode")
    parser.add_argument("--archive", type=Path, help="from scripts/pack_env.sh; or one is packed")
    given = parser.parse_args()
    if unknown := set(given.trials) - set(every):
        parser.error(f"there is no trial {min(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        main(given.trials or every, given.short, given.archive, Path(folder))
