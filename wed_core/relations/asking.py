"""What each text of a block asks for: who, when, why, how much."""

from dataclasses import dataclass

import numpy as np

from wed_core.arrays import Ints
from wed_core.relations import classes as c
from wed_core.relations.facts import Facts
from wed_core.relations.matching import Side
from wed_core.scans import following, preceding

YES_OR_NO = 2 * c.WHAT
_ONLY_ASKING = c.WHY | c.HOW | c.AMOUNT | c.DURATION | c.FREQUENCY | c.MEASURE


@dataclass(frozen=True)
class Asking:
    """Bits of `classes`, a text each."""

    asked: Ints  # by a question word, where it is no conjunction
    mentioned: Ints  # by any question word, or a word such as "price"


def asking(side: Side, facts: Facts) -> Asking:
    """Read the question words."""
    words, after_how = facts.asked.take(side.ids), following(facts.after_how.take(side.ids))
    words = np.where((words == c.HOW) & (after_how > 0), after_how, words)
    words *= ~((words == c.HOW) & following(side.has(c.UNKNOWN)))  # "how meny"
    aside = side.has(c.STOP | c.CHATTER)
    opens = ~preceding(~aside)
    before_verb = following(side.has(c.AUXILIARY))
    # "When I log in, why…" asks why, and "people who are…" asks nothing.
    adverb = (words & (c.WHEN | c.WHERE) > 0) & (before_verb | following(side.has(c.MARKER)))
    pronoun = (words & (c.WHO | c.WHAT) > 0) & ~preceding(side.has(c.THING))
    asked = np.bitwise_or.reduce(words * (adverb | pronoun | (words & _ONLY_ASKING > 0)))
    closed = (opens & side.has(c.AUXILIARY)).any(axis=0)
    mentioned = np.bitwise_or.reduce(words | facts.cues.take(side.ids))
    return Asking(asked | closed * np.uint32(YES_OR_NO), mentioned)
