"""Conflicts under relations: array tests clear most pairs, and the rules read only the suspects."""

from collections.abc import Collection, Iterator

import numpy as np

from wed_core.arrays import Bools, Ints
from wed_core.conflicts import meaning
from wed_core.conflicts.figures import other_figure
from wed_core.conflicts.reading import readings
from wed_core.conflicts.screen import KINDS
from wed_core.features.order import count
from wed_core.relations import classes as c
from wed_core.relations import kinds as k
from wed_core.relations.asking import Asking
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
    signs = _signs(matching, asks) & chosen & np.array([[kind in kinds] for kind in KINDS])
    columns = np.flatnonzero(signs.any(axis=0))
    pairs = readings(columns, matching, asks, facts)
    for column, suspected, pair in zip(
        columns.tolist(), signs.T[columns].tolist(), pairs, strict=True
    ):
        for code, (rule, wanted) in enumerate(zip(_RULES, suspected, strict=True), 1):
            if wanted and (reason := rule(pair)):
                yield column, code, reason
                break


def _signs(matching: Matching, asks: tuple[Asking, Asking]) -> Bools:
    """Return (kinds, batch). A pair without the sign of a kind has no such conflict."""
    a, b, (i, j, column) = matching.a, matching.b, matching.cells
    in_a, in_b = np.bitwise_or.reduce(a.classes), np.bitwise_or.reduce(b.classes)
    open_a, open_b = (np.bitwise_or.reduce(side.classes * side.open) for side in (a, b))
    named = (a.classes[i, column] | b.classes[j, column]) & meaning.NAMELIKE > 0
    rivals = matching.both_open & (
        (matching.bits & (k.RIVAL | k.NAMES) > 0) | named & matching.in_place
    )
    asked_a, asked_b = (side.asked & (c.WHAT - 1) for side in asks)
    return np.stack(
        [
            in_a & in_b & (open_a | open_b) & c.NUMBER > 0,
            a.negators != b.negators,
            _out_of_order(matching) | ((in_a ^ in_b) & c.BY > 0),
            matching.reversals > 0,
            np.bincount(column[rivals], minlength=len(in_a)) > 0,
            (asked_a > 0) & (asked_b > 0) & (asked_a & asked_b == 0),
        ]
    )


def _out_of_order(matching: Matching) -> Bools:
    """Find a thing or a marker that comes after a thing in one text, and before it in the other."""
    alike, a = matching.alike, matching.a
    place = np.arange(1, alike.shape[1] + 1, dtype=np.int16)[:, None]
    once = alike.sum(axis=1, dtype=np.int16) == 1
    partner: Ints = (alike * place).max(axis=1) * (
        once & a.has(c.THING | c.MARKER | c.SPEAKER | c.OTHERS)
    )
    return count((partner > 0) & (partner < np.maximum.accumulate(partner))) > 0
