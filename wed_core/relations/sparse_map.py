"""Look up many 64-bit keys at once, nearly all of which are absent."""

import numpy as np

from wed_core.arrays import Ints

_MIXER = np.uint64(0x9E3779B97F4A7C15)


class SparseMap:
    """Sorted keys and their values. A binary search is slow, so a table of marks comes first."""

    def __init__(self, keys: Ints, values: Ints) -> None:
        self.keys, self.values = keys.astype(np.uint64, copy=False), values
        bits = len(keys).bit_length() + 5
        self._shift = np.uint64(64 - bits)
        marks = np.zeros(2**bits, bool)
        marks[self._slots(self.keys)] = True
        self._marks = np.packbits(marks, bitorder="little")

    def get(self, wanted: Ints) -> Ints:
        """Return each key's value, or 0."""
        wanted = wanted.view(np.uint64)
        slots = self._slots(wanted)
        marked = (
            (self._marks.take(slots >> 3) >> (slots.astype(np.uint8) & 7) & 1)
            .view(bool)
            .nonzero()[0]
        )
        found = np.zeros(len(wanted), self.values.dtype)
        marked = marked[wanted.take(marked).argsort()]  # searches in order share their first steps
        keys = wanted.take(marked)
        at = self.keys.searchsorted(keys)
        found[marked] = self.values.take(at, mode="clip") * (
            self.keys.take(at, mode="clip") == keys
        )
        return found

    def _slots(self, keys: Ints) -> Ints:
        return (keys * _MIXER >> self._shift).view(np.int64)
