"""Conflicts under relations: array tests clear most pairs, and the rules read only the suspects."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Protocol

import numpy as np

from wed_core.arrays import Bools, Ints
from wed_core.conflicts.reading import readings
from wed_core.conflicts.rules import Rule
from wed_core.conflicts.screen import KINDS
from wed_core.conflicts.signs import Signs
from wed_core.relations import classes as c
from wed_core.relations.matching import Matching
from wed_core.scans import count


class Typed(Protocol):
    """The chosen pairs' texts as they were typed."""

    def matching(self, pattern: str) -> Bools:
        """Tell in which pairs a text matches."""

    def texts(self, pairs: Ints) -> Sequence[Sequence[str]]:
        """Return these pairs' texts of side `a`, and of side `b`."""


def look_alike(matching: Matching) -> Bools:
    """Tell where the texts differ in at most two things each, and share at least half as many."""
    a, b = matching.a, matching.b
    differing = np.maximum(count(a.open & a.has(c.THING)), count(b.open & b.has(c.THING)))
    shared = count(a.has(c.WORD) & ~a.open) + count(b.has(c.WORD) & ~b.open)
    return (differing <= 2) & (shared >= 2 * differing) & (shared >= count(a.open) + count(b.open))


def conflicts(
    signs: Signs, typed: Typed, chosen: Bools, rules: Sequence[Rule]
) -> Iterator[tuple[int, int, str]]:
    """Yield the column, the code and the reason of the first conflict of each chosen pair."""
    if not rules:
        return
    suspected = np.array([rule.sign(signs) for rule in rules])[:, chosen]
    for rule, row in zip(rules, suspected, strict=True):
        if rule.pattern:
            row &= typed.matching(rule.pattern)
    if not len(read := np.flatnonzero(suspected.any(axis=0))):
        return
    columns = chosen.nonzero()[0][read]
    pairs = readings(columns, signs.matching, signs.asks, signs.facts, typed.texts(read))
    for column, wanted, pair in zip(
        columns.tolist(), suspected.T[read].tolist(), pairs, strict=True
    ):
        for rule in compress(rules, wanted):
            if reason := rule.read(pair):
                yield column, KINDS.index(rule.kind) + 1, reason
                break
