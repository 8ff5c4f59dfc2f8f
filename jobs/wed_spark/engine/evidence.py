"""The named features of a pair of posts. A model lists those that it reads, so none ever changes.

`likeness` is cheap, and ranks a query's candidates. `differences` is for the few that are judged.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from wed_core.arrays import Bools, Floats, Ints
from wed_core.byte_vectors import cosines
from wed_spark.engine import terms as t
from wed_spark.engine.terms import has, rarities_of, weights_of
from wed_spark.engine.vectors import VECTORS, search_vectors, some_matrix, to_matrix, unpacked
from wed_spark.engine.words import TERMS

Features = dict[str, Floats]
COLUMNS = ["time", "key", "terms", "marks", "sums", *VECTORS]
DAY = 86_400.0
_TINY = 1e-6
_RARE_TAG = 12  # a word in so few posts is none of the site's platforms or modules
_OUTAGE_DAYS, _RECURS = 3, 5
_USUAL_COSINE = 0.7  # of a candidate's embedding
_USUAL_AGE = 5.0  # the log of the days between two posts that is taken where there is no time


@dataclass(frozen=True)
class Posts:
    """Described posts as arrays."""

    terms: csr_array  # (posts, every hash), whose values are the marks
    sums: Floats  # (posts, `terms.SUMS`)
    subjects: Ints  # (posts, dimensions), as is the next
    rests: Ints | None
    with_rest: Bools  # which of them say more than their subject
    searched: Ints  # what candidates are found by
    embedded: bool  # whether that is a sentence encoder's
    times: Floats  # in seconds; NaN if unknown
    keys: Ints

    @classmethod
    def of(cls, posts: pa.Table) -> "Posts":
        """Unpack the `COLUMNS`."""
        terms, bounds = unpacked(posts["terms"], np.int32)
        marks = unpacked(posts["marks"], np.uint32)[0]
        return cls(
            csr_array((marks, terms, bounds.astype(np.int32)), (len(posts), TERMS)),
            to_matrix(posts["sums"], np.float32).reshape(-1, len(t.SUMS)),
            to_matrix(posts["vector"]),
            some_matrix(posts["body_vector"]),
            np.asarray(posts["body_vector"].is_valid()),
            search_vectors(posts),
            posts["embedding"].null_count < len(posts),
            posts["time"].to_numpy(),
            posts["key"].to_numpy(),
        )

    def __len__(self) -> int:
        return len(self.keys)


@dataclass(frozen=True)
class Pairs:
    """Row `a[n]` of the `left` posts with row `b[n]` of the `right`."""

    left: Posts
    a: Ints
    right: Posts
    b: Ints

    @classmethod
    def of(cls, left: pa.Table, right: pa.Table) -> "Pairs":
        """Pair each row with the same row of the other table."""
        rows = np.arange(len(left))
        return cls(Posts.of(left), rows, Posts.of(right), rows)

    @cached_property
    def _union(self) -> csr_array:
        """Each term of either post, with the left's marks in the low half and the right's above."""
        mine, theirs = self.left.terms[self.a], self.right.terms[self.b]
        mine.data, theirs.data = mine.data.astype(np.uint64), theirs.data.astype(np.uint64)
        theirs.data <<= np.uint64(32)
        return mine + theirs

    def _terms(self, shared: bool) -> tuple[Ints, Ints, np.ndarray, np.ndarray]:
        """Return pair, hash and both marks of the terms that both posts have, or only one."""
        union = self._union
        halves = union.data.view(np.uint32)
        at = np.flatnonzero(((halves[::2] > 0) & (halves[1::2] > 0)) == shared)
        pair = np.repeat(np.arange(len(self.a)), np.diff(at.searchsorted(union.indptr)))
        marks = union.data[at].view(t.MARK)
        return pair, union.indices[at], marks[::2], marks[1::2]

    @cached_property
    def shared(self) -> tuple[Ints, Ints, np.ndarray, np.ndarray]:
        """The terms of both posts."""
        return self._terms(True)

    @cached_property
    def lone(self) -> tuple[Ints, Ints, np.ndarray, np.ndarray]:
        """The terms of one post. The other's marks are zero."""
        return self._terms(False)

    @cached_property
    def _sums(self) -> tuple[Floats, Floats]:
        return self.left.sums.take(self.a, 0).T.copy(), self.right.sums.take(self.b, 0).T.copy()

    def sum(self, name: str) -> tuple[Floats, Floats]:
        """Return one of `terms.SUMS` for both sides."""
        column = t.SUMS.index(name)
        return self._sums[0][column], self._sums[1][column]

    @cached_property
    def with_rests(self) -> Bools:
        """Whether both posts say more than their subject."""
        return self.left.with_rest[self.a] & self.right.with_rest[self.b]

    @cached_property
    def days(self) -> Floats:
        """How much later the left post is; NaN if either has no time."""
        return (self.left.times[self.a] - self.right.times[self.b]) / DAY

    @cached_property
    def likeness(self) -> Features:
        """What the two posts share. A feature that needs what one of them lacks is 0."""
        (pair, _, x, y), count, both = self.shared, len(self.a), self.with_rests
        wx, wy, rarity = weights_of(x), weights_of(y), np.minimum(rarities_of(x), rarities_of(y))
        flags, products = x["flags"] & y["flags"], wx * wy

        def total(values: Floats | Bools) -> np.ndarray:
            return np.bincount(pair, values, count)

        def cosine(chosen: Bools, *names: str) -> Floats:
            a, b = np.sum([self.sum(name) for name in names], axis=0)
            return total(products * chosen) / np.sqrt(a * b + _TINY)

        subjects, own = flags & t.SUBJECT > 0, has(x, t.OWN) & has(y, t.OWN)
        telling = rarity * (subjects & has(x, t.TELLING | t.NUMBER))
        subject, pairs, words = self.sum("subject"), self.sum("pairs"), self.sum("telling")
        rarest, rest_meaning, rest_words, embedded = np.zeros((4, count), np.float32)
        np.maximum.at(rarest, pair, telling)
        if self.left.rests is not None and self.right.rests is not None:
            rests = self.left.rests[self.a[both]], self.right.rests[self.b[both]]
            rest_meaning[both] = cosines(*rests)
            rest_words = cosine(own & ~has(x, t.SUBJECT) & ~has(y, t.SUBJECT), "rest_squares")
        if self.left.embedded and self.right.embedded:
            embedded = (
                cosines(self.left.searched[self.a], self.right.searched[self.b]) - _USUAL_COSINE
            )
        lengths, age = np.log1p(words), np.nan_to_num(np.log1p(np.abs(self.days)) - _USUAL_AGE)
        return {
            "subject_meaning": cosines(
                self.left.subjects.take(self.a, 0), self.right.subjects.take(self.b, 0)
            ),
            "embedded_meaning": embedded,
            "subject_words": cosine(subjects, "subject_squares"),
            "subject_phrases": total(flags & t.PAIR > 0) / np.sqrt(pairs[0] * pairs[1] + 1),
            "all_words": np.sqrt(cosine(own, "subject_squares", "rest_squares")),
            "both_bodies": both,
            "body_meaning": rest_meaning,
            "body_words": rest_words,
            "query_covered": total(wx * has(x, t.SUBJECT)) / (subject[0] + _TINY),
            "match_covered": total(wy * has(y, t.SUBJECT)) / (subject[1] + _TINY),
            "shared_rarity": total(telling),
            "rarest_shared": rarest,
            "shared_names": np.log1p(total(rarity * (own & (flags & t.NAME > 0)))),
            "shared_faults": np.log1p(total(rarity * (flags & t.FAULT > 0))),
            "query_length": lengths[0],
            "match_length": lengths[1],
            "length_gap": np.abs(lengths[0] - lengths[1]),
            "query_rarity": self.sum("rarity")[0] / np.maximum(words[0], 1),
            "match_rarity": self.sum("rarity")[1] / np.maximum(words[1], 1),
            "query_body": np.log1p(self.sum("rest")[0]),
            "match_body": np.log1p(self.sum("rest")[1]),
            "age": age,
            "age_of_a_report": age * both,
        }

    @cached_property
    def differences(self) -> Features:
        """What only one post says. Each is given for the side with less of it, and with more."""
        sides = [self._lacking(side) for side in (0, 1)]
        for side, name in zip(sides, ("query_covered", "match_covered"), strict=True):
            side["covered"] = self.likeness[name]
        ends = {"least": np.minimum, "most": np.maximum}
        features = {
            f"{name}_{end}": pick(sides[0][name], sides[1][name])
            for name in sides[0]
            for end, pick in ends.items()
        }
        _, _, x, y = self.shared
        joined = (has(x, t.PAIR) & has(y, t.OWN) & ~has(x, t.OWN)) | (
            has(y, t.PAIR) & has(x, t.OWN) & ~has(y, t.OWN)
        )
        # Whoever copies a body and changes the title means the change.
        changed = features["untitled_words_most"] > 0
        rests = self.left.with_rest[self.a], self.right.with_rest[self.b]
        has_more = np.logical_or(rests, self.sum("borrowed"))  # than its title
        bare = ~has_more.any(axis=0)
        # An outage comes at once. A task that recurs each week is no crowd.
        crowded = (np.sum(self.sum("crowd"), axis=0) >= 2 - bare) & ~(
            np.abs(self.days) > _OUTAGE_DAYS
        )
        return features | {
            "crowded": crowded,
            "recurring_title": (has_more[0] != has_more[1])
            & (features["alike_least"] >= np.log(_RECURS)),
            "lone_pair": np.maximum(bare * np.minimum(*self.sum("breadth")), crowded),
            "joined_words": np.bincount(self.shared[0], joined, len(self.a)),
            "retitled_copy": changed * np.maximum(self.likeness["body_words"] - 0.7, 0),
        }

    def _lacking(self, side: int) -> Features:
        (pair, _, *sides), count = self.lone, len(self.a)
        marks = sides[side]
        weights, rarity, flags = weights_of(marks), rarities_of(marks), marks["flags"]
        subject, rest = has(marks, t.SUBJECT), flags & t.OWN == t.REST
        telling = subject & has(marks, t.TELLING)

        def total(values: Floats | Bools) -> np.ndarray:
            return np.bincount(pair, values, count)

        def greatest(values: Floats) -> Floats:
            found = np.zeros(count, np.float32)
            np.maximum.at(found, pair, values)
            return found

        def unfiled(chosen: Callable[[np.ndarray], Bools]) -> Floats:
            """Count this subject's words that the other lacks, even if its body has them."""
            counts = np.zeros(count)
            for pairs, _, *both in (self.lone, self.shared):
                mine, theirs = both[side], both[1 - side]
                said = has(mine, t.SUBJECT) & has(mine, t.TELLING | t.NUMBER) & chosen(mine)
                counts += np.bincount(pairs, said & ~has(theirs, t.SUBJECT | t.PAIR), count)
            return counts

        own = {name: self.sum(name)[side] for name in t.SUMS}
        return {
            "lone_rarest": greatest(rarity * telling),
            "lone_heaviest": greatest(weights * telling),
            "lone_weight": total(weights * subject),
            "lone_words": total(telling),
            "lone_names": total(subject & has(marks, t.NAME)),
            "lone_repeated": total(telling & has(marks, t.REST)),
            "lone_numbers": total(subject & has(marks, t.NUMBER)),
            "lone_faults": total(has(marks, t.FAULT)),
            "lone_tags": unfiled(lambda own: has(own, t.TAG) & ~t.at_most(own, _RARE_TAG)),
            "untitled_names": unfiled(lambda own: has(own, t.NAME | t.NUMBER)),
            "untitled_words": unfiled(lambda own: has(own, t.SUBJECT)),
            "mean_rarity": self.sum("rarity")[side] / np.maximum(self.sum("telling")[side], 1),
            "lone_body": np.where(
                self.with_rests, total(weights * rest) / (own["rest"] + _TINY), -1
            ),
            "lone_body_weight": np.log1p(total(weights * rest)),
            "lone_body_words": np.log1p(total(rest & has(marks, t.TELLING))),
            "lone_body_names": np.log1p(total(rest & has(marks, t.NAME))),
            "lone_stock": np.log1p(total(weights * ~has(marks, t.OWN))),
            "length": own["telling"],
            "rarity": own["rarity"],
            "body": np.log1p(own["rest"]),
            "alike": np.log(own["alike"]),
            "borrowed": own["borrowed"],
        }
