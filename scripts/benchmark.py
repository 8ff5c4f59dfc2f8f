"""Time whole `wed` commands beside a plain Spark job that writes `levenshtein`, on two cores.

`start` times the samples, `million` a million random pairs, and `scaling` ten million and one
core. Start-up is a job's time on 100 pairs. Each figure is the median of alternating runs, and
each ratio is that of two medians, with the range of the single rounds' ratios.
"""

import argparse
import shutil
import tempfile
from functools import partial
from pathlib import Path

from bench.data import write_random_pairs
from bench.processes import BIN, ROOT, Measured, alternate, measure, print_ratio, submit

EXAMPLES = ROOT / "examples"


class Bench:
    """Each public method is a benchmark."""

    def __init__(self, data: Path, work: Path, runs: int, submitted: bool) -> None:
        self._data, self._work, self._submitted = data, work, submitted
        self._alternate = partial(alternate, runs=runs)

    def start(self) -> None:
        """Thirty pairs, and twelve questions."""
        peer, score, dedup = self._alternate(
            {
                "levenshtein": partial(self._peer, EXAMPLES / "pairs.csv"),
                "score": partial(self._ours, "score", EXAMPLES / "pairs.csv"),
                "dedup": partial(self._ours, "dedup", EXAMPLES / "questions.csv"),
            }
        )
        print_ratio("score to levenshtein", score, peer)
        print_ratio("dedup to levenshtein", dedup, peer)

    def million(self) -> None:
        """Parquet to Parquet. Ours also writes conflicts, a summary and a report."""
        few, many = self._pairs(100), self._pairs(10**6)
        peer_start, own_start, peer, own = self._alternate(
            {
                "levenshtein, 100": partial(self._peer, few),
                "score, 100": partial(self._ours, "score", few),
                "levenshtein, 1 million": partial(self._peer, many),
                "score, 1 million": partial(self._ours, "score", many),
            }
        )
        print_ratio("start-up taken off", own - own_start, peer - peer_start)
        print_ratio("whole process", own, peer)

    def scaling(self) -> None:
        """More rows, and fewer cores."""
        sizes = (100, 2), (10**6, 2), (10**7, 2), (100, 1), (10**6, 1)
        start, million, ten_million, one_core_start, one_core = self._alternate(
            {
                f"score, {count:,}, {cores} cores": partial(
                    self._ours, "score", self._pairs(count), cores
                )
                for count, cores in sizes
            }
        )
        print_ratio("10 million to 1 million", ten_million - start, million - start)
        print_ratio("one core to two", one_core - one_core_start, million - start)

    def _pairs(self, count: int) -> Path:
        folder = self._work / str(count)
        return folder if folder.exists() else write_random_pairs(self._data, count, folder)

    def _peer(self, source: Path) -> Measured:
        shutil.rmtree(self._work / "out", ignore_errors=True)
        return submit(ROOT / "scripts" / "bench" / "peer_job.py", source, self._work / "out")

    def _ours(self, job: str, source: Path, cores: int = 2) -> Measured:
        shutil.rmtree(self._work / "out", ignore_errors=True)
        flags = "--input", source, "--state" if job == "dedup" else "--output", self._work / "out"
        if self._submitted:
            return submit(ROOT / "jobs" / f"{job}.py", *flags, cores=cores)
        return measure([BIN / "wed", job, *flags], cores)


if __name__ == "__main__":
    every = [name for name in vars(Bench) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/data.md describes")
    parser.add_argument("--only", nargs="+", choices=every, default=["start", "million"])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--submit", action="store_true", help="run ours under spark-submit too")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(given.data, Path(folder), given.runs, given.submit)
        for chosen in given.only:
            getattr(bench, chosen)()
