"""Each query's nearest stored posts by vector, among those that it may meet.

Each query remembers a bound that its best so far have reached, and most products fall under it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wed_core.arrays import Bools, Floats, Ints
from wed_core.byte_vectors import lengths
from wed_spark.engine.sorting import best_first, places_in, under_the_best

_QUERIES_AT_ONCE, _TARGETS_AT_ONCE, _HITS_HELD = 256, 4_096, 1_000_000


@dataclass(frozen=True)
class Targets:
    """An entry a stored post. `seq` orders them by age, and an unknown `time` is NaN."""

    vectors: Ints
    seq: Ints
    itself: Ints
    time: Floats

    @cached_property
    def scales(self) -> Floats:
        """One over each vector's length."""
        parts = np.array_split(self.vectors, 1 + len(self.vectors) // _TARGETS_AT_ONCE)
        return 1 / np.concatenate([lengths(part.astype(np.float32)) for part in parts])


@dataclass(frozen=True)
class Asking:
    """An entry a query. It meets the posts under its `limit`, from `since` to before `until`."""

    vectors: Ints
    limit: Ints
    itself: Ints  # equal for a query and its stored copy, which it never meets
    since: Floats
    until: Floats

    @cached_property
    def _timed(self) -> bool:
        return bool(np.isfinite(self.since).any() or np.isfinite(self.until).any())

    def allows(self, a: Ints, targets: Targets, b: Ints) -> Bools:
        """Tell which of these pairs may meet. An unknown time bars nothing."""
        fit = (targets.seq[b] < self.limit[a]) & (targets.itself[b] != self.itself[a])
        if self._timed:
            fit &= ~((targets.time[b] < self.since[a]) | (targets.time[b] >= self.until[a]))
        return fit


class Search:
    """Nearness is a cosine times the query's length. Ties go to the older target.

    A query keeps `count` targets at most, and none whose cosine is under the `floor`.
    """

    def __init__(self, asking: Asking, targets: Targets, count: int, floor: float = -2) -> None:
        self._asking, self._targets, self._count = asking, targets, count
        self._bounds = np.float32(floor) * lengths(asking.vectors.astype(np.float32))
        none = np.zeros(0, np.int64)
        self._hits: list[tuple[Ints, Ints, Floats]] = [(none, none, np.zeros(0, np.float32))]
        self._unsifted = 0

    def meet(self, queries: Ints, rows: Ints) -> None:
        """Compare some queries with some targets, which come oldest first."""
        asking, targets = self._asking, self._targets
        for start in range(0, len(rows), _TARGETS_AT_ONCE):
            some = rows[start : start + _TARGETS_AT_ONCE]
            seqs, latest = targets.seq[some], np.maximum.accumulate(targets.time[some])
            able = queries[
                (asking.limit[queries] > seqs[0]) & ~(asking.since[queries] > latest[-1])
            ]
            if not len(able):
                continue
            vectors = targets.vectors.take(some, axis=0).astype(np.float32)
            scale = targets.scales[some]
            for first in range(0, len(able), _QUERIES_AT_ONCE):
                block = able[first : first + _QUERIES_AT_ONCE]
                span = slice(
                    latest.searchsorted(asking.since[block].min()),
                    seqs.searchsorted(asking.limit[block].max()),
                )
                nearness = asking.vectors.take(block, axis=0).astype(np.float32) @ vectors[span].T
                nearness *= scale[span]  # (queries, targets)
                self._gather(block, some[span], nearness)

    def found(self) -> tuple[Ints, Ints, Floats]:
        """Return query, target and nearness of the best so far, and raise the bounds to them."""
        asking, rows, nearness = (np.concatenate(part) for part in zip(*self._hits, strict=True))
        order = np.flatnonzero(nearness >= self._bounds[asking])
        order = order[best_first(asking[order], nearness[order], self._targets.seq[rows[order]])]
        place = places_in(asking[order])
        last, order = order[place == self._count - 1], order[place < self._count]
        self._bounds[asking[last]] = nearness[last]
        self._hits, self._unsifted = [(asking[order], rows[order], nearness[order])], 0
        return self._hits[0]

    def _gather(self, asking: Ints, rows: Ints, nearness: Floats) -> None:
        hit, room = nearness >= self._bounds[asking, None], len(asking) * self._count
        if np.count_nonzero(hit) > room:
            np.copyto(
                nearness, -np.inf, where=~self._asking.allows(asking[:, None], self._targets, rows)
            )
            bounds = np.maximum(self._bounds[asking], under_the_best(nearness, self._count))
            self._bounds[asking], hit = bounds, nearness >= bounds[:, None]
            if np.count_nonzero(hit) > 4 * room:  # many equal vectors, of which the first will do
                hit = _first_of_ties(nearness, hit, self._count)
        row, column = np.divmod(np.flatnonzero(hit), max(len(rows), 1))
        fit = self._asking.allows(asking[row], self._targets, rows[column])
        row, column = row[fit], column[fit]
        self._hits.append((asking[row], rows[column], nearness[row, column]))
        self._unsifted += len(row)
        if self._unsifted > _HITS_HELD:
            self.found()


def _first_of_ties(nearness: Floats, hit: Bools, count: int) -> Bools:
    last = np.partition(nearness, -count, axis=1)[:, -count, None]
    tied = nearness == last
    return hit & ((nearness > last) | (tied & (tied.cumsum(axis=1, dtype=np.int16) <= count)))
