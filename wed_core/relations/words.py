"""The relation of each of many pairs of tokens."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np

from wed_core.arrays import Bools, Ints
from wed_core.relations import classes as c
from wed_core.relations import kinds as k
from wed_core.relations.dictionary import Dictionary, phrase_key
from wed_core.relations.facts import Facts
from wed_core.relations.spelling import misspells, one_edit_apart, same_name

_NO_WORD = c.NAME | c.UNKNOWN | c.CODE


def relate(x: Ints, y: Ints, facts: Facts) -> Ints:
    """Return the bits of `kinds` for each two different tokens."""
    x, y = x.astype(np.intp), y.astype(np.intp)  # or each `take` would convert them
    class_x, class_y = facts.classes.take(x), facts.classes.take(y)
    stem_x, stem_y = facts.stem.take(x), facts.stem.take(y)
    rows_x, rows_y = ((facts.own.take(ids), facts.base.take(ids)) for ids in (x, y))
    bits = between_rows(rows_x, rows_y, facts.dictionary)
    bits |= _bit(k.FORM, stem_x == stem_y)
    by_prefix = (facts.counterpart.take(x) == stem_y) | (facts.counterpart.take(y) == stem_x)
    bits |= _bit(k.OPPOSITE, by_prefix & (bits & (k.SYNONYM | k.LISTED) == 0))
    root = facts.root.take(x)
    bits |= _bit(k.CONTRARY, (root == facts.root.take(y)) & (root > 0) & (stem_x != stem_y))
    things = class_x & class_y & c.THING > 0
    bits |= _bit(k.SIBLING, things & _share_a_parent(rows_x[1], rows_y[1], facts.dictionary))
    bits |= _bit(k.NAMES, (class_x & _NO_WORD > 0) & (class_y & _NO_WORD > 0))
    at = np.flatnonzero(_spelt_alike(x, y, class_x | class_y, facts))
    spelt = (part[at].tolist() for part in (x, y, class_x, class_y))
    bits[at] |= np.fromiter(map(_spelling, repeat(facts.lexicon.words), *spelt), np.uint16)
    if len(facts.opposites):  # the model's own outrank the dictionary
        keys = phrase_key(np.minimum(stem_x, stem_y), np.maximum(stem_x, stem_y))
        bits[np.isin(keys, facts.opposites)] = k.OPPOSITE
    return settled(bits)


def between_rows(x: tuple[Ints, Ints], y: tuple[Ints, Ints], dictionary: Dictionary) -> Ints:
    """Look two words up, each as it stands and as its base form."""
    bits = dictionary.related(x[1], y[1])
    inflected_x, inflected_y = x[0] != x[1], y[0] != y[1]
    for i, j, wanted in (
        (0, 1, inflected_x),
        (1, 0, inflected_y),
        (0, 0, inflected_x & inflected_y),
    ):
        at = np.flatnonzero(wanted)
        bits[at] |= dictionary.related(x[i][at], y[j][at])
    same = (x[0] == y[1]) | (x[1] == y[0]) | (x[1] == y[1])
    return bits | _bit(k.FORM, same & (x[1] > 0))


def settled(bits: Ints) -> Ints:
    """Where words are both alike and apart, the help desk's lists decide; else they are apart."""
    apart = (bits & (k.OPPOSITE | k.RIVAL) > 0) & (bits & (k.FORM | k.LISTED) == 0)
    bits = bits & ~_bit(k.SAME_MEANING, apart)
    return bits & ~_bit(k.OPPOSITE | k.RIVAL | k.NAMES, bits & k.SAME_MEANING > 0)


def _bit(bit: int, where: Bools) -> Ints:
    return where * np.uint16(bit)


def _share_a_parent(x: Ints, y: Ints, dictionary: Dictionary) -> Bools:
    of_x, of_y = dictionary.parents.take(x, axis=1), dictionary.parents.take(y, axis=1)
    return ((of_x[:, None] == of_y).any(axis=1) & (of_x > 0)).any(axis=0)


def _spelt_alike(x: Ints, y: Ints, classes: Ints, facts: Facts) -> Bools:
    """Clear the pairs whose letters differ too much for a slip."""
    letters_x, letters_y = facts.letters.take(x), facts.letters.take(y)
    one = np.uint32(1)
    differing = letters_x ^ letters_y
    for _ in range(2):
        differing &= differing - one
    sizes = facts.size.take(x).astype(np.int32) - facts.size.take(y).astype(np.int32)
    close = (differing == 0) & (np.abs(sizes) < 2)
    shortened = (differing & (differing - one) == 0) & (
        facts.initial.take(x) == facts.initial.take(y)
    )
    unknown = classes & c.UNKNOWN > 0
    return (
        (letters_x > 0)
        & (letters_y > 0)
        & np.where(unknown, close | shortened, close & (classes & c.THING > 0))
    )


def _spelling(words: Sequence[str], x: int, y: int, class_x: int, class_y: int) -> int:
    if class_y & c.UNKNOWN and not class_x & c.UNKNOWN:
        x, y, class_x, class_y = y, x, class_y, class_x
    typed, word = words[x], words[y]
    if class_y & c.UNKNOWN:
        return k.SLIP * (not class_x & class_y & c.CODE and same_name(typed, word))
    if class_x & c.UNKNOWN and misspells(typed, word):
        return k.SLIP
    return k.NEAR * one_edit_apart(typed, word)
