"""Fetch the jars and the S3 server, once."""

import os
import shutil
import subprocess
import zlib
from pathlib import Path

import pyspark

SPARK_HOME = Path(pyspark.__file__).parent
CACHE = Path(os.environ.get("WED_CLUSTER_CACHE", Path.home() / ".cache" / "wed-spark"))
ICEBERG_VERSION = "1.10.1"
_POM = Path(__file__).with_name("pom.xml")
_FOR_SERVERS = "hadoop-client-minicluster", "hadoop-bare", "bc"
_ICEBERG_BUILDS = {"3.5": "3.5_2.12", "4.0": "4.0_2.13"}


def hadoop_version() -> str:
    """Return the version of Spark's own Hadoop client, which every other jar must match."""
    return next(SPARK_HOME.glob("jars/hadoop-client-api-*.jar")).stem.rpartition("-")[2]


def hadoop_jars() -> tuple[list[Path], list[Path]]:
    """Return the jars of the servers, and those of the S3A connector."""
    version = hadoop_version()
    folder = _fetched(
        f"hadoop-{version}-{zlib.crc32(_POM.read_bytes()):x}",
        f"--file={_POM}",
        f"-Dhadoop.version={version}",
        "-DexcludeArtifactIds=hadoop-client-api,hadoop-client-runtime,slf4j-api,snappy-java",
        "dependency:copy-dependencies",
    )
    servers = [jar for start in _FOR_SERVERS for jar in folder.glob(f"{start}*.jar")]
    return servers, sorted(set(folder.glob("*.jar")) - set(servers))


def iceberg_jar() -> Path | None:
    """Return Iceberg's runtime for this Spark, if there is one."""
    build = _ICEBERG_BUILDS.get(pyspark.__version__.rpartition(".")[0])
    if build is None:
        return None
    artifact = f"org.apache.iceberg:iceberg-spark-runtime-{build}:{ICEBERG_VERSION}"
    folder = _fetched(f"iceberg-{build}", f"-Dartifact={artifact}", "dependency:copy")
    return next(folder.glob("*.jar"))


def seaweedfs() -> Path:
    """Return the S3 server's program: the one on PATH, or else conda-forge's."""
    program = Path(shutil.which("weed") or CACHE / "seaweedfs" / "bin" / "weed")
    if not program.exists():
        create = ["micromamba", "create", "-q", "-y", "-p", str(CACHE / "seaweedfs")]
        subprocess.run([*create, "-c", "conda-forge", "seaweedfs"], check=True)
    return program


def _fetched(name: str, *goal: str) -> Path:
    folder, draft = CACHE / name, CACHE / f"{name}.draft"
    if not folder.exists():
        draft.mkdir(parents=True, exist_ok=True)
        subprocess.run(["mvn", "-q", "-B", f"-DoutputDirectory={draft}", *goal], check=True)
        draft.rename(folder)
    return folder
