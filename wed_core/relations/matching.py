"""How the tokens of each pair in a block answer to one another."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from wed_core.arrays import Bools, Floats, Ints
from wed_core.blocks import Block
from wed_core.relations import classes as c
from wed_core.relations import kinds as k
from wed_core.relations.dictionary import word_key
from wed_core.relations.facts import Facts
from wed_core.relations.runs import related_runs
from wed_core.relations.sieve import may_relate
from wed_core.relations.words import relate
from wed_core.scans import preceding, running, tally, unravelled


@dataclass(frozen=True)
class Side:
    """One text of each pair. Every array is (len, batch)."""

    ids: Ints
    classes: Ints
    open: Bools  # a word, and nothing in the other text means the same
    _masks: dict[int, Bools] = field(default_factory=dict, repr=False)

    def has(self, bits: int) -> Bools:
        """Tell which tokens are of any of these classes. The answer is shared: never change it."""
        if bits not in self._masks:
            self._masks[bits] = (self.classes & np.uint32(bits)).astype(bool)
        return self._masks[bits]

    @cached_property
    def core(self) -> Bools:
        """Find the clauses that share a thing with the other text. The rest are asides."""
        shared = self.has(c.THING) & ~self.open
        clause = running(np.add, self.has(c.STOP).astype(np.int16)) + np.int16(1)
        before = running(np.maximum, clause * shared)
        after = running(np.minimum, (clause + np.int16(len(clause) + 2) * ~shared)[::-1])[::-1]
        return (before == clause) | (after == clause) | ~shared.any(axis=0)

    @cached_property
    def inner(self) -> Bools:
        """Find the open things outside asides."""
        return self.open & self.has(c.THING) & self.core

    @cached_property
    def negators(self) -> Ints:
        """Count the negators outside asides."""
        return tally(self.has(c.NEGATOR) & self.core).astype(np.int16)


@dataclass(frozen=True)
class Matching:
    """Relations are looked for only between words of which a text has more than the other.

    Two such spare words are a cell if they are related, stand in one place, or are both numbers.
    """

    a: Side
    b: Side
    alike: Bools  # (len_a, len_b, batch) the same token, or the same meaning
    cells: tuple[Ints, Ints, Ints]  # i, j and column
    bits: Ints  # how each cell's words relate
    in_phrase: Bools  # whether that relation holds only as part of a phrase
    anchors: Ints  # how many of its neighbours, before and after, agree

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
            counts.append(tally(degree | (opposed & ~preceding(opposed))).astype(np.int64))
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
        cells = chosen.nonzero()[0]
        in_a.put(self._places[0].take(cells), True)
        in_b.put(self._places[1].take(cells), True)
        return in_a, in_b

    @property
    def in_place(self) -> Bools:
        """Tell of each cell whether one word stands just where the other does."""
        return self.anchors == 2


def match(block: Block, facts: Facts) -> Matching:
    """Relate the words of a block, which `facts` has learnt."""
    ids_a, ids_b = block.a.astype(np.intp), block.b.astype(np.intp)  # or each `take` converts them
    class_a, class_b = _classes(ids_a, facts), _classes(ids_b, facts)
    word_a, word_b = (classes & (c.WORD | c.CHATTER) == c.WORD for classes in (class_a, class_b))
    same = (block.a[:, None] == block.b) & (block.a > 0)[:, None]
    amid = same[:-2, :-2] & same[1:-1, 1:-1] & same[2:, 2:]
    spare_a = word_a & _spare(block.a, tally(same, 1), amid.any(axis=1))
    spare_b = word_b & _spare(block.b, tally(same, 0), amid.any(axis=0))
    spare = spare_a[:, None] & spare_b & ~same

    tried = (spare & may_relate(ids_a, ids_b, facts)).ravel().nonzero()[0]
    i, j, column = unravelled(tried, same.shape)
    batch = len(block.rows)
    bits = relate(ids_a.take(i * batch + column), ids_b.take(j * batch + column), facts)
    is_related = (bits > 0).nonzero()[0]
    related, bits = tried.take(is_related), bits.take(is_related)
    runs = zip(*related_runs(ids_a, ids_b, spare_a, spare_b, facts), strict=True)
    i, j, column, run_bits = map(np.concatenate, runs)
    in_runs = (i * len(ids_b) + j) * batch + column

    alike = same
    alike.put(related[bits & k.SAME_MEANING > 0], True)
    alike.put(in_runs[run_bits & k.SAME_MEANING > 0], True)
    a = Side(ids_a, class_a, word_a & ~alike.any(axis=1))
    b = Side(ids_b, class_b, word_b & ~alike.any(axis=0))

    anchors = _anchors(a, b, alike)
    spare &= (anchors == 2) | (a.has(c.NUMBER)[:, None] & b.has(c.NUMBER))
    spare.put(related, True)
    single = spare.ravel().nonzero()[0]
    cells = np.concatenate([single, in_runs])
    all_bits = np.concatenate([np.zeros(len(single), np.uint16), run_bits])
    all_bits[single.searchsorted(related)] = bits
    in_phrase = np.arange(len(cells)) >= len(single)
    return Matching(
        a, b, alike, unravelled(cells, alike.shape), all_bits, in_phrase, anchors.take(cells)
    )


def _anchors(a: Side, b: Side, alike: Bools) -> Ints:
    """Count each two tokens' neighbours, before and after, that agree. So do the texts' ends."""
    blank_a, blank_b = (_framed(~side.has(c.WORD) | side.has(c.CHATTER), True) for side in (a, b))
    small_a, small_b = (_framed(side.has(c.DETERMINER), False) for side in (a, b))
    agree = (blank_a[:, None] & blank_b) | (small_a[:, None] & small_b)
    agree[1:-1, 1:-1] |= alike
    return agree.view(np.int8)[:-2, :-2] + agree.view(np.int8)[2:, 2:]


def _framed(mask: Bools, value: bool) -> Bools:
    edge = np.full((1, mask.shape[1]), value)
    return np.concatenate([edge, mask, edge])


def _classes(ids: Ints, facts: Facts) -> Ints:
    """Return each token's classes where it stands: before "to", some verbs are no things."""
    classes, stems = facts.classes.take(ids), facts.stem.take(ids)
    special = facts.before_to.take(ids[:-1]) * (stems[1:] == word_key("to"))
    np.copyto(classes[:-1], special, where=special > 0)
    no_longer = (stems[:-1] == word_key("no")) & (stems[1:] == word_key("long"))
    classes[1:][no_longer] = c.WORD
    return classes


def _spare(ids: Ints, in_other: Ints, amid_the_same: Bools) -> Bools:
    """Find the tokens that the other text lacks, or has less often and not in this place."""
    spare = tally(ids[:, None] == ids) > in_other
    spare[1:-1] &= ~amid_the_same
    return spare
