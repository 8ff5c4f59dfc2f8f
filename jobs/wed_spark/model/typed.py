"""Some pairs' texts as they were typed, for the rules that read what tokens lose."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wed_core.arrays import Bools, Ints


@dataclass(frozen=True)
class TypedTexts:
    """`rows` and `swapped` have an entry a pair. In a swapped one, side `a` is the right text."""

    left: pa.Array
    right: pa.Array
    rows: Ints
    swapped: Bools

    def matching(self, pattern: str) -> Bools:
        """Tell in which pairs a text matches."""
        found = pc.match_substring_regex(self._both, pattern)
        return np.asarray(found.to_numpy(zero_copy_only=False).reshape(2, -1).any(axis=0))

    def texts(self, pairs: Ints) -> tuple[list[str], list[str]]:
        """Return these pairs' texts of side `a`, and of side `b`."""
        swapped, count = self.swapped[pairs], len(self.rows)
        order = np.concatenate([pairs + count * swapped, pairs + count * ~swapped])
        both = [text.decode(errors="replace") for text in self._both.take(order).to_pylist()]
        return both[: len(pairs)], both[len(pairs) :]

    @cached_property
    def _both(self) -> pa.Array:
        """As bytes, since a file's text need not be valid UTF-8."""
        rows = pa.array(self.rows)
        both = pa.concat_arrays([self.left.take(rows), self.right.take(rows)])
        return both.cast(pa.large_binary())
