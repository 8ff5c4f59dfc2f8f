"""Counts and running values along the texts of a block, whose batch is on the last axis.

NumPy's own `sum` widens each bool first, and its `accumulate` goes through one column at a time.
These stay in the narrowest type, and work on whole rows.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wed_core.arrays import Bools, Floats, Ints


def tally(mask: Bools | Any, axis: int = 0) -> Ints:
    """Count along an axis, in an unsigned type that is just wide enough."""
    return np.add.reduce(mask.view(np.uint8), axis, _narrowest(mask.shape[axis]))


def count(mask: Bools | Any, axis: int = 0) -> Floats:
    """Count down each column."""
    return tally(mask, axis).astype(np.float32)


def places(length: int) -> Ints:
    """Number a text's tokens from 1: (length, 1)."""
    return np.arange(1, length + 1, dtype=_narrowest(length))[:, None]


def running(operation: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
    """Return `operation.accumulate(values)`, by steps that double. It must be associative."""
    values, step = values.copy(), 1
    while step < len(values):
        values[step:] = operation(values[step:], values[:-step])
        step *= 2
    return values


def following(values: NDArray[Any]) -> NDArray[Any]:
    """Give each token the value of the next, and the last 0."""
    moved = np.zeros(values.shape, values.dtype)
    moved[:-1] = values[1:]
    return moved


def preceding(values: NDArray[Any]) -> NDArray[Any]:
    """Give each token the value of the one before, and the first 0."""
    moved = np.zeros(values.shape, values.dtype)
    moved[1:] = values[:-1]
    return moved


def cells_of(mask: Bools) -> tuple[Ints, Ints, Ints]:
    """Return `np.nonzero` of three axes, several times faster."""
    return unravelled(mask.ravel().nonzero()[0], mask.shape)


def unravelled(cells: Ints, shape: tuple[int, ...]) -> tuple[Ints, Ints, Ints]:
    """Return `np.unravel_index` for three axes."""
    rest, column = quotient_and_rest(cells, shape[2])
    return *quotient_and_rest(rest, shape[1]), column


def places_of(mask: Bools) -> tuple[Ints, Ints]:
    """Return `np.nonzero` of two axes."""
    return quotient_and_rest(mask.ravel().nonzero()[0], mask.shape[1])


def quotient_and_rest(values: Ints, divisor: int) -> tuple[Ints, Ints]:
    """Return `divmod`, which NumPy does not vectorise."""
    quotient = values // divisor
    return quotient, values - quotient * divisor


def _narrowest(most: int) -> type[np.unsignedinteger[Any]]:
    return np.uint8 if most < 256 else np.uint16
