"""Buffers that the kernel writes into again and again."""

import math

import numpy as np

from wed_core.arrays import Floats


class Scratch:
    """Fresh arrays of a megabyte cost a page fault every 4 KB; these stay mapped and in cache."""

    def __init__(self) -> None:
        self._buffers: dict[str, Floats] = {}

    def __call__(self, name: str, *shape: int) -> Floats:
        """Return a float32 array that is valid until its name is asked for again."""
        size = math.prod(shape)
        if name not in self._buffers or len(self._buffers[name]) < size:
            raw = np.zeros(size + 16, np.float32)
            self._buffers[name] = raw[-raw.ctypes.data % 64 // 4 :]  # starts on a cache line
        return self._buffers[name][:size].reshape(shape)
