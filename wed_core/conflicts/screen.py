"""Find conflicts: array tests clear most pairs, and the rules read only the suspects."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from wed_core.arrays import Bools, Ints
from wed_core.blocks import Block
from wed_core.conflicts.direction import direction_conflict
from wed_core.conflicts.negation import negation_conflict
from wed_core.conflicts.number import number_conflict
from wed_core.conflicts.word_classes import MARKER, NEGATOR, NUMBER, ORIGIN, THING
from wed_core.lexicon import Lexicon
from wed_core.texts import Texts

_RULES = {"number": number_conflict, "negation": negation_conflict, "direction": direction_conflict}
KINDS = tuple(_RULES)  # a conflict's code is its place here, from 1; 0 is none


@dataclass(frozen=True)
class Signs:
    """Cheap evidence on a block. A pair without the sign of a kind has no such conflict."""

    alike: Bools  # (batch,) half of the shorter text's tokens, a thing among them, are shared
    by_kind: Bools  # (kinds, batch)


def signs(block: Block, lexicon: Lexicon) -> Signs:
    """Screen a block."""
    class_a, class_b = lexicon.classes.take(block.a), lexicon.classes.take(block.b)
    form_a, form_b = lexicon.forms.take(block.a), lexicon.forms.take(block.b)
    same = form_a[:, None] == form_b  # (len_a, len_b, batch)
    shared_a, shared_b = same.any(axis=1) & (block.a > 0), same.any(axis=0) & (block.b > 0)
    count = np.maximum(_count(shared_a), _count(shared_b))
    in_both = np.bitwise_or.reduce(class_a) & np.bitwise_or.reduce(class_b)
    shared = np.bitwise_or.reduce(class_a * shared_a)
    alone = np.bitwise_or.reduce(class_a * ~shared_a) | np.bitwise_or.reduce(class_b * ~shared_b)
    alike = (2 * count >= block.length_a) & (shared & THING > 0)

    number = in_both & alone & NUMBER > 0
    negation = _count(class_a & NEGATOR) != _count(class_b & NEGATOR)
    negation |= (lexicon.opposites.take(block.a)[:, None] == form_b).any(axis=(0, 1))
    negation |= (form_a[:, None] == lexicon.opposites.take(block.b)).any(axis=(0, 1))
    direction = _turns_on_a_word(same, class_a) | (shared & ORIGIN > 0)
    return Signs(alike, np.stack([number, negation, direction]))


def _count(values: Ints | Bools) -> Ints:
    return values.sum(axis=0, dtype=np.int16)


def _turns_on_a_word(same: Bools, class_a: Ints) -> Bools:
    """Find a shared word with a thing before it and one after it that have changed sides."""
    place = np.arange(1, same.shape[1] + 1, dtype=np.int16)[:, None]
    fixed = (same.sum(axis=1, dtype=np.int16) == 1) & (class_a & THING > 0)
    partner = (same * place).max(axis=1) * fixed  # (len_a, batch), from 1
    latest_before = np.maximum.accumulate(partner)
    earliest_after = np.minimum.accumulate((partner + ~fixed * place[-1])[::-1])[::-1]
    latest_before *= class_a & (THING | MARKER) > 0
    turns = same & (latest_before[:, None] > place) & (earliest_after[:, None] < place)
    return np.asarray(turns.any(axis=(0, 1)))


def find_conflicts(
    left: Texts, right: Texts, suspects: Bools, words: Sequence[str], kinds: Collection[str]
) -> Ints:
    """Return each pair's conflict code. `suspects` is (kinds, pairs)."""
    codes = np.zeros(len(left), np.int8)
    for code, (kind, rule) in enumerate(_RULES.items(), 1):
        if kind in kinds:
            for row in np.flatnonzero(suspects[code - 1] & (codes == 0)).tolist():
                a, b = sorted((left.words(row, words), right.words(row, words)))  # for symmetry
                if rule(a, b):
                    codes[row] = code
    return codes
