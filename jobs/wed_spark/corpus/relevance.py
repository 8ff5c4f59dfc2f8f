"""Rank a query's candidates: by their vectors, the rare words that they share, and the model.

The model is the slow part, so it judges only a shortlist. `search` and `wed match` both come here.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from wed_core.arrays import Bools, Floats, Ints
from wed_core.byte_vectors import cosines
from wed_core.conflicts.screen import KINDS
from wed_spark.corpus.posts import Layout, Posts
from wed_spark.errors import WedError
from wed_spark.index.cells import falling_by_row
from wed_spark.index.vectors import units
from wed_spark.model.scorer import Scorer

MAX_TOP = 1_000
CONFLICTS = (None, *KINDS, "body")

# The shares of the vectors' cosine, the words' TF-IDF cosine and the model's score. The model
# reads only titles, and a long text's summed vector says less than its rare words.
_OF_SUMS = np.array([(0.6, 0.2, 0.2), (0.45, 0.45, 0.1)])  # (without and with a body, shares)
_OF_SENTENCES = np.array([(0.8, 0.1, 0.1), (0.7, 0.2, 0.1)])
_GROUPS_JUDGED, _MEMBERS_JUDGED = 16, 3
_PAIRS_AT_ONCE = 1_024

# An entry a pair of a query and a stored post. It travels between Spark's tasks as bytes.
Candidates = NDArray[Any]
CANDIDATE = np.dtype(
    [
        ("seq", "<i8"),
        ("group", "<i8"),
        ("query", "<i4"),
        ("nearness", "<f4"),  # what the index went by
        ("known", "<f4"),  # the relevance, but for the model's part
        ("open", "<f4"),  # the most that the model can add
        ("cosine", "<f4"),  # of the titles
        ("member", "?"),
        ("by_vector", "?"),
        ("by_word", "?"),
        ("itself", "?"),
        ("unrelated", "?"),  # by the rule on bodies
    ]
)


def checked_top(top: Any, name: str) -> int:
    """Refuse a number of matches that makes no sense."""
    if isinstance(top, bool) or not isinstance(top, int | np.integer) or not 1 <= top <= MAX_TOP:
        raise WedError(f"{name} is {top!r}. Ask for a whole number of matches, 1 to {MAX_TOP:,}.")
    return int(top)


def assess(queries: Posts, asking: Ints, stored: Posts, rows: Ints, layout: Layout) -> Candidates:
    """Work out all that needs no model, for pairs in the order of their queries."""
    pairs = np.zeros(len(rows), CANDIDATE)
    pairs["query"] = asking
    if queries.selves is not None and stored.selves is not None:
        pairs["itself"] = queries.selves[asking] == stored.selves[rows]
    words = queries.bags.products(asking, stored.bags, rows)
    for start in range(0, len(rows), _PAIRS_AT_ONCE):
        some = slice(start, start + _PAIRS_AT_ONCE)
        a, b, block = asking[some], rows[some], pairs[some]
        left, right = queries.vectors.take(a, axis=0), stored.vectors.take(b, axis=0)
        products = np.einsum("ij,ij->i", left.astype(np.float32), right.astype(np.float32))
        block["nearness"] = products * (1 / stored.lengths[b])  # to the bit as the index has it
        block["cosine"] = meaning = products / queries.lengths[a] / stored.lengths[b]
        long, other_long = queries.with_body[a], stored.with_body[b]
        if (either := long | other_long).any():
            block["cosine"][either] = cosines(queries.titles[a[either]], stored.titles[b[either]])
        if queries.bodies is not None and stored.bodies is not None:
            both = long & other_long
            a, b = a[both], b[both]
            block["unrelated"][both] = layout.settings.unrelated(
                queries.bodies[a], stored.bodies[b]
            )
            meaning[both] = np.einsum("ij,ij->i", _whole(queries, a), _whole(stored, b))
        shares = (_OF_SENTENCES if layout.sentences else _OF_SUMS)[1 * (long & layout.bodies)]
        block["known"] = shares[:, 0] * meaning + shares[:, 1] * words[some]
        block["open"] = shares[:, 2]
    return pairs


def _whole(posts: Posts, rows: Ints) -> Floats:
    """Between two posts with bodies, the body counts as much as the title."""
    assert posts.bodies is not None
    sums = units(posts.titles[rows]) + units(posts.bodies[rows])
    return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-6)


def merged(pairs: Candidates, nearest: int) -> Candidates:
    """Of the candidates from several shelves, keep those that one shelf of all would give."""
    near = np.flatnonzero(pairs["by_vector"])
    lists = 2 * pairs["query"][near] + pairs["member"][near]
    order = _best_first(lists, pairs["nearness"][near], pairs["seq"][near])
    kept = pairs["by_word"].copy()
    kept[near[order[_places(lists[order]) < nearest]]] = True
    return pairs[kept]


def shortlist(pairs: Candidates, top: int) -> Candidates:
    """Keep the best few members of the best groups, if the model could lift them into the top."""
    pairs = pairs[~pairs["itself"]]
    pairs = pairs[_best_first(pairs["query"], pairs["known"], pairs["seq"])]
    group_place, member_place = _standing(pairs["query"], pairs["group"])
    last = pairs[(group_place == top - 1) & (member_place == 0)]
    bars = np.full(pairs["query"].max(initial=0) + 1, -np.inf)
    bars[last["query"]] = last["known"]
    hopeful = pairs["known"] + pairs["open"] >= bars[pairs["query"]]
    few = (group_place < max(_GROUPS_JUDGED, top + 6)) & (member_place < _MEMBERS_JUDGED)
    return pairs[hopeful & few]


@dataclass(frozen=True)
class Ranking:
    """An entry a match, by query and then best first."""

    rows: Ints  # of the shortlist
    ranks: Ints  # from 1
    relevance: Floats
    score: Floats
    duplicate: Bools
    conflict: Ints  # in `CONFLICTS`


def rank(
    scorer: Scorer, pairs: Candidates, left: pa.Array, right: pa.Array, top: int, threshold: float
) -> Ranking:
    """Judge a shortlist, given each pair's two titles, and keep the best member of `top` groups."""
    stored = np.ascontiguousarray(pairs["cosine"])
    found = scorer.judge(left, right, threshold, scorer.spec.conflicts, cosines=stored)
    score, conflict = np.nan_to_num(found.score), found.conflict.astype(np.int8)
    conflict[pairs["unrelated"] & found.duplicate(threshold)] = CONFLICTS.index("body")
    # Rounded, since the last bits of a sum may differ between a batch of one and of thousands.
    relevance = np.minimum(np.round(pairs["known"] + pairs["open"] * score, 6), 1)
    order = _best_first(pairs["query"], relevance.astype(np.float32), pairs["seq"])
    group_place, member_place = _standing(pairs["query"][order], pairs["group"][order])
    shown = (group_place < top) & (member_place == 0)
    rows = order[shown]
    duplicate = (score[rows] >= threshold) & (conflict[rows] == 0)
    return Ranking(
        rows, group_place[shown] + 1, relevance[rows], score[rows], duplicate, conflict[rows]
    )


def _best_first(lists: Ints, values: Floats, seqs: Ints) -> Ints:
    """Return the order by list, then by falling value. Ties go to the older post."""
    by_age = np.argsort(seqs)
    return by_age[falling_by_row(lists[by_age], values[by_age])]


def _places(rising: Ints) -> Ints:
    """Number the entries from 0 within each run of equal values."""
    at = np.arange(len(rising))
    return at - np.maximum.accumulate(at * (np.diff(rising, prepend=-1) != 0))


def _standing(queries: Ints, groups: Ints) -> tuple[Ints, Ints]:
    """For pairs that are best first, return their group's place for the query, and theirs in it."""
    codes = np.unique(groups, return_inverse=True)[1]
    own = queries.astype(np.int64) << 32 | codes
    order = np.argsort(own, kind="stable")
    within = _places(own[order])
    member_place, best = np.zeros((2, len(own)), np.int64)
    member_place[order], best[order] = within, order[np.arange(len(own)) - within]
    group_place = np.zeros(len(own), np.int64)
    group_place[member_place == 0] = _places(queries[member_place == 0])
    return group_place[best], member_place
