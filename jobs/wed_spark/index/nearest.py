"""Each query's nearest earlier targets, in the cells that it probes.

Targets come a chunk at a time and are not kept, so a corpus of any size can stream past. Each
query remembers a bound that its best so far have reached, and most products fall under it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wed_core.arrays import Bools, Floats, Ints
from wed_core.byte_vectors import lengths
from wed_spark.index.cells import falling_by_row, under_the_best

NO_FLOOR = -2.0
_QUERIES_AT_ONCE, _TARGETS_AT_ONCE, _HITS_HELD = 256, 4_096, 1_000_000


@dataclass(frozen=True)
class Points:
    """Questions as the index sees them. A query finds targets of its scope and of a lower rank."""

    ranks: Ints  # unique among targets; ties in nearness go to the lower
    scopes: Ints
    keys: Ints  # a target with a query's key is always found; it must imply the scope
    vectors: Ints  # (questions, dimensions)
    cells: Ints | None = None  # (questions, probes); a query without any searches them all

    def __len__(self) -> int:
        return len(self.ranks)

    def take(self, rows: Ints | slice) -> "Points":
        """Choose some."""
        cells = None if self.cells is None else self.cells[rows]
        return Points(
            self.ranks[rows], self.scopes[rows], self.keys[rows], self.vectors[rows], cells
        )


@dataclass(frozen=True)
class Neighbours:
    """An entry a pair, by query and then best first. Equal keys have an infinite cosine."""

    rows: Ints  # of the queries
    ranks: Ints  # of the targets
    cosines: Floats

    @property
    def places(self) -> Ints:
        """Each pair's place in its query's list, from 1."""
        return np.arange(1, len(self.rows) + 1) - self.rows.searchsorted(self.rows)


class Search:
    """The queries' `count` nearest at a cosine of `floor` or more, among the targets offered."""

    def __init__(self, queries: Points, count: int, floor: float | Floats = NO_FLOOR) -> None:
        self._queries, self._count = queries, count
        starts = range(0, len(queries) + 1, _TARGETS_AT_ONCE)
        blocks = (queries.vectors[at : at + _TARGETS_AT_ONCE] for at in starts)
        self._lengths = np.concatenate([lengths(block.astype(np.float32)) for block in blocks])
        # Nearness is a cosine times the query's length, which spares a pass over the products.
        self._bounds = np.asarray(floor, np.float32) * self._lengths
        self._by_rank = np.argsort(queries.ranks, kind="stable")
        if queries.cells is not None:
            probed = queries.cells[self._by_rank].ravel()
            order = np.argsort(probed, kind="stable")
            self._probed = probed[order]
            self._probing = self._by_rank.astype(np.int32)[order // queries.cells.shape[1]]
        self._hits: list[tuple[Ints, Ints, Floats]] = [
            (np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))
        ]
        self._unsifted = 0

    def offer(self, targets: Points) -> None:
        """Search some more targets."""
        if not len(targets) or not len(self._queries):
            return
        self._equal_keys(targets)
        for asking, rows in self._meetings(targets):
            for start in range(0, len(rows), _TARGETS_AT_ONCE):
                self._compare(asking, targets.take(rows[start : start + _TARGETS_AT_ONCE]))

    def found(self) -> Neighbours:
        """Return the best so far."""
        self._sift()
        rows, ranks, nearness = self._hits[0]
        return Neighbours(rows, ranks, nearness.astype(np.float64) / self._lengths[rows])

    def _meetings(self, targets: Points) -> Iterator[tuple[Ints, Ints]]:
        """Yield, for each cell, the queries that probe it and its targets, both by rank."""
        if self._queries.cells is None or targets.cells is None:
            yield self._by_rank, np.argsort(targets.ranks)
            return
        order = np.lexsort((targets.ranks, targets.cells[:, 0]))
        cells, starts = np.unique(targets.cells[order, 0], return_index=True)
        firsts, lasts = (self._probed.searchsorted(cells, side) for side in ("left", "right"))
        for first, last, rows in zip(firsts, lasts, np.split(order, starts[1:]), strict=True):
            if first < last:
                yield self._probing[first:last], rows

    def _compare(self, asking: Ints, targets: Points) -> None:
        vectors = targets.vectors.astype(np.float32)
        scale = 1 / lengths(vectors)
        for start in range(0, len(asking), _QUERIES_AT_ONCE):
            rows = asking[start : start + _QUERIES_AT_ONCE]
            if earlier := targets.ranks.searchsorted(self._queries.ranks[rows[-1]]):
                # (queries, targets)
                nearness = self._queries.vectors[rows].astype(np.float32) @ vectors[:earlier].T
                nearness *= scale[:earlier]
                self._gather(rows, targets.take(slice(earlier)), nearness)

    def _gather(self, rows: Ints, targets: Points, nearness: Floats) -> None:
        queries, room = self._queries, len(rows) * self._count
        hit = nearness >= self._bounds[rows, None]
        if np.count_nonzero(hit) > room:
            barred = targets.ranks >= queries.ranks[rows, None]
            barred |= targets.scopes != queries.scopes[rows, None]
            np.copyto(nearness, -np.inf, where=barred)
            bounds = np.maximum(self._bounds[rows], under_the_best(nearness, self._count))
            self._bounds[rows], hit = bounds, nearness >= bounds[:, None]
            if np.count_nonzero(hit) > 4 * room:  # many equal vectors, of which the first will do
                hit = _first_of_ties(nearness, hit, self._count)
        row, column = np.divmod(np.flatnonzero(hit), len(targets))
        query, rank = rows[row], targets.ranks[column]
        fit = (rank < queries.ranks[query]) & (targets.scopes[column] == queries.scopes[query])
        near = np.where(targets.keys[column] == queries.keys[query], np.inf, nearness[row, column])
        self._hold(query[fit], rank[fit], near[fit])

    def _equal_keys(self, targets: Points) -> None:
        """Texts that differ only in words without a vector would hide a text's very copy."""
        queries, keys = self._queries, pa.array(self._queries.keys)
        shared = np.flatnonzero(pc.is_in(pa.array(targets.keys), keys))
        shared = shared[np.argsort(targets.ranks[shared])]
        first = pc.index_in(keys, pa.array(targets.keys[shared]))
        rows, at = np.flatnonzero(first.is_valid()), shared[first.drop_null().to_numpy()]
        fit = targets.ranks[at] < queries.ranks[rows]
        fit &= targets.scopes[at] == queries.scopes[rows]
        self._hold(rows[fit], targets.ranks[at[fit]], np.full(np.count_nonzero(fit), np.inf))

    def _hold(self, rows: Ints, ranks: Ints, nearness: Floats) -> None:
        self._hits.append((rows, ranks, nearness.astype(np.float32, copy=False)))
        self._unsifted += len(rows)
        if self._unsifted > _HITS_HELD:
            self._sift()

    def _sift(self) -> None:
        """Keep each query's best, and raise its bound to the last of them."""
        rows, ranks, nearness = (np.concatenate(part) for part in zip(*self._hits, strict=True))
        order = np.flatnonzero(nearness >= self._bounds[rows])
        order = order[np.argsort(ranks[order])]
        order = order[falling_by_row(rows[order], nearness[order])]
        repeated = (np.diff(rows[order]) == 0) & (np.diff(ranks[order]) == 0)
        order = np.delete(order, np.flatnonzero(repeated))
        place = np.arange(len(order)) - rows[order].searchsorted(rows[order])
        last = order[(place == self._count - 1) & np.isfinite(nearness[order])]
        self._bounds[rows[last]] = nearness[last]
        order = order[place < self._count]
        self._hits, self._unsifted = [(rows[order], ranks[order], nearness[order])], 0


def _first_of_ties(nearness: Floats, hit: Bools, count: int) -> Bools:
    last = np.partition(nearness, -count, axis=1)[:, -count, None]
    tied = nearness == last
    return hit & ((nearness > last) | (tied & (tied.cumsum(axis=1, dtype=np.int16) <= count)))
