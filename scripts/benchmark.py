"""Scoring speed beside the peers, on the same cores and pairs, for docs/performance.md."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.data import write_random_pairs
from bench.processes import ROOT, Measured, submit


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
    parser.add_argument("--only", choices=["million"])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        in_spark(given.data, Path(folder), scaling=given.only != "million")
