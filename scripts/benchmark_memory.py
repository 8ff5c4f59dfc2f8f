"""Peak memory on many pairs, on hostile ones and with a huge table. It needs 6 GB of disk."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from bench.data import write_random_pairs
from bench.processes import measure, wed


def word(number: int) -> str:
    """Spell a number in letters, since a token with a digit skips its vector."""
    return str(number).translate(str.maketrans("0123456789", "aeioubdklm"))


def worker_memory(work: Path, name: str, words: list[int], length: int, *flags: object) -> None:
    """Score pairs of texts of `length` of these words each."""
    texts = [" ".join(map(word, words[at : at + length])) for at in range(0, len(words), length)]
    pd.DataFrame({"question1": texts[::2], "question2": texts[1::2]}).to_parquet(
        work / "pairs.parquet"
    )
    scored(work, name, work / "pairs.parquet", *flags)


def scored(work: Path, name: str, pairs: Path, *flags: object) -> None:
    """Print the peak of a worker that scores these pairs."""
    run = wed("score", "--input", pairs, "--output", work / "scores", "--overwrite", *flags)
    print(f"{name}: worker {run.worker_mb:.0f} MB, {run.worker_own_mb:.0f} MB of it its own")


def huge_table(work: Path, words: int = 2_000_000, dimensions: int = 300) -> None:
    """Convert a word2vec binary, open the result, and score with it."""
    random = np.random.default_rng(0)
    with (work / "huge.bin").open("wb") as file:
        file.write(f"{words} {dimensions}\n".encode())
        for start in range(0, words, 10_000):
            rows = random.random((10_000, dimensions), np.float32) - 0.5
            file.writelines(
                f"{word(start + n)} ".encode() + row.tobytes() for n, row in enumerate(rows)
            )
    run = wed("vectors", "convert", work / "huge.bin", "--output", work / "huge")
    print(f"Converting {words:,} x {dimensions}: {run.all_mb:.0f} MB over all processes")
    (work / "huge.bin").unlink()
    opening = measure([Path(sys.executable).with_name("wed"), "vectors", "inspect", work / "huge"])
    print(f"Opening it, Python's start included: {opening.seconds:.2f} s")
    model = {"format": 1, "vectors": "huge", "w": 10, "b": -6, "threshold": 0.8}
    (work / "model.json").write_text(json.dumps(model))
    worker_memory(
        work,
        "Scoring with it",
        random.integers(words, size=1_000_000).tolist(),
        10,
        "--model",
        work / "model.json",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/data.md describes")
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as folder:
        for count in (10**6, 5 * 10**6):
            pairs = write_random_pairs(data, count, Path(folder, str(count)))
            scored(Path(folder), f"{count:,} random pairs", pairs)
        huge_table(Path(folder))
        long_texts = np.random.default_rng(0).integers(50_000, size=2_400_000).tolist()
        worker_memory(Path(folder), "1,200 pairs of 1,000-token texts", long_texts, 1_000)
        worker_memory(Path(folder), "10 million distinct words", list(range(10**7)), 10)
