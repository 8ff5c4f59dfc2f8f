"""Vectors of one byte a dimension.

Their dot products are whole numbers, exact in float32. So no choice of a cell or a neighbour
depends on how the rows were batched, or on how many threads multiplied them.
"""

import numpy as np

from wed_core.arrays import Floats, Ints


def quantised(vectors: Floats) -> Ints:
    """Scale each row to fill a byte, and round it. Only its direction is kept."""
    peaks = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-30)
    return np.rint(vectors / peaks * 127).astype(np.int8)


def lengths(vectors: Floats) -> Floats:
    """Return each row's length, or 1 where it has none."""
    return np.sqrt(np.maximum(np.einsum("ij,ij->i", vectors, vectors), 1))


def cosines(left: Ints, right: Ints) -> Floats:
    """Return the cosine of each row with the same row of the other."""
    a, b = left.astype(np.float32), right.astype(np.float32)
    return np.einsum("ij,ij->i", a, b) / lengths(a) / lengths(b)
