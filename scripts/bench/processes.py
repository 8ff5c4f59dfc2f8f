"""Run a job as a user would, in fresh processes, and measure its time and memory."""

import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
from numpy.typing import NDArray

Seconds = NDArray[np.float64]
ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
ENVIRONMENT = os.environ | {
    "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
    "PYSPARK_PYTHON": sys.executable,
}


@dataclass(frozen=True)
class Measured:
    """Peak memory is in MB. A worker's `own` leaves out mapped files, which workers share."""

    seconds: float
    worker_mb: float
    worker_own_mb: float
    all_mb: float
    output: str
    cpu_seconds: float
    driver_mb: float  # of the driver's Python; its JVM has a fixed heap


def measure(command: Sequence[object], cores: int = 2) -> Measured:
    """Run a command pinned to so many cores."""
    pinned = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))]
    peaks: dict[str, float] = defaultdict(float)
    cpu: dict[int, float] = {}
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = psutil.Popen(
            [*pinned, *map(str, command)], env=ENVIRONMENT, stdout=log, stderr=subprocess.STDOUT
        )
        while True:
            with suppress(psutil.TimeoutExpired):
                status = process.wait(0.25)
                break
            with suppress(psutil.Error, OSError):
                _sample(process, peaks, cpu)
        seconds = time.perf_counter() - start
        log.seek(0)
        output = log.read()
    if status:
        raise RuntimeError(f"{command} exited with {status}:\n{output[-3000:]}")
    memory = peaks["worker"], peaks["own"], peaks["all"]
    return Measured(seconds, *memory, output, sum(cpu.values()), peaks["driver"])


def _sample(root: psutil.Process, peaks: dict[str, float], cpu: dict[int, float]) -> None:
    total = 0.0
    for process in [root, *root.children(recursive=True)]:
        lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        mb = {
            line.split(":")[0]: int(line.split()[1]) / 1024 for line in lines if line.endswith("kB")
        }
        if "VmHWM" not in mb:  # it has ended, and not yet been reaped
            continue
        total += mb["VmHWM"]
        cpu[process.pid] = sum(process.cpu_times()[:2])
        if process is root:
            peaks["driver"] = max(peaks["driver"], mb["VmHWM"])
        elif {"pyspark.daemon", "wed_spark.runtime.daemon"} & set(process.cmdline()):
            peaks["worker"] = max(peaks["worker"], mb["VmHWM"])
            peaks["own"] = max(peaks["own"], mb["RssAnon"])
    peaks["all"] = max(peaks["all"], total)


def submit(script: Path, *arguments: object, cores: int = 2, master: str | None = None) -> Measured:
    """Run a script under spark-submit, with the laptop's properties."""
    options = [
        "--master",
        master or f"local[{cores}]",
        "--properties-file",
        ROOT / "conf" / "laptop.conf",
    ]
    return measure([BIN / "spark-submit", *options, script, *arguments], cores)


def wed(*arguments: object) -> Measured:
    """Run the `wed` command."""
    return measure([BIN / "wed", *arguments])


def alternate(jobs: Mapping[str, Callable[[], Measured]], runs: int) -> list[Seconds]:
    """Run the jobs in turns, print each one's median and range, and return all their times."""
    seconds = np.array([[job().seconds for job in jobs.values()] for _ in range(runs)]).T
    for name, times in zip(jobs, seconds, strict=True):
        print(f"{name:28} {np.median(times):6.1f} s ({times.min():.1f} to {times.max():.1f})")
    return list(seconds)


def print_ratio(name: str, own: Seconds, peer: Seconds) -> None:
    """Print the ratio of the medians, and its range over the rounds."""
    ratio, rounds = np.median(own) / np.median(peer), own / peer
    print(f"{name:28} {ratio:6.2f}   ({rounds.min():.2f} to {rounds.max():.2f})", flush=True)
