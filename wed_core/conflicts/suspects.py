"""Conflicts under relations: array tests clear most pairs, and the rules read only the suspects."""

from collections.abc import Collection, Iterator

import numpy as np

from wed_core.arrays import Bools, Floats, Ints
from wed_core.conflicts import meaning
from wed_core.conflicts.figures import other_figure
from wed_core.conflicts.reading import readings
from wed_core.conflicts.screen import KINDS
from wed_core.features.order import count, partners, pivots
from wed_core.relations import classes as c
from wed_core.relations import kinds as k
from wed_core.relations.asking import Asking
from wed_core.relations.dictionary import word_key
from wed_core.relations.facts import Facts
from wed_core.relations.matching import Matching

_RULES = (
    other_figure, meaning.denial, meaning.other_roles, meaning.opposites, meaning.other_subject,
    meaning.other_question,
)  # fmt: skip


def look_alike(matching: Matching) -> Bools:
    """Tell where the texts differ in at most two things each, and share at least half as many."""
    a, b = matching.a, matching.b
    differing = np.maximum(count(a.open & a.has(c.THING)), count(b.open & b.has(c.THING)))
    shared = count(a.has(c.WORD) & ~a.open) + count(b.has(c.WORD) & ~b.open)
    return (differing <= 2) & (shared >= 2 * differing) & (shared >= count(a.open) + count(b.open))


def conflicts(
    matching: Matching,
    asks: tuple[Asking, Asking],
    facts: Facts,
    chosen: Bools,
    kinds: Collection[str],
) -> Iterator[tuple[int, int, str]]:
    """Yield the column, the code and the reason of the first conflict of each chosen pair."""
    if not chosen.any():
        return
    signs = _signs(matching, asks, facts) & chosen & np.array([[kind in kinds] for kind in KINDS])
    columns = np.flatnonzero(signs.any(axis=0))
    pairs = readings(columns, matching, asks, facts)
    for column, suspected, pair in zip(
        columns.tolist(), signs.T[columns].tolist(), pairs, strict=True
    ):
        for code, (rule, wanted) in enumerate(zip(_RULES, suspected, strict=True), 1):
            if wanted and (reason := rule(pair)):
                yield column, code, reason
                break


def _signs(matching: Matching, asks: tuple[Asking, Asking], facts: Facts) -> Bools:
    """Return (kinds, batch). A pair without the sign of a kind has no such conflict."""
    a, b, reversed_ = matching.a, matching.b, matching.reversals > 0
    in_a, in_b = np.bitwise_or.reduce(a.classes), np.bitwise_or.reduce(b.classes)
    open_a, open_b = (np.bitwise_or.reduce(side.classes * side.open) for side in (a, b))
    inner_a, inner_b = count(a.inner), count(b.inner)
    asked_a, asked_b = (side.asked & (c.WHAT - 1) for side in asks)
    answered = (asked_a & asks[1].mentioned) | (asked_b & asks[0].mentioned)
    return np.stack(
        [
            in_a & in_b & (open_a | open_b) & c.NUMBER > 0,
            (a.negators != b.negators)
            & (np.where(a.negators < b.negators, inner_a, inner_b) == 0)
            & ~reversed_,
            (_swapped(matching, facts) | _passive(matching, in_a ^ in_b))
            & (inner_a + inner_b <= 2)
            & ~reversed_,
            reversed_ & ((a.negators - b.negators) % 2 == 0),
            _rivals(matching, inner_a + inner_b),
            (asked_a > 0) & (asked_b > 0) & (answered == 0),
        ]
    )


def _passive(matching: Matching, in_one: Ints) -> Bools:
    """Find "by" in one text, where every thing is in both."""
    a, b = matching.a, matching.b
    return (in_one & c.BY > 0) & ~(a.inner.any(axis=0) | b.inner.any(axis=0))


def _rivals(matching: Matching, open_things: Floats) -> Bools:
    """Find two open words that could each be the subject of its text."""
    a, b, column = matching.a, matching.b, matching.cells[2]
    one, other = matching.of_words(a.classes, b.classes)
    open_things, listed = open_things.take(column), matching.bits & (k.RIVAL | k.NAMES) > 0
    few = open_things <= 2
    placed = matching.in_place | (few & np.logical_and(*matching.of_words(a.inner, b.inner)))
    placed |= (matching.anchors > 0) & (one & other & c.CODE > 0) & (open_things <= 4)
    lone = few & matching.in_place & ((one | other) & (c.NAME | c.CODE) > 0)
    found = matching.both_open & ((listed & placed) | lone)
    return np.bincount(column[found], minlength=a.ids.shape[1]) > 0


def _swapped(matching: Matching, facts: Facts) -> Bools:
    """Find two things that changed sides around a word, or changed their "from" or their owner."""
    a, b, alike = matching.a, matching.b, matching.alike
    partner, people = partners(alike), c.SPEAKER | c.OTHERS
    of_things, partner = (partner * a.has(c.THING | people | also) for also in (0, c.MARKER))
    across = (of_things[:-2] == of_things[2:] + 2) & (of_things[2:] > 0)
    turning = pivots(of_things, alike) & a.has(c.THING | c.MARKER)
    stems = facts.stem.take(a.ids)
    origin = ((stems == word_key("from")) | (stems == word_key("before"))).any(axis=0)
    owner = (a.open & a.has(people)).any(axis=0) & (b.open & b.has(people)).any(axis=0)
    back = ((partner > 0) & (partner < np.maximum.accumulate(partner))).any(axis=0)
    return turning.any(axis=0) | across.any(axis=0) | (back & (origin | owner))
