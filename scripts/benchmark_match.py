"""The speed of `search` and `wed match`, and how often they agree: see docs/performance.md.

python scripts/benchmark_match.py --data FOLDER [--only quora million batch] [--work FOLDER]
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import pandas as pd
from bench.data import quora, spliced_questions
from bench.processes import ROOT, measure, wed

from wed_spark import open_corpus

_MILLION, _BATCH, _ASKED = 1_000_000, 100_000, 1_000


class Bench:
    """Runs each contender in fresh processes. What `work` already holds is not made again."""

    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work, self.state = data, work, work / "state"
        self.asked = work / "asked.parquet"
        pairs = quora(data, "test")[:_ASKED]
        pd.DataFrame({"qid": pairs.id, "question": pairs.question1}).to_parquet(self.asked)
        if not (work / "batch.parquet").exists():
            spliced = spliced_questions(data, _MILLION + _BATCH)
            spliced[:_MILLION].to_parquet(work / "million.parquet", row_group_size=125_000)
            spliced[_MILLION:].to_parquet(work / "batch.parquet")

    def searching(self, name: str, way: str, source: Path, *flags: str, cores: int = 1) -> None:
        """Print how long it takes to get ready, and to answer one question."""
        job = ["env", f"PYTHONPATH={ROOT / 'scripts'}", sys.executable, "-m", "bench.search_job"]
        output = measure([*job, way, source, self.asked, *flags], cores).output
        print(f"{name}: {output.splitlines()[-1]}", flush=True)

    def quora(self) -> None:
        """One search among Quora's questions."""
        questions = self.data / "quora" / "questions.parquet"
        self.searching("Quora, build_corpus", "default", questions)
        self.searching("Quora, MiniLM and FAISS", "minilm", questions)

    def threads(self) -> None:
        """Searches a second on one thread and on two."""
        questions = self.data / "quora" / "questions.parquet"
        self.searching("Quora, two cores", "default", questions, "--threads", cores=2)

    def deduplicated(self) -> None:
        """Make the state of a million."""
        if not self.state.exists():
            took = wed("dedup", "--input", self.work / "million.parquet", "--state", self.state)
            print(f"wed dedup, a million: {took.seconds:.1f} s", flush=True)

    def million(self) -> None:
        """One search among a million."""
        self.deduplicated()
        self.searching("a million, open_corpus", "open", self.state)
        self.searching("a million, build_corpus", "default", self.work / "million.parquet")
        self.searching("a million, MiniLM and FAISS", "minilm", self.work / "million.parquet")

    def batch(self) -> None:
        """Many queries against the million, and whether `search` puts the same one first."""
        self.deduplicated()
        batch, out = self.work / "batch.parquet", self.work / "matched"
        took = wed("match", "--input", batch, "--state", self.state, "--output", out, "--overwrite")
        summary = json.loads((out / "summary.json").read_text())
        print(
            f"wed match, {_BATCH:,} against a million: {took.seconds:.1f} s, {summary['way']}; "
            f"a worker peaks at {took.worker_mb:.0f} MB; {summary['timings']}"
        )
        first = pd.read_parquet(out / "matches").query("rank == 1").set_index("id").match_id
        corpus, some = open_corpus(self.state), pd.read_parquet(batch)[:_ASKED]
        found = {qid: corpus.search(text) for qid, text in some.values}
        same = sum((top[0].id if top else None) == first.get(qid) for qid, top in found.items())
        print(f"the same first match as search: {same:,} of {len(some):,}")


def main() -> None:
    """Run the parts that are asked for."""
    parts = ["quora", "threads", "million", "batch"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--work", type=Path, help="keeps the inputs and the state between runs")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(given.data, given.work or Path(folder))
        for part in given.only:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
