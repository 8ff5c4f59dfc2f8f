"""Scoring speed beside the peers, on the same cores and pairs, for docs/performance.md."""

import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.data import write_random_pairs
from bench.one_core import measure_methods, stage_times
from bench.processes import ROOT, Measured, submit
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits


def on_one_core(data: Path, plot: Path) -> None:
    """Print pairs/s beside accuracy, and the time of each stage."""
    cores, points = os.sched_getaffinity(0), {}
    os.sched_setaffinity(0, {max(cores)})
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    with threadpool_limits(1):
        for name, rate, accuracy in measure_methods(data):
            points[name] = rate, accuracy
            ratio = rate / points["wmdistance"][0]
            print(
                f"{name:30} {rate:9,.0f} pairs/s {ratio:6.1f}x  accuracy {accuracy:.3f}", flush=True
            )
        for stage, microseconds in stage_times(data).items():
            print(f"{stage:42} {microseconds:5.1f} µs a pair")
    os.sched_setaffinity(0, cores)
    draw({name: point for name, point in points.items() if "," not in name}, plot)


def draw(points: dict[str, tuple[float, float]], plot: Path) -> None:
    """Plot accuracy against speed. Our labels go below their points, the peers' above."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, point in points.items():
        ours = name.startswith("WED")
        axes.plot(*point, "o", color="C0" if ours else "grey")
        axes.annotate(name, point, (0, -15 if ours else 6), textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="pairs/s on one core", ylabel="accuracy on Quora test")
    axes.margins(0.25, 0.15)
    axes.grid(alpha=0.25)
    plot.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(plot, dpi=110)


def in_spark(data: Path, work: Path, scaling: bool) -> None:
    """Time whole jobs under spark-submit. Start-up is a job's time on 100 pairs."""

    def pairs(count: int) -> Path:
        folder = work / str(count)
        return folder if folder.exists() else write_random_pairs(data, count, folder)

    def ours(count: int, cores: int = 2) -> Measured:
        return submit(
            ROOT / "jobs" / "score.py",
            "--input",
            pairs(count),
            "--output",
            work / "scores",
            "--overwrite",
            cores=cores,
        )

    def peer(name: str) -> Callable[[int], Measured]:
        return lambda count: submit(
            ROOT / "scripts" / "bench" / "peer_job.py", name, pairs(count), work / "peer"
        )

    def net(name: str, job: Callable[[int], Measured], *counts: int) -> list[float]:
        start_up, runs = job(100).seconds, [job(count) for count in counts]
        for count, run in zip(counts, runs, strict=True):
            print(
                f"{name:16} {count:>11,} pairs {run.seconds - start_up:6.1f} s, start-up "
                f"{start_up:.1f} s, worker {run.worker_mb:.0f} MB",
                flush=True,
            )
        return [run.seconds - start_up for run in runs]

    [levenshtein], [floor] = (net(name, peer(name), 10**6) for name in ("levenshtein", "floor"))
    million, *more = net("WED", ours, 10**6, *[10**7] * scaling)
    print(
        f"Against levenshtein: WED {million / levenshtein:.2f}, the floor {floor / levenshtein:.2f}"
    )
    if scaling:
        [one_core] = net("WED on one core", lambda count: ours(count, 1), 10**6)
        print(
            f"10 million against 1 million: {more[0] / million:.1f}x. "
            f"Two cores against one: {one_core / million:.2f}x"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/data.md describes")
    parser.add_argument("--only", choices=["one-core", "spark", "million"])
    parser.add_argument("--plot", type=Path, default=Path("out/accuracy-and-speed.png"))
    given = parser.parse_args()
    if given.only in (None, "one-core"):
        on_one_core(given.data, given.plot)
    if given.only != "one-core":
        with tempfile.TemporaryDirectory() as folder:
            in_spark(given.data, Path(folder), scaling=given.only != "million")
