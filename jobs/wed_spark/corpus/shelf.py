"""Stored posts in memory, and the candidates that queries have among them.

A query's candidates are its nearest kept questions, its nearest other members of groups, and the
posts that share its rarest words. Groups are searched by their kept question too, so that a crowd
of near-copies hides no other group. A shelf may hold any part of a corpus: the candidates of the
whole are among those of its parts.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wed_core.arrays import Floats, Ints
from wed_core.texts import Texts
from wed_spark.corpus.posts import Layout, Posts
from wed_spark.corpus.relevance import Candidates, assess
from wed_spark.corpus.vocabulary import Bags, Vocabulary
from wed_spark.index.cells import nearest_cells
from wed_spark.index.nearest import NO_FLOOR, Neighbours, Points, Search

# What a shelf reads. `group` is a number, and `member` is false for one post of each group.
COLUMNS = [
    "seq",
    "scope",
    "cell",
    "group",
    "member",
    "words",
    "body_words",
    "vector",
    "body_vector",
]
_ONE_BY_ONE = 6  # for more queries of a scope, multiplying a cell at a time pays
_PAIRS_AT_ONCE = 100_000
_VECTORS_AT_ONCE = 1_024


@dataclass(frozen=True)
class Queries:
    """Posts that are asked about, and for each scope its rows and the cells that they probe."""

    posts: Posts
    scopes: Mapping[str, tuple[Ints, Ints | None]]
    rarest: tuple[Ints, Ints]

    @classmethod
    def of(cls, table: pa.Table, layout: Layout, vocabulary: Vocabulary) -> "Queries":
        """Prepare described posts for any number of shelves."""
        posts, scopes = Posts.of(table, layout, vocabulary), {}
        names, codes = _coded(table["scope"])
        order = np.argsort(codes, kind="stable")
        for name, rows in zip(names, np.split(order, np.cumsum(np.bincount(codes))), strict=False):
            probes = layout.probes(int(vocabulary.posts_with(posts.bags.scopes[rows[:1]])[0]))
            cells = nearest_cells(posts.vectors[rows], layout.centroids, probes) if probes else None
            scopes[name] = rows, cells
        return cls(posts, scopes, vocabulary.rarest(*posts.rare, layout.rare))


class Shelf:
    """It never changes, so threads may share it. `rows` has the columns that it does not read."""

    def __init__(self, table: pa.Table, layout: Layout, vocabulary: Vocabulary | None) -> None:
        """Without a `vocabulary`, these posts are the whole corpus."""
        names, codes = _coded(table["scope"])
        member, cell = (table[name].to_numpy() for name in ("member", "cell"))
        # A run is the kept questions, or the other members, of one cell of one scope.
        runs = (2 * codes.astype(np.int64) + member) << 32 | cell
        order = np.argsort(runs, kind="stable")
        table, self._runs = table.take(order), runs[order]
        self.scopes = {name: code for code, name in enumerate(names)}
        bags = Bags.of(table)
        self.layout, self.vocabulary = layout, vocabulary or Vocabulary.of(*bags.tally())
        self._posts = Posts.of(table, layout, self.vocabulary, bags)
        self._seqs, self._groups = table["seq"].to_numpy(), table["group"].to_numpy()
        self._by_seq = np.argsort(self._seqs)
        self._ages = self._seqs[self._by_seq]
        having, words = self._posts.rare
        order = np.argsort(words, kind="stable")
        self._rare_words, self._having = words[order], having[order]
        self.rows = table.drop_columns(COLUMNS[1:]).combine_chunks()

    def rows_of(self, seqs: Ints) -> Ints:
        """Return where these posts stand in `rows`."""
        return self._by_seq[self._ages.searchsorted(seqs)]

    def candidates(self, queries: Queries, top: int) -> Iterator[Candidates]:
        """Yield every query's candidates, some queries at a time."""
        codes = np.full(len(queries.posts), -1)
        found = [np.zeros(0, np.int64)]  # query << 33 | row << 1 | whether it was found by a word
        for name, (rows, cells) in queries.scopes.items():
            if (code := self.scopes.get(name)) is not None:
                codes[rows] = code
                for part in (2 * code, 2 * code + 1):
                    asking, near = self._nearest(queries.posts.vectors[rows], cells, part, top)
                    found.append(rows[asking].astype(np.int64) << 33 | near << 1)
        asking, sharing = self._sharing(*queries.rarest)
        same = codes[asking] == self._runs[sharing] >> 33  # hashes of two scopes may collide
        pairs = np.sort(np.concatenate([*found, asking[same] << 33 | sharing[same] << 1 | 1]))
        cuts = np.unique(pairs.searchsorted(pairs[_PAIRS_AT_ONCE::_PAIRS_AT_ONCE] >> 33 << 33))
        for some in filter(len, np.split(pairs, cuts)):
            yield self._assessed(queries.posts, some)

    def _assessed(self, queries: Posts, found: Ints) -> Candidates:
        new = np.diff(found >> 1, prepend=-1) > 0
        firsts, lasts = found[new], found[np.append(new[1:], True)]
        rows = firsts >> 1 & 0xFFFFFFFF
        pairs = assess(queries, firsts >> 33, self._posts, rows, self.layout)
        pairs["seq"], pairs["group"] = self._seqs[rows], self._groups[rows]
        pairs["member"] = self._runs[rows] >> 32 & 1
        pairs["by_vector"], pairs["by_word"] = 1 - (firsts & 1), lasts & 1
        return pairs

    def _sharing(self, asking: Ints, words: Ints) -> tuple[Ints, Ints]:
        first, last = (self._rare_words.searchsorted(words, side) for side in ("left", "right"))
        word, rows = Texts(self._having, first, last - first).flat()
        return asking[word].astype(np.int64), rows.astype(np.int64)

    def _nearest(self, vectors: Ints, cells: Ints | None, part: int, top: int) -> tuple[Ints, Ints]:
        count = self.layout.nearest(top)
        some = slice(*self._runs.searchsorted([part << 32, part + 1 << 32]))
        if some.stop - some.start <= count and cells is None:
            asking, rows = np.indices((len(vectors), some.stop - some.start)).reshape(2, -1)
            return asking, rows + some.start
        if len(vectors) <= _ONE_BY_ONE:
            probed = (
                np.arange(some.start, some.stop) if cells is None else self._in(part, cells[at])
                for at in range(len(vectors))
            )
            near = [self._best(*asked, count) for asked in zip(vectors, probed, strict=True)]
            return np.repeat(np.arange(len(near)), list(map(len, near))), np.concatenate(near)
        # A first look in the nearest cells sets a floor, which few of the other products reach.
        floors = np.full(len(vectors), NO_FLOOR)
        if cells is not None:
            first = self._searched(
                vectors, cells[:, : 1 + cells.shape[1] // 9], some, count, floors
            )
            last = np.flatnonzero(first.rows[count - 1 :] == first.rows[: 1 - count]) + count - 1
            floors[first.rows[last]] = first.cosines[last] - 1e-5
        found = self._searched(vectors, cells, some, count, floors)
        return found.rows, self.rows_of(found.ranks)

    def _searched(
        self, vectors: Ints, cells: Ints | None, some: slice, count: int, floors: Floats
    ) -> Neighbours:
        """To `Search`, each query is younger than any post, in its scope, and of another key."""
        youngest = np.full(len(vectors), np.iinfo(np.int64).max)
        search = Search(Points(youngest, 0 * youngest, youngest, vectors, cells), count, floors)
        seqs, homes = self._seqs[some], self._runs[some, None].astype(np.int32)
        zeros = np.zeros(len(seqs), np.int8)
        search.offer(Points(seqs, zeros, zeros, self._posts.vectors[some], homes))
        return search.found()

    def _in(self, part: int, cells: Ints) -> Ints:
        runs = part << 32 | cells.astype(np.int64)
        first, last = (self._runs.searchsorted(runs, side) for side in ("left", "right"))
        sizes = last - first
        return np.arange(sizes.sum()) + np.repeat(last - np.cumsum(sizes), sizes)

    def _best(self, vector: Ints, rows: Ints, count: int) -> Ints:
        """What `Search` finds for one query, without its preparations."""
        if len(rows) <= count:
            return rows
        query, nearness = vector.astype(np.float32), 1 / self._posts.lengths[rows]
        for start in range(0, len(rows), _VECTORS_AT_ONCE):
            some = slice(start, start + _VECTORS_AT_ONCE)
            nearness[some] *= (
                self._posts.vectors.take(rows[some], axis=0).astype(np.float32) @ query
            )
        best = np.flatnonzero(nearness >= np.partition(nearness, -count)[-count])
        return rows[best[np.lexsort((self._seqs[rows[best]], -nearness[best]))[:count]]]


def _coded(scopes: pa.ChunkedArray) -> tuple[list[str], Ints]:
    names = pc.unique(scopes)
    return names.to_pylist(), pc.index_in(scopes, names).to_numpy()
