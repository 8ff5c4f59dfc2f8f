"""Kill the driver 20 times and an executor 5 times, and check what is left and what a rerun gives.

The killed runs are real processes. The reruns are the same command lines, in one warm session.
For an object store, run it under scripts/hadoop_cluster.py with --store s3a://wed.
"""

import argparse
import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import time
import uuid
from collections import Counter
from pathlib import Path

import psutil
from bench.data import quora
from bench.processes import BIN, ENVIRONMENT
from cluster.checks import quietly, require, result, session
from py4j.protocol import Py4JError
from pyspark.sql import SparkSession

from wed_spark import WedError
from wed_spark.storage.location import Location
from wed_spark.storage.moving import RESULT, Ready

# The driver is killed when this appears in the output's private folder or, for a number, when that
# share of the committed files has left it.
MOMENTS: list[str | float] = [
    "lease-*", "run-*/*/*/_temporary", "run-*/result/report.html", "run-*/ready.json",
    0.05, 0.2, 0.4, 0.6, 0.8, 1.0,
]  # fmt: skip


def share_moved(output: Location) -> float:
    """Return how much of a committed result is no longer staged."""
    for entry in (output / "_wed" / "run-*").matches():
        if ready := Ready.read(entry.location, output):
            return 1 - len((entry.location / RESULT).files()) / len(ready.files)
    return 0


def has_come(moment: str | float, output: Location) -> bool:
    """Tell whether a run has reached a moment."""
    with contextlib.suppress(WedError, Py4JError):  # a folder may go while it is listed
        if isinstance(moment, str):
            return bool((output / "_wed" / moment).matches())
        return share_moved(output) >= moment
    return False


def kill_driver(command: list[str], output: Location, moment: str | float) -> None:
    """Start a command, and kill it and its JVM at a chosen moment."""
    # Small files, so that moving them takes long enough to be hit.
    small_files = "--conf spark.sql.files.maxRecordsPerFile=60 pyspark-shell"
    victim = subprocess.Popen(
        [BIN / "wed", *command, output.uri],
        env=ENVIRONMENT | {"PYSPARK_SUBMIT_ARGS": small_files},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    while victim.poll() is None and not has_come(moment, output):
        time.sleep(0.01 if (output / "_wed").exists() else 0.1)
    require(victim.poll() is None, f"the driver is still running at {moment}")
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


def commands_for(data: Path, work: Path) -> dict[str, tuple[list[str], list[str]]]:
    """Return, for each job, the command of an earlier run and the one that is killed."""
    questions = quora(data, "questions")
    questions[:1_500].to_parquet(work / "first.parquet")
    questions[:2_400].to_parquet(work / "second.parquet")
    quora(data, "dev")[:3_000].to_parquet(work / "pairs.parquet")
    score = ["score", "--input", f"file:{work}/pairs.parquet", "--overwrite"]
    first, second = (["dedup", "--input", f"file:{work}/{n}.parquet"] for n in ("first", "second"))
    return {
        "score": ([*score, "--threshold", "0.9", "--output"], [*score, "--output"]),
        "dedup": ([*first, "--state"], [*second, "--state"]),
    }


def copy_of(folder: Path, store: str) -> Location:
    """Copy an earlier result to a new place in the store."""
    copy = Location.of(f"{store}/{folder.name}-{uuid.uuid4().hex[:8]}")
    copy.upload(folder)
    return copy


def kill_drivers(job: str, command: list[str], work: Path, store: str) -> None:
    """Kill a job at every moment, and only then rerun them all, since each lease must lapse."""
    old, new = result(f"file:{work / job}"), quietly(command, copy_of(work / job, store).uri)
    outputs, left, inside = [], Counter[str](), 0
    for moment in MOMENTS:
        outputs.append(output := copy_of(work / job, store))
        kill_driver(command, output, moment)
        seen = result(output.uri)
        require(seen in (None, old, new), f"no half-published result in {output}")
        left["no result" if seen is None else "the old" if seen == old else "the new"] += 1
        inside += 0 < share_moved(output) < 1
    for output in outputs:
        require(quietly(command, output.uri) == new, "a rerun equals an undisturbed run")
    print(
        f"{job}: {len(outputs)} drivers killed, {inside} inside the move, leaving {dict(left)}. "
        "Each rerun equals an undisturbed run.",
        flush=True,
    )


def kill_executors(spark: SparkSession, job: str, command: list[str], work: Path) -> None:
    """Kill an executor at several points of a job."""
    new, killed = quietly(command, copy_of(work / job, f"file:{work}").uri), list[int]()
    for trial, after in enumerate([2, 4, 5] if job == "score" else [6, 12]):
        output = copy_of(work / job, f"file:{work}")
        threading.Thread(
            target=kill_busy_executor, args=(spark, after, killed), daemon=True
        ).start()
        require(quietly(command, output.uri) == new, "a lost executor changes nothing")
        require(len(killed) == trial + 1, "an executor was killed during the run")
    print(f"{job}: {len(killed)} executors killed. Every run equals the undisturbed one.")


def main(data: Path, work: Path, store: str, jobs: list[str], victims: list[str]) -> None:
    """Run the trials."""
    commands = commands_for(data, work)
    with session("local[2]", small="executors" not in victims):
        for job in jobs:
            quietly(commands[job][0], f"file:{work / job}")
            if "drivers" in victims:
                kill_drivers(job, commands[job][1], work, store)
    if "executors" in victims:
        with session("local-cluster[2,1,1024]") as spark:
            for job in jobs:
                kill_executors(spark, job, commands[job][1], work)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/data.md describes")
    parser.add_argument("--store", help="where the killed drivers write; by default the local disk")
    for flag, choices in {"--jobs": ["score", "dedup"], "--kill": ["drivers", "executors"]}.items():
        parser.add_argument(flag, nargs="+", choices=choices, default=choices)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store = given.store or f"file:{folder}"
        main(given.data.resolve(), Path(folder), store, given.jobs, given.kill)
