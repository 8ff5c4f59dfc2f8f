"""One pair of a block as plain lists, for the rules that read it word by word."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from wed_core.arrays import Ints
from wed_core.language import Language
from wed_core.relations import classes as c
from wed_core.relations import kinds as k
from wed_core.relations.asking import Asking
from wed_core.relations.facts import Facts
from wed_core.relations.matching import Matching, Side


class Text(NamedTuple):
    """A text's tokens, with an entry for each in the lists, and what it asks."""

    words: list[str]
    classes: list[int]
    open: list[bool]
    inner: list[bool]
    asked: int
    mentioned: int
    negators: int
    stems: list[str]
    typed: str


class Link(NamedTuple):
    """Two related words, by their places."""

    i: int
    j: int
    bits: int
    anchors: int
    opposed: bool
    in_phrase: bool


@dataclass(frozen=True)
class Reading:
    """Two texts, in an order that does not depend on how they were given."""

    a: Text
    b: Text
    links: list[Link]
    reversals: int
    language: Language

    @cached_property
    def stems(self) -> tuple[list[str], list[str]]:
        """Return the texts without greetings, and with one spelling for words of one meaning."""
        a, b = self.a.stems, self.b.stems.copy()
        for link in self.links:
            if link.bits & k.SAME_MEANING and not link.in_phrase:
                b[link.j] = a[link.i]
        a, b = (
            [
                "not"
                if bits & c.NEGATOR and stem not in self.language.negators
                else stem  # "fail to"
                for stem, bits in zip(stems, text.classes, strict=True)
                if not bits & c.CHATTER and not (stem == "long" and bits == c.WORD)
            ]
            for stems, text in ((a, self.a), (b, self.b))
        )
        return a, b


def readings(
    columns: Ints,
    matching: Matching,
    asks: tuple[Asking, Asking],
    facts: Facts,
    typed: Sequence[Sequence[str]],
) -> Iterator[Reading]:
    """Read some columns of a block, which are given in order. `typed` has their texts, by side."""
    i, j, column = matching.cells
    wanted = np.zeros(matching.alike.shape[2], bool)
    wanted[columns] = True
    at = np.flatnonzero(wanted[column] & ((matching.bits > 0) | matching.in_place))
    at = at[np.argsort(column[at], kind="stable")]
    parts = (i, j, matching.bits, matching.anchors, matching.opposed, matching.in_phrase)
    cells = list(zip(*(part[at].tolist() for part in parts), strict=True))
    ends = column[at].searchsorted(columns, "right").tolist()
    texts = [
        _texts(columns, side, asked, facts, own)
        for side, asked, own in zip((matching.a, matching.b), asks, typed, strict=True)
    ]
    for a, b, start, end, reversals in zip(
        *texts, [0, *ends], ends, matching.reversals[columns].tolist(), strict=False
    ):
        some = cells[start:end]
        if (a.words, a.typed) > (b.words, b.typed):
            a, b, some = b, a, [(cell[1], cell[0], *cell[2:]) for cell in some]
        yield Reading(a, b, list(map(Link._make, sorted(some))), reversals, facts.language)


def _texts(
    columns: Ints, side: Side, asks: Asking, facts: Facts, typed: Sequence[str]
) -> Iterator[Text]:
    real = side.ids[:, columns].T > 0
    ids, classes, is_open, inner = (
        part[:, columns].T[real].tolist()
        for part in (side.ids, side.classes, side.open, side.inner)
    )
    words, stems = (
        list(map(names.__getitem__, ids)) for names in (facts.lexicon.words, facts.stems)
    )
    places = starmap(slice, pairwise([0, *real.sum(axis=1).cumsum().tolist()]))
    bits = (part[columns].tolist() for part in (asks.asked, asks.mentioned, side.negators))
    for at, asked, mentioned, negators, text in zip(places, *bits, typed, strict=True):
        yield Text(
            words[at],
            classes[at],
            is_open[at],
            inner[at],
            asked,
            mentioned,
            negators,
            stems[at],
            text,
        )
