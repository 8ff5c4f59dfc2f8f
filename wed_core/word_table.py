"""What the measure needs from word vectors, and the plainest table that provides it."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Protocol

import numpy as np

from wed_core.arrays import Bools, Floats, Ints
from wed_core.text.folding import fold

_ROWS_AT_ONCE = 256  # their doubles stay in a core's own cache


class WordVectors(Protocol):
    """Any source of vectors for tokens."""

    @property
    def dimensions(self) -> int:
        """The length of a vector."""

    @property
    def median_norm(self) -> float:
        """The median length of the table's rows, the unit of `norm` weights."""

    def lookup(self, words: Sequence[str]) -> Floats:
        """Return a float32 row for each word, zero where it has no vector."""

    def covers(self, words: Sequence[str]) -> Bools:
        """Tell for which words a vector, if there is one, can mean anything."""


@dataclass(frozen=True)
class WordIndex:
    """Folded words to rows, as sorted 64-bit hashes, so that it can be memory-mapped."""

    keys: Ints
    rows: Ints

    @classmethod
    def build(cls, words: Sequence[str], usable: Sequence[bool]) -> "WordIndex":
        """Index a table. Of a word's spellings the lower-case one serves, or else the first."""
        folded = [fold(word) for word in words]
        keys = _hashes(folded)
        respelled = np.array([a != b for a, b in zip(words, folded, strict=True)], dtype=bool)
        rows = np.lexsort((respelled, keys))
        rows = rows[np.asarray(usable, dtype=bool)[rows]]
        keys, first = np.unique(keys[rows], return_index=True)
        return cls(keys, rows[first].astype(np.int64))

    def find(self, words: Sequence[str]) -> Ints:
        """Return each word's row, or -1."""
        if not len(self.keys):
            return np.full(len(words), -1)
        wanted = _hashes(words)
        at = np.minimum(np.searchsorted(self.keys, wanted), len(self.keys) - 1)
        return np.where(self.keys[at] == wanted, self.rows[at], -1)


def _hashes(words: Sequence[str]) -> Ints:
    digests = (blake2b(w.encode(errors="surrogatepass"), digest_size=8).digest() for w in words)
    return np.frombuffer(b"".join(digests), dtype="<i8")


def row_norms(matrix: Floats) -> Floats:
    """Return each row's length; 0 for a row that is not finite, which is no vector."""
    norms = np.zeros(len(matrix))
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        rows = matrix[start : start + _ROWS_AT_ONCE].astype(np.float64)
        norms[start : start + len(rows)] = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return np.nan_to_num(norms, nan=0.0, posinf=0.0)
