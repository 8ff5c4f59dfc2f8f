"""A post's distinct terms in rising order, with four bytes of marks for each, and their sums.

The marks hold what the tenant's counts said when the post was described. So a pair is judged from
its two rows alone, wherever they meet.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from wed_core.arrays import Bools, Floats, Ints
from wed_spark.engine import words as w
from wed_spark.engine.sorting import starts_of
from wed_spark.engine.vectors import packed, to_column

# Where a term stands and what it is. One in neither subject nor rest is stock.
SUBJECT, REST, PAIR, NAME, TAG, NUMBER, FAULT, TELLING = (1 << bit for bit in range(8))
OWN = SUBJECT | REST
MARK = np.dtype([("flags", "u1"), ("weight", "u1"), ("rarity", "u1"), ("holders", "u1")])
SUMS = (
    "subject", "subject_squares", "rest", "rest_squares", "stock", "pairs", "telling", "rarity",
    "alike", "borrowed", "breadth", "crowd",
)  # fmt: skip
_WEIGHT_STEPS, _HOLDER_STEPS = 64, 8  # to a weight of 1, and to a doubling
# A few posts say little of what is rare, so they count as part of a corpus that is so much larger.
UNSEEN_POSTS = 100
_HEAVIEST_WORD = 1.5  # of the median word's vector


def flags_of(classes: Ints) -> Ints:
    """Return the flags that words have wherever they stand."""
    kinds = {w.NAME: NAME, w.NUMBER: NUMBER, w.FAULT: FAULT, w.TELLING: TELLING}
    return sum(flag * (classes & bit > 0) for bit, flag in kinds.items())  # type: ignore[return-value]


def key_terms(keys: Ints) -> Ints:
    """Return the term by which equal posts find each other."""
    return (keys % w.TERMS).astype(np.uint32)


def weights_of(marks: np.ndarray) -> Floats:
    """Return how much each term counts."""
    return marks["weight"].astype(np.float32) / np.float32(_WEIGHT_STEPS)


def rarities_of(marks: np.ndarray) -> Floats:
    """Return how rare each term is, from near 0 for one in every post up to 1."""
    return marks["rarity"].astype(np.float32) / np.float32(255)


def holders_of(marks: np.ndarray) -> Floats:
    """Return about how many posts had each term."""
    return np.exp2(np.arange(256) / _HOLDER_STEPS)[marks["holders"]]


def at_most(marks: np.ndarray, holders: int) -> Bools:
    """Tell which terms no more than so many posts had."""
    return marks["holders"] <= int(np.log2(holders) * _HOLDER_STEPS)


def has(marks: np.ndarray, flags: int) -> Bools:
    """Tell which terms have any of these flags."""
    return marks["flags"] & flags > 0


@dataclass(frozen=True)
class Bag:
    """The terms of some `posts`. The arrays have an entry a term, by post and then rising."""

    posts: int
    post: Ints
    terms: Ints
    marks: np.ndarray
    stem: Ints  # -1 for a term that is no word
    pull: Floats  # on its post's vector; until it is weighed, how often the post has it

    @classmethod
    def of(cls, posts: int, post: Ints, terms: Ints, flags: Ints, stem: Ints) -> "Bag":
        """Make one entry of a term's occurrences."""
        keys = post.astype(np.int64) << 32 | terms
        order = np.argsort(keys, kind="stable")
        firsts = np.flatnonzero(starts_of(keys[order]))
        marks, at = np.zeros(len(firsts), MARK), order[firsts]
        marks["flags"] = np.bitwise_or.reduceat(flags[order], firsts)
        times = np.add.reduceat(flags[order] & OWN > 0, firsts, dtype=np.float32)
        return cls(posts, post[at], terms[at], marks, stem[at], np.maximum(times, 1))

    @property
    def flags(self) -> Ints:
        """Each term's flags."""
        return self.marks["flags"]

    def weighed(self, holders: Ints, sizes: Ints, norms: Floats) -> "Bag":
        """A term weighs by its rarity in the tenant, and by its vector's length in the language."""
        everyone = sizes[self.post] + UNSEEN_POSTS
        rarity = np.clip(np.log(everyone / holders) / np.log(everyone), 0.02, 1)
        importance = np.where(norms > 0, np.minimum(norms, _HEAVIEST_WORD), 1)
        often = 1 + np.log(np.minimum(self.pull, 8)) / 2
        marks = self.marks.copy()
        marks["weight"] = np.ceil(rarity * np.sqrt(importance) * often * _WEIGHT_STEPS)
        marks["rarity"] = np.rint(255 * rarity)
        marks["holders"] = np.rint(np.log2(holders) * _HOLDER_STEPS)
        pull = np.sqrt(rarity * importance) * often * np.where(has(marks, NUMBER), 0.5, 1)
        return replace(self, marks=marks, pull=pull.astype(np.float32))

    def plus(self, post: Ints, terms: Ints, flags: int) -> "Bag":
        """Add terms that are no words. One that is a word already gains the flags."""
        added = np.zeros(len(post), MARK)
        added["flags"], added["rarity"] = flags, 255
        keys = np.r_[self.post, post].astype(np.int64) << 32 | np.r_[self.terms, terms]
        order = np.argsort(keys, kind="stable")
        firsts = np.flatnonzero(starts_of(keys[order]))
        at, marks = order[firsts], np.concatenate([self.marks, added])
        kept = marks[at]
        kept["flags"] = np.bitwise_or.reduceat(marks["flags"][order], firsts)
        stem, pull = np.r_[self.stem, np.full(len(post), -1)], np.r_[self.pull, np.zeros(len(post))]
        terms = keys[at].astype(np.uint32)
        return Bag(self.posts, keys[at] >> 32, terms, kept, stem[at], pull[at].astype(np.float32))

    def columns(self, traits: dict[str, Floats]) -> tuple[pa.Array, pa.Array, pa.Array]:
        """Return `terms`, `marks` and `sums`."""
        marks, weights = self.marks, weights_of(self.marks)
        subject, rest = has(marks, SUBJECT), marks["flags"] & OWN == REST
        telling = subject & has(marks, TELLING | NUMBER)
        values = {
            "subject": weights * subject,
            "subject_squares": weights**2 * subject,
            "rest": weights * rest,
            "rest_squares": weights**2 * rest,
            "stock": weights * ~has(marks, OWN),
            "pairs": has(marks, PAIR),
            "telling": telling,
            "rarity": rarities_of(marks) * telling,
        }
        sums = {n: np.bincount(self.post, v, self.posts) for n, v in values.items()} | traits
        sizes, every = 4 * np.bincount(self.post, minlength=self.posts), np.ones(self.posts, bool)
        return (
            packed(self.terms, sizes, every),
            packed(marks.view(np.uint32), sizes, every),
            to_column(np.stack([sums[name] for name in SUMS], axis=1).astype("<f4")),
        )
