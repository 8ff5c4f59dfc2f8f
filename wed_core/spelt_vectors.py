"""Vectors made from a word's spelling, for words that no table covers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress, count

import numpy as np

from wed_core.arrays import Bools, Floats
from wed_core.word_table import WordVectors, row_norms

_LONGEST_SPELLING = 60
_SLOTS = 4  # that each run of letters marks; more make chance likeness smoother


def spelt(words: Sequence[str], dimensions: int, sizes: Sequence[int] = (1, 2, 3, 4)) -> Floats:
    """Hash each word's runs of these many letters, its two ends included, into a vector.

    Two words' cosine is then about the share of runs that they have in common.
    """
    if not words:
        return np.zeros((0, dimensions), np.float32)
    marked = [f" {word[:_LONGEST_SPELLING]} " for word in words]
    codes = np.frombuffer("".join(marked).encode("utf-32-le", "surrogatepass"), "<u4")
    owner = np.repeat(np.arange(len(words)), list(map(len, marked)))
    sums, hashes = np.zeros(len(words) * dimensions), np.zeros(len(codes), np.uint64)
    for size in range(1, max(sizes) + 1):
        hashes = _mixed(hashes[: max(len(codes) - size + 1, 0)] + codes[size - 1 :])
        if size in sizes:
            inside = owner[: len(hashes)] == owner[size - 1 :] if size > 1 else codes != ord(" ")
            for slot in range(_SLOTS):
                bits = (hashes[inside] >> np.uint64(16 * slot)).astype(np.uint16).astype(np.int64)
                at = owner[: len(hashes)][inside] * dimensions + (bits >> 1) % dimensions
                sums += np.bincount(at, (bits & 1) - 0.5, len(sums))
    return sums.reshape(len(words), dimensions).astype(np.float32)


def _mixed(values: np.ndarray) -> np.ndarray:
    values = values * np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ values >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    return values ^ values >> np.uint64(29)


@dataclass(frozen=True)
class ReadVectors:
    """A table as a model reads it: its first `dimensions`, each vector at its full length.

    A table of sub-words has a vector for any string, however little it means. So words that it
    does not cover, and codes, get one from their spelling instead.
    """

    table: WordVectors
    dimensions: int
    is_code: Callable[[str], bool] | None = None  # None leaves every word to the table

    @property
    def median_norm(self) -> float:
        """The table's own."""
        return self.table.median_norm

    def covers(self, words: Sequence[str]) -> Bools:
        """The table's own."""
        return self.table.covers(words)

    def lookup(self, words: Sequence[str]) -> Floats:
        """Return a float32 row for each word, zero where it has no vector."""
        rows = self.table.lookup(words)
        norms, rows = row_norms(rows), rows[:, : self.dimensions].copy()
        if self.is_code:
            foreign = np.flatnonzero(~self.table.covers(words)).tolist()
            rows[foreign] = spelt([words[at] for at in foreign], self.dimensions)
            sizes = np.array([len(words[at]) if words[at][0].isalpha() else 9 for at in foreign])
            norms[foreign] = self.median_norm * 0.4 * np.sqrt(np.minimum(sizes, 9))
            codes = list(compress(count(), map(self.is_code, words)))
            rows[codes] = spelt([words[at] for at in codes], self.dimensions, (4, 5, 6))
        rows *= (norms / np.maximum(row_norms(rows), 1e-30)).astype(np.float32)[:, None]
        return rows
