"""Relations in which several words of one text stand for a word or a phrase of the other."""

import numpy as np

from wed_core.arrays import Bools, Ints
from wed_core.relations import classes as c
from wed_core.relations import kinds as k
from wed_core.relations.facts import Facts
from wed_core.relations.letters import BASE
from wed_core.relations.words import between_rows, settled
from wed_core.scans import cells_of, places_of, quotient_and_rest

_OF_A_PHRASE = k.FORM | k.SYNONYM | k.LISTED | k.LOOSE | k.OPPOSITE
# Where a run of one text's words starts and stops, a word of the other, the column and the bits.
_Runs = tuple[Ints, Ints, Ints, Ints, Ints]


def related_runs(
    a: Ints, b: Ints, spare_a: Bools, spare_b: Bools, facts: Facts
) -> list[tuple[Ints, ...]]:
    """Return lists of cells, as i, j, column and bits: one for each end of a run."""
    found: list[tuple[Ints, ...]] = []
    phrases = _listed_phrases(a, spare_a, facts), _listed_phrases(b, spare_b, facts)
    for ids, other, spare, other_spare, turn in (
        (a, b, spare_a, spare_b, 1),
        (b, a, spare_b, spare_a, -1),
    ):
        for start, stop, at, column, bits in (
            *_compounds(ids, other, spare, other_spare, facts),
            *_phrases(phrases[::turn], other, other_spare, facts),
        ):
            found += [(*(own, at)[::turn], column, bits) for own in (start, stop)]
    return found


def _compounds(ids: Ints, other: Ints, spare: Bools, whole: Bools, facts: Facts) -> list[_Runs]:
    """Find words that the other text has written as one, or as their initials."""
    joined = facts.spelt.take(ids[:-1]) * facts.shift.take(ids[1:]) + facts.singular.take(ids[1:])
    wanted, eligible = facts.singular.take(other), (spare[:-1] | spare[1:]) & (ids[1:] > 0)
    start, at, column = cells_of((joined[:, None] == wanted) & eligible[:, None] & whole)
    runs: list[_Runs] = [(start, start + 1, at, column, np.full(len(at), k.JOINED, np.uint16))]

    # Only a few words can be initials, so these are compared one by one.
    size, classes = facts.size.take(other), facts.classes.take(other)
    short = whole & (size <= 5) & (classes & c.THING > 0)
    at, column = places_of(short & ((classes & (c.UNKNOWN | c.NAME) > 0) | (size < 4)))
    if not len(at):
        return runs
    ids, letters = ids[:, column], facts.spelt.take(other[at, column])
    initial, thing = (
        facts.initial.take(ids) * spare[:, column],
        facts.classes.take(ids) & c.THING > 0,
    )
    packed, singular = initial, wanted[at, column]
    for more in range(1, min(4, len(ids))):
        packed = packed[:-1] * np.uint32(BASE) + initial[more:]
        hits = ((packed == letters) | (packed == singular)) & (initial[:-more] > 0)
        start, which = places_of(hits & thing[:-more] & thing[more:])
        if len(which):
            bits = np.full(len(which), k.JOINED, np.uint16)
            runs += [(start, start + n, at[which], column[which], bits) for n in range(1, more + 1)]
    return runs


def _phrases(
    phrases: tuple[tuple[Ints, ...], ...], other: Ints, other_spare: Bools, facts: Facts
) -> list[_Runs]:
    """Relate phrases such as "turn off" to the other text's words and phrases."""
    start, stop, column, row = phrases[0]
    which, at = places_of(other_spare.T[column])
    word = other[at, column[which]]
    rows = facts.own.take(word), facts.base.take(word)
    bits = between_rows((row[which], row[which]), rows, facts.dictionary)
    runs = _of_phrases(start, stop, column, which, [at], bits)

    other_start, other_stop, other_column, other_row = phrases[1]
    table = np.zeros((2, other.shape[1], len(other)), np.int32)
    table[:, other_column, other_start] = other_row, other_stop
    which, at = places_of(table[0, column] > 0)
    theirs, their_stop = table[:, column[which], at]
    bits = facts.dictionary.related(row[which], theirs)
    return runs + _of_phrases(start, stop, column, which, [at, their_stop], bits)


def _of_phrases(
    start: Ints, stop: Ints, column: Ints, which: Ints, ends: list[Ints], bits: Ints
) -> list[_Runs]:
    """Keep the related ones. `which` phrase, the other text's `ends` and `bits` go together."""
    if not len(kept := (bits > 0).nonzero()[0]):
        return []
    bits = settled(bits[kept]) & _OF_A_PHRASE
    kept, bits = kept[bits > 0], bits[bits > 0]
    which = which[kept]
    return [(start[which], stop[which], end[kept], column[which], bits) for end in ends]


def _listed_phrases(ids: Ints, spare: Bools, facts: Facts) -> tuple[Ints, ...]:
    """Return start, stop, column and row. A particle may stand apart: "turn the alarm off"."""
    classes, stems = facts.classes.take(ids), facts.stem.take(ids)
    loose = classes & c.PARTICLE > 0
    loose[:-1] &= classes[1:] & (c.THING | c.DETERMINER) == 0
    word, firsts, seconds = classes & c.WORD > 0, [], []
    for gap in range(1, min(5, max(len(ids), 2))):
        eligible = (spare[:-gap] | spare[gap:]) & word[:-gap] & (word if gap == 1 else loose)[gap:]
        firsts.append(eligible.ravel().nonzero()[0])
        seconds.append(firsts[-1] + gap * ids.shape[1])
    places = np.concatenate(firsts + seconds).reshape(2, -1)
    row = facts.dictionary.phrases(*stems.take(places))
    (start, stop), (column, _) = quotient_and_rest(places[:, row > 0], ids.shape[1])
    return start, stop, column, row[row > 0]
