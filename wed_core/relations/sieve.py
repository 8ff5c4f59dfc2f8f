"""Rule out most pairs of tokens before `words.relate` looks them up. About one in forty relates.

Whatever relation is added there needs its sign here.
"""

import numpy as np

from wed_core.arrays import Bools, Ints
from wed_core.relations import classes as c
from wed_core.relations.facts import Facts


def may_relate(a: Ints, b: Ints, facts: Facts) -> Bools:
    """Given (len_a, batch) and (len_b, batch) ids, return (len_a, len_b, batch)."""
    found = (facts.traits.take(a)[:, None] & facts.traits.take(b)).astype(bool)
    # One edit leaves a word's first letter or its last, and a longer slip leaves its first.
    size_a, size_b, first_a, first_b, last_a, last_b = (
        column.take(ids).astype(np.uint8)
        for column in (facts.size, facts.initial, facts.final)
        for ids in (a, b)
    )
    unknown_a, unknown_b = (facts.classes.take(ids) & c.UNKNOWN > 0 for ids in (a, b))
    close = (size_a + np.uint8(1))[:, None] - size_b < 3
    found |= close & (last_a[:, None] == last_b)
    close |= unknown_a[:, None] | unknown_b
    found |= close & (first_a[:, None] == first_b)
    return found
