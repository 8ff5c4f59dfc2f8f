"""Kill the driver 20 times and an executor 5 times, and check what is left and what a rerun gives.

The killed runs are real processes. The reruns are the same command lines, in one warm session.
"""

import argparse
import contextlib
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import psutil
from bench.data import quora
from bench.processes import BIN, ENVIRONMENT
from pyspark.sql import SparkSession

from wed_spark.cli.app import run

# When the driver is killed: so many seconds after this appears in the output's private folder.
MOMENTS = [
    ("lease-*", 0.0),
    ("lease-*", 2.0),
    ("run-*/*/*/_temporary", 0.3),
    ("run-*/result/rejected", 0.0),
    ("run-*/result/report.html", 0.0),
    *(("run-*/ready.json", delay) for delay in (0.0, 0.01, 0.025, 0.05, 0.3)),
]


def require(holds: bool, promise: str) -> None:
    """Stop at a broken promise."""
    if not holds:
        sys.exit(f"BROKEN: {promise}")


def result(output: Path) -> Any:
    """Return what a reader who trusts only a summary would see."""
    folders = [output, *sorted(output.glob("runs/*"))]
    trusted = [folder for folder in folders if (folder / "summary.json").exists()]
    if not trusted:
        return None
    summary = json.loads((trusted[-1] / "summary.json").read_text())
    names = ["scores"] if summary["job"] == "score" else ["clusters", "matches", "changes"]
    tables = [
        pd.read_parquet(trusted[-1] / name).sort_values("id").round(5).to_csv(index=False)
        for name in names
    ]
    report = (trusted[-1] / "report.html").read_text()
    require(
        f"threshold {summary['threshold']}" in report and report.endswith("</html>"),
        "the report is whole",
    )
    return summary["rows"], summary["duplicates"], tables


def quietly(command: list[str], output: Path) -> Any:
    """Run a command here, and return its result."""
    with (
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()) as log,
    ):
        status = run([*command, str(output)])
    require(status == 0, f"the command succeeds: {log.getvalue()}")
    return result(output)


def kill_driver(command: list[str], output: Path, sign: str, delay: float) -> None:
    """Start a command, and kill it and its JVM at a chosen moment."""
    silent = subprocess.DEVNULL
    victim = subprocess.Popen(
        [BIN / "wed", *command, output],
        env=ENVIRONMENT,
        stdout=silent,
        stderr=silent,
        start_new_session=True,
    )
    while victim.poll() is None:
        with contextlib.suppress(OSError):
            if any((output / "_wed").glob(sign)):
                break
        time.sleep(0.002)
    time.sleep(delay)
    require(victim.poll() is None, f"the driver is still running at {sign}")
    os.killpg(victim.pid, signal.SIGKILL)
    victim.wait()


def kill_busy_executor(spark: SparkSession, after_jobs: int, killed: list[int]) -> None:
    """Once so many more Spark jobs have started, kill an executor while a stage runs."""
    tracker = spark.sparkContext.statusTracker()
    first = len(tracker.getJobIdsForGroup())
    while len(tracker.getJobIdsForGroup()) < first + after_jobs or not tracker.getActiveStageIds():
        time.sleep(0.02)
    executors = [p for p in psutil.Process().children(recursive=True) if _is_executor(p)]
    killed.append(min(executors, key=psutil.Process.create_time).pid)
    os.kill(killed[-1], signal.SIGKILL)


def _is_executor(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return any("CoarseGrainedExecutorBackend" in part for part in process.cmdline())
    return False


@contextlib.contextmanager
def session(master: str) -> Iterator[SparkSession]:
    """Start Spark for the runs in this process."""
    os.environ.update(ENVIRONMENT)
    properties: Any = {
        "spark.sql.shuffle.partitions": 4,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
    }
    with SparkSession.builder.master(master).config(map=properties).getOrCreate() as spark:
        yield spark


def main(data: Path, work: Path) -> None:
    """Run the trials."""
    questions = quora(data, "questions")
    questions[:1_500].to_parquet(work / "first.parquet")
    questions[:2_400].to_parquet(work / "second.parquet")
    score = ["score", "--input", str(data / "quora" / "dev.parquet"), "--overwrite"]
    earlier = {
        "score": [*score, "--threshold", "0.5", "--output"],
        "dedup": ["dedup", "--input", str(work / "first.parquet"), "--state"],
    }
    commands = {
        "score": [*score, "--output"],
        "dedup": ["dedup", "--input", str(work / "second.parquet"), "--state"],
    }

    def copy(job: str, name: object) -> Path:
        return Path(shutil.copytree(work / job, work / f"{job}-{name}"))

    with session("local[2]"):
        old = {job: quietly(command, work / job) for job, command in earlier.items()}
        new = {job: quietly(command, copy(job, "undisturbed")) for job, command in commands.items()}
        left = Counter[str]()
        for job, command in commands.items():
            for trial, moment in enumerate(MOMENTS):
                kill_driver(command, output := copy(job, trial), *moment)
                seen = result(output)
                require(seen in (None, old[job], new[job]), f"no half-published result in {output}")
                age = "no" if seen is None else "the old" if seen == old[job] else "the new"
                left[f"{job}, {age} result"] += 1
        for job, command in commands.items():
            for trial in range(len(MOMENTS)):
                require(
                    quietly(command, work / f"{job}-{trial}") == new[job],
                    "a rerun equals an undisturbed run",
                )
        print(f"{left.total()} drivers killed: {dict(left)}. Each rerun equals an undisturbed run.")

    with session("local-cluster[2,1,1024]") as spark:
        killed: list[int] = []
        for trial, (job, after) in enumerate(
            [("score", 2), ("score", 4), ("score", 5), ("dedup", 9), ("dedup", 18)]
        ):
            threading.Thread(
                target=kill_busy_executor, args=(spark, after, killed), daemon=True
            ).start()
            require(
                quietly(commands[job], copy(job, f"executor-{trial}")) == new[job],
                "a lost executor changes nothing",
            )
            require(len(killed) == trial + 1, "an executor was killed during the run")
        print(f"{len(killed)} executors killed. Every run equals the undisturbed one.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/data.md describes")
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args().data.resolve(), Path(folder))
