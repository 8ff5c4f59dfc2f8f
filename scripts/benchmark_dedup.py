"""The time, memory and bytes of `wed dedup`, on two cores: the figures of docs/performance.md.

An earlier release is timed too, if `--earlier` names its checkout. Each runs with its own default
model, and with the packages on PYTHONPATH.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from bench.data import quora_rates, spliced_questions
from bench.processes import BIN, ROOT, Measured, alternate, measure, print_ratio
from bench.states import clusters, latest_run, near_copies, planted, planted_recall

_VERDICT = """
from wed_spark import load_model
load_model().verdicts(["How do I learn Python?"], ["How can I learn Python quickly?"])
"""
_SEARCH = """
import resource, sys
from wed_spark import open_corpus
assert open_corpus(sys.argv[1]).search("How do I learn Python?")
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
"""


class Bench:
    """Each public method is a benchmark. Inputs and large states in `work` are made only once."""

    def __init__(self, given: argparse.Namespace, work: Path) -> None:
        self._data, self._work, self._runs, self._sizes = given.data, work, given.runs, given.sizes
        self._checkouts = {"now": ROOT} | ({"earlier": given.earlier} if given.earlier else {})

    def quora(self) -> None:
        """A first run on Quora, beside `corpus.duplicates()` and SemHash on the same vectors."""
        questions = self._data / "quora/questions.parquet"

        def first(checkout: str) -> Measured:
            shutil.rmtree(self._work / checkout, ignore_errors=True)
            took = self._dedup(checkout, questions, self._work / checkout)
            print(f"  {checkout}: {_costs(took)}; {_steps(self._work / checkout)}", flush=True)
            return took

        def alone(name: str, *more: object) -> Measured:
            job, output = ROOT / f"scripts/bench/{name}_job.py", self._work / f"{name}.parquet"
            return measure([sys.executable, job, questions, output, *more])

        jobs = {
            "SemHash": partial(alone, "semhash", 0.95),
            "duplicates()": partial(alone, "corpus"),
        }
        jobs |= {checkout: partial(first, checkout) for checkout in self._checkouts}
        peer, in_memory, own, *earlier = alternate(jobs, self._runs)
        print_ratio("wed dedup to SemHash", own, peer)
        print_ratio("duplicates() to SemHash", in_memory, peer)
        for times in earlier:
            print_ratio("now to earlier", own, times)
        groups = {
            name: pd.read_parquet(self._work / f"{name}.parquet").set_index("id")
            for name in ("semhash", "corpus")
        }
        for name, found in (
            groups | {c: clusters(self._work / c) for c in self._checkouts}
        ).items():
            print(f"{name:28} {quora_rates(self._data, found.cluster_id)}")

    def quora_night(self) -> None:
        """A night of 1,000 on the states that `quora` left."""
        new = self._file("night-1000", partial(self._new_questions, 1_000))
        self._compare("a night", lambda checkout: self._add(checkout, self._work / checkout, new))

    def titanium(self) -> None:
        """A first run on Titanium's bugs, with their bodies."""
        bugs = self._data / "titanium_bugs/questions.parquet"
        self._compare("Titanium", lambda of: self._afresh(bugs, "--body", "body", of=of))

    def verdict(self) -> None:
        """From a new Python process to its first verdict."""
        self._compare("a verdict", lambda of: self._run(of, sys.executable, "-c", _VERDICT))

    def opening(self) -> None:
        """From a new Python process to the first search of a stored million."""
        states = {checkout: self._state(checkout, 10**6) for checkout in self._checkouts}

        def search(checkout: str) -> Measured:
            took = self._run(checkout, sys.executable, "-c", _SEARCH, states[checkout])
            print(f"  {checkout}: {took.output.split()[-1]} MB", flush=True)
            return took

        self._compare("a first search", search)

    def crowd(self) -> None:
        """100,000 near-copies of one question."""
        took = self._afresh(self._file("crowd", lambda: near_copies(100_000)))
        groups = clusters(self._work / "state").cluster_id.nunique()
        print(f"100,000 near-copies: {groups:,} groups; {_costs(took)}", flush=True)

    def first(self) -> None:
        """First runs on spliced questions, with Quora's duplicates planted among them."""
        for size in self._sizes:
            for checkout in self._checkouts:
                shutil.rmtree(self._work / f"{checkout}-{size}", ignore_errors=True)
                self._state(checkout, size)

    def night(self) -> None:
        """New questions on a state: a thousandth as many, or 10,000 on a million and more."""
        for size in self._sizes:
            count = 10_000 if size >= 10**6 else size // 1_000
            new = self._file(f"night-{count}", partial(self._new_questions, count))
            few = self._file("few", partial(spliced_questions, self._data, 100))
            jobs: dict[str, Callable[[], Measured]] = {}
            for checkout in self._checkouts:
                state = self._state(checkout, size)
                jobs[f"{checkout}, start-up"] = partial(self._afresh, few, of=checkout)
                jobs[f"{checkout}, {count:,} on {size:,}"] = partial(
                    self._add, checkout, state, new
                )
            times = alternate(jobs, self._runs)
            if len(times) > 2:
                print_ratio("start-up taken off", times[1] - times[0], times[3] - times[2])
                print_ratio("whole process", times[1], times[3])

    def _compare(self, name: str, run: Callable[[str], Measured]) -> None:
        times = alternate({f"{c}, {name}": partial(run, c) for c in self._checkouts}, self._runs)
        if len(times) > 1:
            print_ratio(name, *times)

    def _new_questions(self, count: int) -> pd.DataFrame:
        questions = spliced_questions(self._data, count, seed=1)
        return questions.assign(qid=questions.qid + 10**9)

    def _file(self, name: str, make: Callable[[], pd.DataFrame]) -> Path:
        if not (file := self._work / f"{name}.parquet").exists():
            make().to_parquet(file, row_group_size=125_000)
        return file

    def _run(self, checkout: str, *command: object) -> Measured:
        top = self._checkouts[checkout]
        # A worker imports from its working folder first.
        path = os.pathsep.join([str(top), str(top / "jobs"), os.environ.get("PYTHONPATH", "")])
        return measure(["env", "-C", top, f"PYTHONPATH={path}", *command])

    def _dedup(self, checkout: str, source: Path, state: Path, *flags: str) -> Measured:
        return self._run(
            checkout, BIN / "wed", "dedup", "--input", source, "--state", state, *flags
        )

    def _afresh(self, source: Path, *flags: str, of: str = "now") -> Measured:
        shutil.rmtree(self._work / "state", ignore_errors=True)
        return self._dedup(of, source, self._work / "state", *flags)

    def _state(self, checkout: str, size: int) -> Path:
        state = self._work / f"{checkout}-{size}"
        if not (state / "latest.json").exists():
            source = self._file(f"corpus-{size}", partial(planted, self._data, size))
            took = self._dedup(checkout, source, state)
            print(
                f"{checkout}, a first run on {size:,}: {_costs(took)}; {_steps(state)}", flush=True
            )
            if checkout == "now":
                print(f"  {planted_recall(pd.read_parquet(source), state)}", flush=True)
        return state

    def _add(self, checkout: str, state: Path, new: Path) -> Measured:
        """Run a night on a copy of a state, and say what it wrote beside its results."""
        copy = self._work / "copy"
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(state, copy, copy_function=lambda old, link: Path(link).hardlink_to(old))
        (copy / "latest.json").unlink()  # the one file that a run changes
        before = sum(_stored_bytes(copy))
        took = self._dedup(checkout, new, copy)
        added = sum(_stored_bytes(copy)) - before
        print(
            f"  {checkout} wrote {added / 1e6:,.2f} MB, {added / before:.2%} of {before / 1e6:,.0f}"
        )
        print(f"  {_costs(took)}; {_steps(copy)}", flush=True)
        return took


def _stored_bytes(state: Path) -> Iterator[int]:
    for file in state.rglob("*"):
        if file.is_file() and file.parent.name != "clusters" and file.suffix != ".html":
            yield file.stat().st_size


def _steps(state: Path) -> str:
    summary = json.loads((latest_run(state) / "summary.json").read_text())
    return f"{summary['timings']} {summary['index']}"


def _costs(took: Measured) -> str:
    return (
        f"{took.seconds:.1f} s, {took.cpu_seconds:.0f} s of CPU; "
        f"a worker {took.worker_mb:.0f} MB, the driver {took.driver_mb:.0f} MB"
    )


def _folder(name: str) -> Path:
    return Path(name).resolve()


if __name__ == "__main__":
    every = [name for name in vars(Bench) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=_folder, help="the folder that docs/data.md describes")
    parser.add_argument("--only", nargs="+", choices=every, default=every)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--sizes", nargs="+", type=int, default=[10**5, 10**6, 5 * 10**6])
    parser.add_argument("--earlier", type=_folder, help="the checkout of a release to compare with")
    parser.add_argument("--work", type=_folder, help="keeps the inputs and the states between runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments, arguments.work or Path(folder))
        for chosen in arguments.only:
            getattr(bench, chosen)()
