"""How the tokens of each pair in a block answer to one another."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wed_core.arrays import Bools, Floats, Ints
from wed_core.blocks import Block
from wed_core.relations import classes as c
from wed_core.relations import kinds as k
from wed_core.relations.dictionary import word_key
from wed_core.relations.facts import BASE, Facts
from wed_core.relations.words import between_rows, relate, settled

_OF_A_PHRASE = k.FORM | k.SYNONYM | k.LISTED | k.LOOSE | k.OPPOSITE


@dataclass(frozen=True)
class Side:
    """One text of each pair. Every array is (len, batch)."""

    ids: Ints
    classes: Ints
    open: Bools  # a word, and nothing in the other text means the same

    def has(self, bits: int) -> Bools:
        """Tell which tokens are of any of these classes."""
        return self.classes & np.uint32(bits) > 0

    @cached_property
    def core(self) -> Bools:
        """Find the clauses that share a thing with the other text. The rest are asides."""
        shared = self.has(c.THING) & ~self.open
        clause = np.cumsum(self.has(c.STOP), axis=0, dtype=np.int16) + np.int16(1)
        before = np.maximum.accumulate(clause * shared)
        after = np.minimum.accumulate((clause + np.int16(len(clause) + 2) * ~shared)[::-1])[::-1]
        return (before == clause) | (after == clause) | ~shared.any(axis=0)

    @cached_property
    def inner(self) -> Bools:
        """Find the open things outside asides."""
        return self.open & self.has(c.THING) & self.core

    @cached_property
    def negators(self) -> Ints:
        """Count the negators outside asides."""
        return (self.has(c.NEGATOR) & self.core).sum(axis=0, dtype=np.int16)


@dataclass(frozen=True)
class Matching:
    """Relations are looked for only between words of which a text has more than the other."""

    a: Side
    b: Side
    alike: Bools  # (len_a, len_b, batch) the same token, or the same meaning
    cells: tuple[Ints, Ints, Ints]  # i, j and column of each pair of spare words
    bits: Ints  # and how they relate
    in_phrase: Bools  # whether that relation holds only as part of a phrase

    def of_words(self, of_a: Any, of_b: Any) -> tuple[Any, Any]:
        """Given two arrays of (len, batch), return their entries for each cell's two words."""
        return of_a.take(self._places[0]), of_b.take(self._places[1])

    def of_cells(self, values: Any) -> Any:
        """Given (len_a, len_b, batch), return each cell's entry."""
        return values.take(self._places[2])

    @cached_property
    def _places(self) -> tuple[Ints, Ints, Ints]:
        (i, j, column), (_, len_b, batch) = self.cells, self.alike.shape
        in_b = j * batch + column
        return i * batch + column, in_b, i * (len_b * batch) + in_b

    @cached_property
    def both_open(self) -> Bools:
        """Tell of each cell whether nothing else explains either word."""
        return np.logical_and(*self.of_words(self.a.open, self.b.open))

    @cached_property
    def both_things(self) -> Bools:
        """Tell of each cell whether both words name a thing."""
        return np.logical_and(*self.of_words(self.a.has(c.THING), self.b.has(c.THING)))

    @cached_property
    def anchors(self) -> Ints:
        """Count each cell's neighbours, before and after, that agree. So do the texts' ends."""
        blank_a, blank_b = (
            _framed(~side.has(c.WORD) | side.has(c.CHATTER), True) for side in (self.a, self.b)
        )
        small_a, small_b = (_framed(side.has(c.DETERMINER), False) for side in (self.a, self.b))
        agree = (blank_a[:, None] & blank_b) | (small_a[:, None] & small_b)
        agree[1:-1, 1:-1] |= self.alike
        return self.of_cells(agree.view(np.int8)[:-2, :-2] + agree.view(np.int8)[2:, 2:])

    @cached_property
    def opposed(self) -> Bools:
        """Tell which cells are opposites that nothing else explains. Small words need an anchor."""
        explained = np.logical_or(*self.of_words(*self.marked(self.bits & k.SAME_MEANING > 0)))
        placed = (self.anchors > 0) | (self.both_open & (self.both_things | self.in_phrase))
        return (self.bits & k.OPPOSITE > 0) & placed & ~explained

    @cached_property
    def reversals(self) -> Ints:
        """Count each pair's opposites. A phrase is one, and "less" is one of its own."""
        counts = []
        for side, opposed in zip((self.a, self.b), self.marked(self.opposed), strict=True):
            degree = opposed & side.has(c.DEGREE)
            opposed = opposed & ~degree
            counts.append(
                degree.sum(axis=0) + opposed[0] + (opposed[1:] & ~opposed[:-1]).sum(axis=0)
            )
        return np.minimum(*counts)

    def value(self, values: Floats) -> Floats:
        """Sum `values[id]` over each pair's open words, outside asides."""
        a, b = (values.take(side.ids) * (side.open & side.core) for side in (self.a, self.b))
        return a.sum(axis=0, dtype=np.float64) + b.sum(axis=0, dtype=np.float64)

    def open_words(self, names: Mapping[int, str]) -> list[list[str]]:
        """Name the words that `value` sums."""
        ids = np.concatenate([side.ids * (side.open & side.core) for side in (self.a, self.b)])
        return [[names[id] for id in column if id] for column in ids.T.tolist()]

    def marked(self, chosen: Bools) -> tuple[Bools, Bools]:
        """Mark the two words of some cells."""
        in_a, in_b = np.zeros(self.a.ids.shape, bool), np.zeros(self.b.ids.shape, bool)
        cells = np.flatnonzero(chosen)
        in_a.put(self._places[0].take(cells), True)
        in_b.put(self._places[1].take(cells), True)
        return in_a, in_b

    @property
    def in_place(self) -> Bools:
        """Tell of each cell whether one word stands just where the other does."""
        return self.anchors == 2


def _framed(mask: Bools, value: bool) -> Bools:
    edge = np.full((1, mask.shape[1]), value)
    return np.concatenate([edge, mask, edge])


def match(block: Block, facts: Facts) -> Matching:
    """Relate the words of a block."""
    facts.learn(block.a, block.b)
    class_a, class_b = _classes(block.a, facts), _classes(block.b, facts)
    same = (block.a[:, None] == block.b) & (block.a > 0)[:, None]
    in_b, in_a = same.sum(axis=1, dtype=np.int16), same.sum(axis=0, dtype=np.int16)
    spare_a = _spare(block.a, class_a, in_b, same)
    spare_b = _spare(block.b, class_b, in_a, same.swapaxes(0, 1))

    i, j, column = cells_of(spare_a[:, None] & spare_b & ~same)
    batch = len(block.rows)
    bits = relate(block.a.take(i * batch + column), block.b.take(j * batch + column), facts)
    found: list[tuple[Ints, ...]] = [(i, j, column, bits)]
    phrases = _listed_phrases(block.a, spare_a, facts), _listed_phrases(block.b, spare_b, facts)
    for ids, other, spare, other_spare, turn in (
        (block.a, block.b, spare_a, spare_b, 1),
        (block.b, block.a, spare_b, spare_a, -1),
    ):
        for start, stop, at, column, bits in (
            *_compounds(ids, other, spare, other_spare, facts),
            *_phrases(phrases[::turn], other, other_spare, facts),
        ):
            found += [(*(own, at)[::turn], column, bits) for own in (start, stop)]
    i, j, column, bits = map(np.concatenate, zip(*found, strict=True))

    alike, means_the_same = same, bits & k.SAME_MEANING > 0
    alike[i[means_the_same], j[means_the_same], column[means_the_same]] = True
    a, b = (
        Side(ids, classes, (classes & (c.WORD | c.CHATTER) == c.WORD) & ~answered)
        for ids, classes, answered in (
            (block.a, class_a, alike.any(axis=1)),
            (block.b, class_b, alike.any(axis=0)),
        )
    )
    in_phrase = np.arange(len(bits)) >= len(found[0][0])
    return Matching(a, b, alike, (i, j, column), bits, in_phrase)


def cells_of(mask: Bools) -> tuple[Ints, Ints, Ints]:
    """Return `np.nonzero` of three axes, several times faster."""
    rest, column = _quotient_and_rest(np.flatnonzero(mask), mask.shape[2])
    return *_quotient_and_rest(rest, mask.shape[1]), column


def _places_of(mask: Bools) -> tuple[Ints, Ints]:
    return _quotient_and_rest(np.flatnonzero(mask), mask.shape[1])


def _quotient_and_rest(values: Ints, divisor: int) -> tuple[Ints, Ints]:
    quotient = values // divisor  # which NumPy vectorises, unlike `divmod`
    return quotient, values - quotient * divisor


def _classes(ids: Ints, facts: Facts) -> Ints:
    """Return each token's classes where it stands: before "to", some verbs are no things."""
    classes, stems = facts.classes.take(ids), facts.stem.take(ids)
    special = facts.before_to.take(ids[:-1]) * (stems[1:] == word_key("to"))
    np.copyto(classes[:-1], special, where=special > 0)
    no_longer = (stems[:-1] == word_key("no")) & (stems[1:] == word_key("long"))
    classes[1:][no_longer] = c.WORD
    return classes


def _spare(ids: Ints, classes: Ints, in_other: Ints, same: Bools) -> Bools:
    """Find the words that the other text lacks, or has less often and not in this place."""
    in_own = (ids[:, None] == ids).sum(axis=1, dtype=np.int16)
    spare = (in_own > in_other) & (classes & (c.WORD | c.CHATTER) == c.WORD)
    spare[1:-1] &= ~(same[:-2, :-2] & same[1:-1, 1:-1] & same[2:, 2:]).any(axis=1)
    return spare


# Where a run of one text's words starts and stops, a word of the other, the column and the bits.
_Runs = tuple[Ints, Ints, Ints, Ints, Ints]


def _compounds(ids: Ints, other: Ints, spare: Bools, whole: Bools, facts: Facts) -> list[_Runs]:
    """Find words that the other text has written as one, or as their initials."""
    ids, other = ids.astype(np.intp), other.astype(np.intp)
    joined = facts.spelt.take(ids[:-1]) * facts.shift.take(ids[1:]) + facts.singular.take(ids[1:])
    wanted, eligible = facts.singular.take(other), (spare[:-1] | spare[1:]) & (ids[1:] > 0)
    start, at, column = cells_of((joined[:, None] == wanted) & eligible[:, None] & whole)
    runs: list[_Runs] = [(start, start + 1, at, column, np.full(len(at), k.JOINED, np.uint16))]

    # Only a few words can be initials, so these are compared one by one.
    size, classes = facts.size.take(other), facts.classes.take(other)
    short = whole & (size <= 5) & (classes & c.THING > 0)
    at, column = _places_of(short & ((classes & (c.UNKNOWN | c.NAME) > 0) | (size < 4)))
    ids, letters = ids[:, column], facts.spelt.take(other[at, column])
    initial, thing = (
        facts.initial.take(ids) * spare[:, column],
        facts.classes.take(ids) & c.THING > 0,
    )
    packed = initial
    for more in range(1, min(4, len(ids))):
        packed = packed[:-1] * np.uint32(BASE) + initial[more:]
        hits = ((packed == letters) | (packed == wanted[at, column])) & (initial[:-more] > 0)
        start, which = _places_of(hits & thing[:-more] & thing[more:])
        bits = np.full(len(which), k.JOINED, np.uint16)
        runs += [(start, start + n, at[which], column[which], bits) for n in range(1, more + 1)]
    return runs


def _phrases(
    phrases: tuple[tuple[Ints, ...], ...], other: Ints, other_spare: Bools, facts: Facts
) -> list[_Runs]:
    """Relate phrases such as "turn off" to the other text's words and phrases."""
    start, stop, column, row = phrases[0]
    which, at = _places_of(other_spare.T[column])
    word = other[at, column[which]]
    rows = facts.own.take(word), facts.base.take(word)
    bits = between_rows((row[which], row[which]), rows, facts.dictionary)
    runs = [(start[which], stop[which], at, column[which], settled(bits) & _OF_A_PHRASE)]

    other_start, other_stop, other_column, other_row = phrases[1]
    table = np.zeros((2, other.shape[1], len(other)), np.int32)
    table[:, other_column, other_start] = other_row, other_stop
    which, at = _places_of(table[0, column] > 0)
    theirs, their_stop = table[:, column[which], at]
    bits = settled(facts.dictionary.related(row[which], theirs)) & _OF_A_PHRASE
    runs += [(start[which], stop[which], end, column[which], bits) for end in (at, their_stop)]
    return [tuple(part[run[4] > 0] for part in run) for run in runs]  # type: ignore[misc]


def _listed_phrases(ids: Ints, spare: Bools, facts: Facts) -> tuple[Ints, ...]:
    """Return start, stop, column and row. A particle may stand apart: "turn the alarm off"."""
    classes, stems = facts.classes.take(ids), facts.stem.take(ids)
    loose = classes & c.PARTICLE > 0
    loose[:-1] &= classes[1:] & (c.THING | c.DETERMINER) == 0
    found = []
    for gap in range(1, min(5, max(len(ids), 2))):
        eligible = (spare[:-gap] | spare[gap:]) & (classes[:-gap] & c.WORD > 0)
        eligible &= classes[gap:] & c.WORD > 0 if gap == 1 else loose[gap:]
        at = np.flatnonzero(eligible)
        found.append(np.stack([at, at + gap * ids.shape[1]]))
    places = np.concatenate(found, axis=1)
    row = facts.dictionary.phrases(*stems.take(places))
    (start, stop), (column, _) = _quotient_and_rest(places[:, row > 0], ids.shape[1])
    return start, stop, column, row[row > 0]
