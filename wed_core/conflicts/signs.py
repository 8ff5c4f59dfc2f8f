"""Array tests, one for each rule. A pair without a rule's sign does not have its conflict."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wed_core.arrays import Bools, Floats, Ints
from wed_core.conflicts.meaning import CLOSE_QUESTIONS
from wed_core.features.order import partners, pivots
from wed_core.relations import classes as c
from wed_core.relations import kinds as k
from wed_core.relations.asking import Asking
from wed_core.relations.dictionary import word_key
from wed_core.relations.facts import Facts
from wed_core.relations.matching import Matching, Side
from wed_core.scans import count, following, preceding, running


@dataclass(frozen=True)
class Signs:
    """A block's pairs. Each public method returns an entry a pair."""

    matching: Matching
    asks: tuple[Asking, Asking]
    facts: Facts

    def always(self) -> Bools:
        """For a rule whose sign is in the typed text."""
        return np.ones(self.matching.a.ids.shape[1], bool)

    def numbers(self) -> Bools:
        """Both texts have a number, and one of them is not shared."""
        (in_a, in_b), (a, b) = self._classes, self._sides
        unshared = (a.open & a.has(c.NUMBER)).any(axis=0) | (b.open & b.has(c.NUMBER)).any(axis=0)
        return (in_a & in_b & c.NUMBER > 0) & unshared

    def decimals(self) -> Bools:
        """Two numbers with the same start are spelt differently."""
        cells = np.flatnonzero(self._both(c.NUMBER) & ~self.matching.in_phrase)
        x, y = (ids.take(cells) for ids in self._ids)
        size, initial = self.facts.size, self.facts.initial
        longer = (size[x] != size[y]) & (np.minimum(size[x], size[y]) > 2)
        return self._of_cells(cells[longer & (initial[x] == initial[y])])

    def denial(self) -> Bools:
        """One text has more negators, and the other no thing of its own."""
        (a, b), (inner_a, inner_b) = self._sides, self._inner
        plain = np.where(a.negators < b.negators, inner_a, inner_b) == 0
        return (a.negators != b.negators) & plain & (self.matching.reversals == 0)

    def two_denials(self) -> Bools:
        """Both texts have a negator, and say nearly the same."""
        in_a, in_b = self._classes
        return (in_a & in_b & c.NEGATOR > 0) & (np.add(*self._inner) <= 3)

    def roles(self) -> Bools:
        """Things changed places, or "by" is in one text while every thing is in both."""
        (in_a, in_b), inner = self._classes, np.add(*self._inner)
        passive = ((in_a ^ in_b) & c.BY > 0) & (inner == 0)
        moved = _swapped(self.matching, self.facts) | passive
        return moved & (inner <= 2) & (self.matching.reversals == 0)

    def opposites(self) -> Bools:
        """There are opposites, and no negator cancels them."""
        a, b = self._sides
        return (self.matching.reversals > 0) & ((a.negators - b.negators) % 2 == 0)

    def rivals(self) -> Bools:
        """Two open words could each be the subject of its text."""
        return _rivals(self.matching, np.add(*self._inner))

    def near_names(self) -> Bools:
        """Two words are spelt nearly alike, and not as two forms of a common word."""
        bits = self.matching.bits
        cells = np.flatnonzero((bits & (k.SLIP | k.NEAR | k.FORM) > 0) & ~self.matching.in_phrase)
        x, y = (ids.take(cells) for ids in self._ids)
        classes, marks = self.facts.classes, self.facts.marks
        names = (classes[x] & (c.NAME | c.UNKNOWN) > 0) & (classes[y] & (c.NAME | c.UNKNOWN) > 0)
        given = marks[x] & marks[y] & c.GIVEN_NAME > 0
        things = classes[x] & classes[y] & c.THING > 0
        bits, anchored = bits[cells], self.matching.anchors[cells] > 0
        long = np.minimum(self.facts.size[x], self.facts.size[y]) > 2
        edited = (bits & k.SLIP > 0) | (long & (anchored | (bits & k.FORM > 0)))
        return self._of_cells(cells[things & (given | (edited & (names | (bits & k.FORM == 0))))])

    def greetings(self) -> Bools:
        """A greeting stands inside a clause, or other chatter before "mean"."""
        found = [
            (
                (marks & c.GREETING > 0)
                & (preceding(~side.has(c.STOP | c.CHATTER)) | following(side.has(c.MARKER)))
            )
            | (side.has(c.CHATTER) & following(marks & c.QUOTED > 0))
            for side, marks in zip(self._sides, self._marks, strict=True)
        ]
        return np.logical_or(*(some.any(axis=0) for some in found))

    def questions(self) -> Bools:
        """Each text asks for something that the other does not mention."""
        asked_a, asked_b = (side.asked & (c.WHAT - 1) for side in self.asks)
        answered = (asked_a & self.asks[1].mentioned) | (asked_b & self.asks[0].mentioned)
        close = ((asked_a | asked_b)[:, None] == CLOSE_QUESTIONS).any(axis=1)
        return (asked_a > 0) & (asked_b > 0) & (answered == 0) & ~close

    def later_clause(self) -> Bools:
        """Only one text has things of its own, and one is in a clause after a shared thing."""
        new, later = [], []
        for side, marks in zip(self._sides, self._marks, strict=True):
            things = side.has(c.THING)
            own = things & side.open & (marks & c.IDLE == 0)
            starts = side.has(c.STOP) | (marks & c.JOINT > 0)
            verb = following(side.has(c.DETERMINER | c.SPEAKER | c.QUANTIFIER | c.PARTICLE))
            opens = side.has(c.AUXILIARY | c.QUESTION | c.SPEAKER | c.CHATTER) | (own & verb)
            announced = (marks & c.ADDING > 0).any(axis=0)
            starts &= following(opens | starts) | announced
            after = running(np.logical_or, starts & running(np.logical_or, things & ~side.open))
            new.append(own.any(axis=0))
            later.append((own & after).any(axis=0))
        return np.asarray((later[0] & ~new[1]) | (later[1] & ~new[0]))

    def state(self) -> Bools:
        """One text asks how, and the other has "how good is" or "is my"."""
        found = []
        for side, marks, other in zip(self._sides, self._marks, self.asks[::-1], strict=True):
            degree = preceding(preceding(side.has(c.QUESTION)) & side.has(c.THING))
            owned = following(side.has(c.DETERMINER) & side.has(c.SPEAKER | c.OTHERS))
            states = ((side.has(c.AUXILIARY) & degree) | ((marks & c.COPULA > 0) & owned)).any(
                axis=0
            )
            found.append(states & (other.asked & c.HOW > 0))
        return np.logical_or(*found)

    @property
    def _sides(self) -> tuple[Side, Side]:
        return self.matching.a, self.matching.b

    @cached_property
    def _classes(self) -> list[Ints]:
        return [np.bitwise_or.reduce(side.classes) for side in self._sides]

    @cached_property
    def _inner(self) -> list[Floats]:
        return [count(side.inner) for side in self._sides]

    @cached_property
    def _marks(self) -> list[Ints]:
        return [self.facts.marks.take(side.ids) for side in self._sides]

    @cached_property
    def _ids(self) -> tuple[Ints, Ints]:
        return self.matching.of_words(self.matching.a.ids, self.matching.b.ids)

    def _both(self, bits: int) -> Bools:
        return np.logical_and(*self.matching.of_words(*(side.has(bits) for side in self._sides)))

    def _of_cells(self, cells: Ints) -> Bools:
        batch = self.matching.a.ids.shape[1]
        return np.bincount(self.matching.cells[2].take(cells), minlength=batch) > 0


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
    back = ((partner > 0) & (partner < running(np.maximum, partner))).any(axis=0)
    return turning.any(axis=0) | across.any(axis=0) | (back & (origin | owner))
