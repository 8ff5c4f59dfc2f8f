"""Stored posts in memory, and the candidates that queries have among them.

A query's candidates are its nearest by vector, its nearest of the last weeks, and those that share
its rarest words. Members of groups are listed apart, so that a crowd hides no other group. A shelf
may hold any part of a corpus: `merged` picks the candidates of the whole from those of its parts.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array

from wed_core.arrays import Bools, Floats, Ints
from wed_spark.engine import evidence
from wed_spark.engine import terms as t
from wed_spark.engine.cells import nearest_cells, probe_count, regions_of
from wed_spark.engine.evidence import Pairs, Posts
from wed_spark.engine.nearest import Asking, Search, Targets
from wed_spark.engine.sorting import best_of, distinct, places_in, starts_of
from wed_spark.engine.statistics import Tenant, Tenants, rows_by_scope
from wed_spark.engine.vectors import to_matrix

# The columns of either side. `nearest.Targets` and `nearest.Asking` explain them.
STORED = ["scope", "seq", "self", "cell", "group", "anchor", *evidence.COLUMNS]
ASKING = ["scope", "seq", "limit", "self", "since", "until", *evidence.COLUMNS]
WAYS = ("by_vector", "by_time", "by_words")
Candidates = NDArray[Any]  # an entry a pair; they travel between Spark's tasks as bytes
CANDIDATE = np.dtype(
    [
        ("a", "<i8"),  # the query's seq
        ("b", "<i8"),
        ("group", "<i8"),  # the seq of the first in b's group
        ("anchor", "<i8"),  # of the post that b is a duplicate of, or its own
        *((way, "<f4") for way in WAYS),  # -inf if it was not found in that way
        ("nearness", "<f4"),
    ]
)
_HOLDERS_A_CANDIDATE = 40  # a query's rarest terms lead to so many posts, for each that it keeps
_COMMONEST, _OF_A_KEY, _WORD_STEPS = 2_000, 10.0, 512
_RECENT = 45 * evidence.DAY
_QUERIES_AT_ONCE, _TERMS_AT_ONCE = 4_096, 600_000


class Depth(NamedTuple):
    """How many candidates of each kind a query keeps, and the cosines that they must reach."""

    most: int
    of_vectors: float = -2.0
    of_words: float = 0.04


@dataclass(frozen=True)
class Queries:
    """Posts that are asked about."""

    seqs: Ints
    posts: Posts
    asking: Asking
    depth: Depth
    scopes: dict[str, tuple[Ints, Ints | None]]  # its rows, and their cells; None for all

    @classmethod
    def of(cls, rows: pa.Table, tenants: Tenants, depth: Depth, exact: bool = False) -> "Queries":
        """Prepare the `ASKING` columns for any number of shelves. `exact` probes every cell.

        Rows that bring their `cells` are spared finding them.
        """
        posts, scopes = Posts.of(rows), {}
        vectors = posts.searched
        for scope, some in rows_by_scope(rows["scope"]).items():
            tenant, cells = tenants.get(scope, Tenant()), None
            if not exact and (probes := probe_count(tenant)) < len(tenant.centroids):
                if "cells" in rows.schema.names:
                    cells = to_matrix(rows["cells"].take(some), np.int32)
                else:
                    cells = nearest_cells(vectors[some], tenant.centroids, probes)
            scopes[scope] = some, cells
        seqs, *limits = (rows[name].to_numpy() for name in ASKING[1:6])
        return cls(seqs, posts, Asking(vectors, *limits), depth, scopes)

    @cached_property
    def rarest(self) -> tuple[Ints, Ints, Floats]:
        """Each query's key and rarest terms: its row, the term and the weight."""
        rows, terms, weights, marks = _indexed(self.posts)
        holders = np.rint(t.holders_of(marks)).astype(np.int64) * (weights != _OF_A_KEY)
        order = np.argsort(rows.astype(np.int64) << 32 | holders, kind="stable")
        spent = np.cumsum(holders[order])
        spent -= (spent - holders[order])[rows.searchsorted(rows)]
        budget = self.depth.most * _HOLDERS_A_CANDIDATE * np.where(self.posts.with_rest, 3, 1)
        order = order[spent <= budget[rows]]
        return rows[order], terms[order], weights[order]

    def visits(self, scope: str, tenant: Tenant) -> Bools:
        """Tell which regions each query of a scope searches: (queries, regions)."""
        rows, cells = self.scopes[scope]
        visits = np.full((len(rows), tenant.regions), cells is None)
        if cells is not None:
            np.put_along_axis(visits, regions_of(cells, tenant), True, axis=1)
        return visits


def _indexed(posts: Posts) -> tuple[Ints, Ints, Floats, np.ndarray]:
    """Return row, term, weight and marks of what posts are found by. Weights have length 1."""
    at = np.flatnonzero(t.at_most(posts.terms.data.view(t.MARK), _COMMONEST))
    marks = posts.terms.data[at].view(t.MARK)
    at = at[(marks["weight"] | marks["flags"] == 0) | t.has(marks, t.OWN)]
    rows = np.arange(len(posts), dtype=np.int32).repeat(
        np.diff(at.searchsorted(posts.terms.indptr))
    )
    marks = posts.terms.data[at].view(t.MARK)
    subject, rest = (posts.sums[:, t.SUMS.index(f"{n}_squares")] for n in ("subject", "rest"))
    weights = t.weights_of(marks) * (t.has(marks, t.SUBJECT) + np.float32(1))
    weights /= np.sqrt(4 * subject + rest + np.float32(1e-6))[rows]
    weights[marks["weight"] | marks["flags"] == 0] = _OF_A_KEY
    return rows, posts.terms.indices[at], weights, marks


def _within(codes: Ints, terms: Ints) -> Ints:
    """Give each scope its own hashes, so that a word leads to few posts of the others."""
    return terms.view(np.uint32) ^ codes.astype(np.uint32) * np.uint32(0x9E3779B1)


class Shelf:
    """It never changes, so threads may share it."""

    def __init__(self, rows: pa.Table, tenants: Tenants) -> None:
        self._tenants, self.posts = tenants, Posts.of(rows)
        self._own = own = {name: rows[name].to_numpy() for name in STORED[1:6]}
        self._targets = Targets(self.posts.searched, own["seq"], own["self"], self.posts.times)
        self._codes, own["code"] = {}, np.zeros(len(rows), np.int32)
        for code, (scope, some) in enumerate(rows_by_scope(rows["scope"]).items()):
            self._codes[scope], own["code"][some] = code, code
        own["member"], own["age"] = own["seq"] != own["group"], np.zeros(len(rows), np.int32)
        self.by_age = np.argsort(own["seq"])
        own["age"][self.by_age] = np.arange(len(rows))
        # A run is the kept posts, or the other members, of one cell of one scope.
        runs = (2 * own["code"] + own["member"]).astype(np.int64) << 32 | own["cell"]
        self._by_run = self.by_age[np.argsort(runs[self.by_age], kind="stable")]
        self._runs = runs[self._by_run]
        having, terms, weights = _indexed(self.posts)[:3]
        # A term above its place: sorting these is several times as fast as an argsort.
        keys = np.empty((len(terms), 2), "<u4")
        keys[:, 0], keys[:, 1] = (
            np.arange(len(terms), dtype="u4"),
            _within(own["code"][having], terms),
        )
        keys.view("<u8").sort(axis=0)
        order, firsts = keys[:, 0], np.flatnonzero(starts_of(keys[:, 1]))
        self._terms = np.append(keys[firsts, 1], np.uint32(2**32 - 1))  # no search runs off it
        bounds = np.r_[firsts, len(order), len(order)].astype(np.int32)
        postings = weights[order], having[order], bounds
        self._postings = csr_array(postings, (len(self._terms), len(rows)))

    def candidates(
        self, queries: Queries, nearness: Callable[[Pairs], Floats]
    ) -> Iterator[Candidates]:
        """Yield every query's candidates, some queries at a time."""
        asking, times = queries.asking, queries.posts.times
        recent = np.where(np.isnan(times), np.inf, np.maximum(asking.since, times - _RECENT))
        lately = replace(asking, since=recent, limit=np.where(np.isnan(times), -1, asking.limit))
        found = [
            ("by_vector", *self._by_vector(queries, asking, 0)),
            ("by_vector", *self._by_vector(queries, asking, 1)),
            ("by_time", *self._by_vector(queries, lately, 0)),
            *(("by_words", *some) for some in self._by_words(queries)),
        ]
        keys = distinct(*(a << 32 | b for _, a, b, _ in found))
        pairs = np.zeros(len(keys), CANDIDATE)
        for way in WAYS:
            pairs[way] = -np.inf
        for way, a, b, values in found:
            pairs[way][keys.searchsorted(a << 32 | b)] = values
        a, b = keys >> 32, keys & 0xFFFFFFFF
        pairs["a"], pairs["b"] = queries.seqs[a], self._own["seq"][b]
        pairs["group"], pairs["anchor"] = self._own["group"][b], self._own["anchor"][b]
        sizes = np.diff(queries.posts.terms.indptr)[a] + np.diff(self.posts.terms.indptr)[b] + 20
        cuts = np.unique(a.searchsorted(a[starts_of(np.cumsum(sizes) // _TERMS_AT_ONCE)]))
        for some in map(slice, cuts, [*cuts[1:], len(a)]):
            pairs["nearness"][some] = nearness(Pairs(queries.posts, a[some], self.posts, b[some]))
            yield pairs[some]

    def _by_vector(self, queries: Queries, who: Asking, member: int) -> tuple[Ints, Ints, Floats]:
        search = Search(who, self._targets, *queries.depth[:2])
        for scope, (asking, cells) in queries.scopes.items():
            base = 2 * self._codes.get(scope, -1) + member << 32
            first, last = self._runs.searchsorted([base, base + (1 << 32)])
            if first == last or who.limit[asking].max() < 0:
                continue
            if cells is None:
                search.meet(asking, self._in([base], 1 << 32))
            elif len(asking) == 1:
                search.meet(asking, self._in(base + cells[0].astype(np.int64)))
            else:  # the nearest cells set bounds that few products in the others reach
                here = np.zeros(cells.max() + 1, bool)
                here[self._runs[first : self._runs.searchsorted(base + len(here))] - base] = True
                for some in np.split(cells, [1 + cells.shape[1] // 9], axis=1):
                    order = np.flatnonzero(here[some])
                    order = order[np.argsort(some.ravel()[order], kind="stable")]
                    probed, firsts = np.unique(some.ravel()[order], return_index=True)
                    visitors = np.split(asking[order // some.shape[1]], firsts)[1:]
                    for cell, rows in zip(probed.tolist(), visitors, strict=True):
                        search.meet(rows, self._in([base + cell]))
                    search.found()
        return search.found()

    def _in(self, runs: Any, width: int = 1) -> Ints:
        """Return the rows of some runs, oldest first."""
        bounds = zip(*(self._runs.searchsorted(np.add(runs, n)) for n in (0, width)), strict=True)
        rows = np.concatenate([self._by_run[first:last] for first, last in bounds])
        return rows[np.argsort(self._own["seq"][rows], kind="stable")]

    def _by_words(self, queries: Queries) -> Iterator[tuple[Ints, Ints, Floats]]:
        (rows, terms, weights), count = queries.rarest, len(queries.posts)
        codes, divided = np.full(count, -1), []
        for scope, (asking, _) in queries.scopes.items():
            codes[asking] = self._codes.get(scope, -1)
            if (tenant := self._tenants.get(scope, Tenant())).regions > 1:
                divided.append((scope, tenant, asking, queries.visits(scope, tenant)))
        keys = _within(codes[rows], terms)
        at = self._terms.searchsorted(keys)
        known = self._terms[at] == keys
        bounds = rows[known].searchsorted(np.arange(count + 1)).astype(np.int32)
        wanted = weights[known], at[known].astype(np.int32), bounds
        matrix = csr_array(wanted, (count, len(self._terms)))
        for start in range(0, count, _QUERIES_AT_ONCE):
            shared = matrix[start : start + _QUERIES_AT_ONCE] @ self._postings
            hits = np.flatnonzero(shared.data >= queries.depth.of_words)
            a = np.repeat(np.arange(shared.shape[0]), np.diff(hits.searchsorted(shared.indptr)))
            a, b = a + start, shared.indices[hits].astype(np.int64)
            fit = queries.asking.allows(a, self._targets, b)
            fit &= codes[a] == self._own["code"][b]
            for scope, tenant, asking, visits in divided:
                own = np.flatnonzero(fit & (codes[a] == self._codes.get(scope)))
                regions = regions_of(self._own["cell"][b[own]], tenant)
                fit[own] &= visits[asking.searchsorted(a[own]), regions]
            at = np.flatnonzero(fit)
            lists, b = 2 * (a[at] - start) + self._own["member"][b[at]], b[at]
            # List, then falling value, then age, in one integer that is quick to sort.
            steps = np.minimum(shared.data[hits[at]] * _WORD_STEPS, 0xFFFF).astype(np.int64)
            best = np.sort(lists << 48 | 0xFFFF - steps << 32 | self._own["age"][b])
            best = best[places_in(best >> 48) < queries.depth.most]
            values = (0xFFFF - (best >> 32 & 0xFFFF)).astype(np.float32) / _WORD_STEPS
            yield start + (best >> 49), self.by_age[best & 0xFFFFFFFF], values


def merged(pairs: Candidates, depth: Depth) -> Candidates:
    """Of the candidates from several shelves, keep those that one shelf of all would give."""
    lists = 2 * np.unique(pairs["a"], return_inverse=True)[1] + (pairs["b"] != pairs["group"])
    kept = np.zeros(len(pairs), bool)
    for way in WAYS:
        some = np.flatnonzero(np.isfinite(pairs[way]))
        kept[some[best_of(lists[some], pairs[way][some], pairs["b"][some], depth.most)]] = True
    return pairs[kept]


def candidates_of(pairs: pa.Table | None) -> Candidates:
    """Make candidates of `a`, `b` and any other fields. By default `b` is a group of its own."""
    found = np.zeros(len(pairs or ()), CANDIDATE)
    if pairs:
        found["group"] = found["anchor"] = pairs["b"].to_numpy()
        for name in set(pairs.schema.names) & set(CANDIDATE.names or ()):
            found[name] = pairs[name].to_numpy()
    return found
