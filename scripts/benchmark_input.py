"""Time reading 10,000 small files and one large JSON Lines file, beside Spark's own readers."""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from cluster.checks import session
from pyspark.sql import SparkSession

from wed_spark.tables.options import Source
from wed_spark.tables.reading import Input, open_input


def write_inputs(folder: Path, files: int, lines: int) -> None:
    """Write both inputs."""
    (folder / "small").mkdir()
    for n in range(files):
        (folder / "small" / f"{n}.csv").write_text(f"qid,question\n{n},Why is {n} a number?\n")
    with (folder / "large.jsonl").open("w") as file:
        for n in range(lines):
            row = {"qid": n, "question": f"How do I reset the password of router {n} at home?"}
            file.write(json.dumps(row) + "\n")


def compare(what: str, runs: int, own: Callable[[], object], peer: Callable[[], object]) -> None:
    """Print the medians of alternating runs."""
    seconds: list[list[float]] = [[], []]
    for _ in range(runs):
        for times, work in zip(seconds, (own, peer), strict=True):
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
    ours, sparks = map(statistics.median, seconds)
    print(
        f"{what}: {ours:.1f} s, Spark's reader {sparks:.1f} s, ratio {ours / sparks:.2f}",
        flush=True,
    )


def main(spark: SparkSession, folder: Path, runs: int) -> None:
    """Run the comparisons."""

    def opened(name: str) -> Input:
        return open_input(spark, Source((str(folder / name),)), [("qid", "question")])

    small, large = str(folder / "small"), str(folder / "large.jsonl")
    compare("list", runs, lambda: opened("small"), lambda: spark.read.csv(small, header=True))
    compare(
        "parse JSON Lines",
        runs,
        lambda: opened("large.jsonl").parts[0].frame.write.save(format="noop", mode="append"),
        lambda: spark.read.json(large).write.save(format="noop", mode="append"),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as work, session("local[*]") as started:
        write_inputs(Path(work), 10_000, 1_000_000)
        main(started, Path(work), runs)
