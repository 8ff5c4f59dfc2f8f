"""Quality, speed and scaling of `wed dedup` beside SemHash: the figures of docs/dedup.md."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from bench.data import quora, quora_half, spliced_questions
from bench.processes import ROOT, Measured, measure, wed


class Bench:
    """Runs the job in fresh processes, on files in a work folder."""

    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work, self.corpus = data, work, quora(data, "questions")

    def dedup(self, questions: pd.DataFrame, state: str, *flags: object) -> Measured:
        """Feed questions to a state."""
        questions.to_parquet(self.work / "night.parquet")
        return wed(
            "dedup", "--input", self.work / "night.parquet", "--state", self.work / state, *flags
        )

    def quality(self, clusters: str) -> str:
        """Judge a state, or a file of clusters, by the pairs with even ids."""
        path = self.work / clusters
        if path.is_dir():
            path = path / json.loads((path / "latest.json").read_text())["path"] / "clusters"
        group, pairs = (
            pd.read_parquet(path).set_index("id").cluster_id,
            quora_half(self.data, odd=False),
        )
        together, labels = (
            group[pairs.qid1].to_numpy() == group[pairs.qid2].to_numpy(),
            pairs.is_duplicate.to_numpy() == 1,
        )
        return f"precision {labels[together].mean():.3f}, recall {together[labels].mean():.3f}"

    def speed(self) -> None:
        """Time the whole corpus, a night of 1%, and ten times the questions."""
        start_up, full = (
            self.dedup(self.corpus[:100], "tiny").seconds,
            self.dedup(self.corpus, "full").seconds,
        )
        print(f"default: {full:.1f} s, of which start-up {start_up:.1f} s; {self.quality('full')}")
        job = [
            ROOT / "scripts" / "bench" / "semhash_job.py",
            self.work / "night.parquet",
            self.work / "semhash",
            0.95,
        ]
        peer = measure([sys.executable, *job]).seconds
        print(
            f"SemHash at 0.95: {peer:.1f} s; {self.quality('semhash')}; ours takes "
            f"{full / peer:.2f} of that"
        )
        more = spliced_questions(self.data, len(self.corpus) // 100)
        night = self.dedup(more.assign(qid=more.qid + 10**6), "full").seconds - start_up
        print(f"1% more: {night:.1f} s, {night / (full - start_up):.2f} of the full run")
        small, large = (
            self.dedup(spliced_questions(self.data, n), str(n)).seconds - start_up
            for n in (40_000, 400_000)
        )
        print(f"40,000: {small:.1f} s; 400,000: {large:.1f} s; {large / small:.1f}x")

    def results(self) -> None:
        """Judge the boosted model and a corpus fed in parts, and survive a flood of near-copies."""
        self.dedup(self.corpus, "boosted", "--model", "en-boosted-1")
        print(f"en-boosted-1: {self.quality('boosted')}")
        for rows in np.array_split(np.random.default_rng(0).permutation(len(self.corpus)), 5):
            self.dedup(self.corpus.iloc[rows], "parts")
        print(f"default in five random parts: {self.quality('parts')}")
        fillers = "please now today really again quickly simply easily just also soon here".split()
        endings = np.random.default_rng(0).choice(fillers, (100_000, 6))
        texts = [
            f"How do I reset my forgotten Facebook password {' '.join(ending)}?"
            for ending in endings
        ]
        flood = self.dedup(pd.DataFrame({"qid": range(len(texts)), "question": texts}), "flood")
        groups = pd.read_parquet(
            self.work / "flood" / "runs" / "1" / "clusters"
        ).cluster_id.nunique()
        print(f"100,000 near-copies: {groups:,} groups, worker {flood.worker_mb:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/data.md describes")
    parser.add_argument("--only", choices=["speed", "results"])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(given.data, Path(folder))
        for part in [given.only] if given.only else ["speed", "results"]:
            getattr(bench, part)()
