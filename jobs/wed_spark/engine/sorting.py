"""Many short lists as one sorted array: where each starts, and the best few of each."""

import numpy as np

from wed_core.arrays import Bools, Floats, Ints


def starts_of(values: Ints) -> Bools:
    """Tell where each run of equal values starts."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def distinct(*arrays: Ints) -> Ints:
    """Return each value once, rising. NumPy's set operations hash, in several times the memory."""
    values = np.concatenate(arrays)
    values.sort()
    return values[starts_of(values)]


def places_in(values: Ints) -> Ints:
    """Number the entries from 0 within each run of equal values."""
    at = np.arange(len(values))
    return at - np.maximum.accumulate(at * starts_of(values))


def best_first(lists: Ints, values: Floats, ranks: Ints) -> Ints:
    """Return the order by list, then by falling float32 value, then by rank.

    One quick sort of integers does it, but for the few ties.
    """
    bits = values.view(np.int32).astype(np.int64)
    keys = (lists.astype(np.int64) << 32) - np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)
    order = np.argsort(keys)
    equal = np.diff(keys[order]) == 0
    tied = np.flatnonzero(np.r_[equal, False] | np.r_[False, equal])
    order[tied] = order[tied][np.lexsort((ranks[order[tied]], keys[order[tied]]))]
    return order


def best_of(lists: Ints, values: Floats, ranks: Ints, count: int) -> Ints:
    """Return the first `count` of each list, in the order of `best_first`."""
    order = best_first(lists, values, ranks)
    return order[places_in(lists[order]) < count]


def under_the_best(values: Floats, count: int) -> Floats:
    """Return, for each row, a value that its `count` greatest reach, and few others.

    The greatest of every few columns are enough to find one, and far fewer to select from.
    """
    rows, columns = values.shape
    if (folds := columns // (4 * count)) > 1:
        values = values[:, : folds * 4 * count].reshape(rows, folds, -1).max(axis=1)
    return np.partition(values, -count, axis=1)[:, -count]
