"""Tell the pairs that are not in the model's language, and judge them by their spelling."""

import numpy as np

from wed_core.arrays import Bools, Floats
from wed_core.relations import classes as c
from wed_core.relations.facts import Facts
from wed_core.relations.matching import Matching
from wed_core.scans import count

_STRANGE_SHARE, _LEAST_STRANGE = 0.4, 4
# Of the logit, by the WED score. The gentle one keeps these pairs above those that skip the trees.
_SLOPE_BELOW, _SLOPE_ABOVE = 7.0, 20.0


def is_foreign(matching: Matching, facts: Facts) -> Bools:
    """Weigh the words that the dictionary lacks against the language's own small words.

    Other languages' commonest words count twice, since the dictionary has many as rare nouns.
    """
    ids = np.concatenate([matching.a.ids, matching.b.ids])
    classes = facts.classes.take(ids)
    words = (classes & c.WORD > 0) & (classes & c.NUMBER == 0)
    listed = facts.marks.take(ids) & c.FOREIGN > 0
    unknown = (classes & c.UNKNOWN > 0) | ~facts.lexicon.covered.take(ids)
    own = words & (classes & c.THING == 0) & (facts.size.take(ids) > 2)
    strange = count(words & (unknown | listed)) + count(listed) - count(own)
    return strange >= np.maximum(_STRANGE_SHARE * count(words), _LEAST_STRANGE)


def cautious_logits(wed: Floats, even: float) -> Floats:
    """Return the most that a foreign pair's logit may be. It is 0 at the WED score `even`."""
    return np.where(wed < even, _SLOPE_BELOW, _SLOPE_ABOVE) * (wed - even)
