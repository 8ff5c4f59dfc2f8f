"""Matches to groups that do not chain.

Posts are taken in order. Each joins the best earlier kept post that it matches, its *anchor*, or is
kept. A copy joins whatever its original has joined.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from wed_core.arrays import Floats, Ints
from wed_spark.engine.sorting import distinct, starts_of
from wed_spark.engine.ties import Ties

STORED = -(2**62)  # added to a stored post's seq, it gives a place before all of tonight's
MATCHES = ["a", "b", "score", "equal", "days"]  # post `a` is so many days later than `b`
MAX_MATCHES = 10_000_000  # of one run: one task holds them, at about 150 bytes each
ROUNDS = 2  # of judging the `doubts`


@dataclass(frozen=True)
class Grouping:
    """The arrays have an entry for each post in a match, in their order."""

    posts: Ints
    anchor: Ints  # a place in `posts`
    score: Floats
    _matches: tuple[Ints, Ints]

    @classmethod
    def of(cls, matches: pa.Table, ties: Ties | None = None, window: float = np.inf) -> "Grouping":
        """Group by the `MATCHES`, which may come in any order. `window` is in days."""
        a, b, scores, equal, days = (matches[name].to_numpy() for name in MATCHES)
        order, posts = np.lexsort((b, ~equal, -scores.round(5), a)), distinct(a, b)
        a, b = (posts.searchsorted(side[order]).astype(np.int32) for side in (a, b))
        anchor, score, since = np.arange(len(posts)), np.ones(len(posts)), np.zeros(len(posts))
        seq, to, sure, later = _cells(posts % -STORED, anchor, score, since)
        heirs: dict[int, int] = {}  # copies that could not follow their original
        scores, equal, days = scores[order], equal[order], np.nan_to_num(days[order], copy=False)
        columns = _cells(a, b, scores, equal, days)
        for post, other, value, is_copy, apart in zip(*columns, strict=True):
            if to[post] != post or (to[other] != other and not is_copy):
                continue
            head, value, apart = to[other], min(value, sure[other]), apart + later[other]
            if abs(apart) > window:
                if not is_copy or (head := heirs.setdefault(other, post)) == post:
                    continue
                value, apart = 1.0, 0.0
            if ties and seq[post] in ties:
                if not ties.may_join(seq[post], seq[head]):
                    continue
                ties.join(seq[post], seq[head])
            to[post], sure[post], later[post] = head, value, apart
        return cls(posts, anchor, score, (a, b))

    def members(self) -> pa.Table:
        """Return `a`, the anchor `b` and the `score` of each post that has joined another."""
        rows = np.flatnonzero(self.anchor != np.arange(len(self.posts)))
        found = self.posts[rows], self.posts[self.anchor[rows]], self.score[rows]
        return pa.table(found, ["a", "b", "score"])

    def doubts(self) -> pa.Table:
        """Return the pairs `a` and `b` that a crowd may have hidden.

        A kept post that matched only members may never have met their anchor, nor that anchor the
        first of the crowd. If it joins either, its own members need a place too.
        """
        (a, b), anchor, every = self._matches, self.anchor, np.arange(len(self.posts))
        crowded = np.flatnonzero((anchor[a] == a) & (anchor[b] != b))
        crowded = crowded[starts_of(a[crowded])]
        above = every.copy()
        above[a[crowded]] = anchor[b[crowded]]
        root = above
        while (root != (higher := root[root])).any():
            root = higher
        asking = np.flatnonzero(root[anchor] != anchor)
        pairs = distinct(*(asking << 32 | other[anchor[asking]] for other in (root, above)))
        judged = np.append(a.astype(np.int64) << 32 | b, 2**62)  # no search runs off it
        judged.sort()
        pairs = pairs[judged[judged.searchsorted(pairs)] != pairs]
        return pa.table([self.posts[pairs >> 32], self.posts[pairs & 0xFFFFFFFF]], ["a", "b"])


def _cells(*arrays: np.ndarray) -> list[Any]:
    """A loop reads and writes these nearly as fast as lists, at a quarter of the memory."""
    return [array.data for array in arrays]
