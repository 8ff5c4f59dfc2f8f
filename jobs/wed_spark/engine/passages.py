"""Which chunks of a post are its own, and which are stock: forms, footers and changing values.

A passage is a line, or five chunks in a row. It is stock if several posts have it, and more of them
than have the post's rarest words. So a footer is stock beside a question, while a thousand reports
of one outage, which have nothing rarer to say, keep their words.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from wed_core.arrays import Bools, Ints
from wed_spark.engine import words as w
from wed_spark.engine.chunks import Chunks
from wed_spark.engine.cleaning import clean_bodies, clean_titles
from wed_spark.engine.sorting import distinct, places_in, starts_of
from wed_spark.engine.statistics import Tenant, Tenants, rows_by_scope
from wed_spark.engine.words import Chunk

_RUN, _FEWEST_POSTS, _COMMONER = 5, 4, 1.5
_SHORT_TITLE = 14  # chunks, which hold no run that could be stock
_STOCK_SENTENCE, _STOCK_RUN = 4, 9  # the chunks that it takes to be stock in a title
_POSTS_OF_A_PATTERN, _WORDS_OF_A_PATTERN = 6, 3
_NEVER = 2**30
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Passages:
    """Posts as chunks. Text 2n is the title of post n, and text 2n + 1 its body."""

    chunks: Chunks
    scopes: dict[str, Ints]

    @classmethod
    def of(cls, posts: pa.Table, reader: Callable[[str], Chunk]) -> "Passages":
        """Clean and cut the columns `text` and `body`."""
        texts = pa.concat_arrays([clean_titles(posts["text"]), clean_bodies(posts["body"])])
        in_turn = np.arange(len(texts)).reshape(2, -1).T.ravel()
        return cls(Chunks.of(texts.take(in_turn), reader), rows_by_scope(posts["scope"]))

    @cached_property
    def post(self) -> Ints:
        """The post of each chunk."""
        return self.chunks.text >> 1

    @cached_property
    def in_title(self) -> Bools:
        """Which chunks are in a title."""
        return self.chunks.text & 1 == 0

    def tally(self) -> dict[str, Tenant]:
        """Count the posts of each tenant that have each word and passage."""
        chunks, (runs, at) = self.chunks, self._runs
        said = ~chunks.has(w.VALUE)[chunks.words.chunk]
        where = chunks.words.chunk[said], np.flatnonzero(chunks.opens), at
        terms = np.concatenate([chunks.words.terms[said], self.line_terms, runs])
        held = distinct(self.post[np.concatenate(where)] << 32 | terms)
        keys, counts = np.unique(
            self._tenant[held >> 32] << 32 | held & 0xFFFFFFFF, return_counts=True
        )
        cuts = keys.searchsorted(np.arange(1, len(self.scopes)) << 32)
        parts = np.split(keys.astype(np.uint32), cuts), np.split(counts.astype(np.int32), cuts)
        return {
            scope: Tenant(len(rows), terms, counts)
            for (scope, rows), terms, counts in zip(self.scopes.items(), *parts, strict=False)
        }

    def posts_with(self, tenants: Tenants, posts: Ints, terms: Ints) -> Ints:
        """Return how many posts have each term, within the tenant of the post that has it."""
        keys, which = np.unique(self._tenant[posts] << 32 | terms, return_inverse=True)
        parts = np.split(keys, keys.searchsorted(np.arange(1, len(self.scopes)) << 32))
        counts = [
            tenants.get(scope, Tenant()).posts_with(part.astype(np.uint32))
            for scope, part in zip(self.scopes, parts, strict=False)
        ]
        return np.concatenate([np.zeros(0, np.int32), *counts])[which]

    def line_counts(self, tenants: Tenants) -> Ints:
        """Return, for each chunk, how many posts have its line, whatever their digits."""
        return self.posts_with(tenants, self.post[self.chunks.opens], self.line_terms)[
            self.chunks.line
        ]

    def changing(self, tenants: Tenants, lines: Ints) -> Bools:
        """Find the values that tell two posts neither apart nor alike: times, ids, addresses."""
        chunks, words = self.chunks, self.chunks.words
        perhaps = chunks.has(w.PERHAPS_VALUE)
        inside = np.flatnonzero(perhaps[words.chunk])
        holders, at = np.full(len(chunks), _NEVER), words.chunk[inside]
        np.minimum.at(holders, at, self.posts_with(tenants, self.post[at], words.terms[inside]))
        of_a_pattern = (lines >= _POSTS_OF_A_PATTERN) & (holders <= lines // _POSTS_OF_A_PATTERN)
        telling = np.bincount(chunks.line, chunks.has(w.TELLING) & ~perhaps)[chunks.line]
        of_a_pattern &= (telling >= _WORDS_OF_A_PATTERN) & ~chunks.has(w.REFERENCE)
        cued = chunks.after(w.BEFORE_VALUE) & chunks.has(w.NUMBER) & (perhaps | ~self.in_title)
        linking = chunks.after(w.BEFORE_VALUE) & ~chunks.has(w.CONTENT)  # "my account is 48213"
        cued |= perhaps & np.roll(linking, 1) & ~chunks.opens & ~chunks.has(w.REFERENCE)
        found = chunks.has(w.VALUE) | cued | (perhaps & of_a_pattern)
        return found & ~chunks.after(w.BEFORE_CODE) & ~chunks.has(w.FAULT)

    def stock(self, tenants: Tenants, lines: Ints, changing: Bools) -> Bools:
        """Find the chunks that are not a post's own."""
        chunks, (runs, at) = self.chunks, self._runs
        counts, of_runs = lines.astype(np.int64), self.posts_with(tenants, self.post[at], runs)
        for shift in range(_RUN):
            counts[at + shift] = np.maximum(counts[at + shift], of_runs)
        counts[chunks.trimming] += _NEVER
        # A post's level is the count of its second rarest telling chunk.
        telling = np.flatnonzero(chunks.has(w.TELLING) & ~changing)
        rising = np.sort(self.post[telling] << 32 | counts[telling])
        second = rising[places_in(rising >> 32) == 1]
        level = np.full(chunks.texts // 2, 2 * _NEVER)
        level[second >> 32] = second & 0xFFFFFFFF
        stock = (counts >= _FEWEST_POSTS) & (counts > _COMMONER * level[self.post])
        return stock & (~self.in_title | self._may_leave_a_title(stock))

    def _may_leave_a_title(self, stock: Bools) -> Bools:
        """Whole sentences may, and a long ending. The frame of "Add icon: X" stays, to be read."""
        text, opens = self.chunks.text, self.chunks.opens
        first = np.flatnonzero(starts_of(2 * text + stock))
        size = np.diff(first, append=len(text))
        leads, ends = starts_of(text)[first], np.append(starts_of(text), True)[first + size]
        whole = opens[first] & np.append(opens, True)[first + size]
        leaves = np.where(
            size >= _STOCK_RUN, whole | ends, whole & ~leads & (size >= _STOCK_SENTENCE)
        )
        return np.repeat((leaves & ~(leads & ends)), size) | self.chunks.trimming

    @cached_property
    def _tenant(self) -> Ints:
        codes = np.zeros(self.chunks.texts // 2, np.int64)
        for code, rows in enumerate(self.scopes.values()):
            codes[rows] = code
        return codes

    @cached_property
    def line_terms(self) -> Ints:
        """The term of each line."""
        line = self.chunks.line
        placed = _mixed(self.chunks.shapes + (places_in(line).astype(np.uint64) << np.uint64(32)))
        return _term(np.add.reduceat(placed, np.flatnonzero(self.chunks.opens)))

    @cached_property
    def _runs(self) -> tuple[Ints, Ints]:
        """The term of each run within a line, and its first chunk."""
        chunks = self.chunks
        long = ~self.in_title | (np.bincount(chunks.text)[chunks.text] > _SHORT_TITLE)
        at = np.flatnonzero((places_in(chunks.line) >= _RUN - 1) & long) - (_RUN - 1)
        hashes: Ints = np.zeros(len(at), np.uint64)
        for shift in range(_RUN):
            hashes = _mixed(hashes + chunks.shapes[at + shift])
        return _term(hashes), at


def _mixed(values: Ints) -> Ints:
    values = values * _MIXER
    return values ^ values >> np.uint64(29)


def _term(hashes: Ints) -> Ints:
    return (hashes * _MIXER >> np.uint64(33)).astype(np.uint32)
