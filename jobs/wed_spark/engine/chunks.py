"""Many texts as arrays of chunks and words. Only the distinct chunks reach Python."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wed_core.arrays import Bools, Ints
from wed_core.texts import Texts
from wed_spark.engine.cleaning import BREAK, TRIMMINGS
from wed_spark.engine.sorting import starts_of
from wed_spark.engine.words import Chunk, term_of

PLAIN, SQUASHED = 0, 1  # their places in a `Chunk`


class Words(NamedTuple):
    """The arrays have an entry a word, in the order of the chunks."""

    stems: list[str]
    ids: Ints  # in `stems`
    chunk: Ints
    terms: Ints
    classes: Ints


@dataclass(frozen=True)
class Chunks:
    """The chunks of many texts in a row. The arrays have an entry a chunk."""

    texts: int
    typed: pa.Array  # the distinct chunks, as `read` has them
    read: list[Chunk]
    ids: Ints
    text: Ints
    line: Ints  # from 0, over all the texts
    trimming: Bools  # in a signature or a quoted mail

    @classmethod
    def of(cls, texts: pa.Array, reader: Callable[[str], Chunk]) -> "Chunks":
        """Cut cleaned texts."""
        lists = pc.utf8_split_whitespace(texts)
        coded, text = lists.flatten().dictionary_encode(), lists.value_parent_indices().to_numpy()
        typed, ids = coded.dictionary.to_pylist(), coded.indices.to_numpy()
        blank, breaks, trims = (
            ids == pc.index(coded.dictionary, mark).as_py() for mark in ("", BREAK, TRIMMINGS)
        )
        line = np.cumsum(breaks | trims | starts_of(text))
        trimming = np.maximum.accumulate(np.where(trims, text, -1)) == text
        real = ~(blank | breaks | trims)
        line = np.cumsum(starts_of(line[real])) - 1
        read = list(map(reader, typed))
        return cls(len(texts), coded.dictionary, read, ids[real], text[real], line, trimming[real])

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def classes(self) -> Ints:
        """The bits of each chunk."""
        return np.array([chunk[5] for chunk in self.read], np.uint16)[self.ids]

    @cached_property
    def shapes(self) -> Ints:
        """Hashes that ignore case, digits and the punctuation around."""
        return np.array([chunk[2] for chunk in self.read], np.uint64)[self.ids]

    @cached_property
    def opens(self) -> Bools:
        """Which chunks start a line."""
        return starts_of(self.line)

    @cached_property
    def words(self) -> Words:
        """Every word of every chunk."""
        kinds = [chunk[4] for chunk in self.read]
        spelt = pa.array(["".join([chunk[3] for chunk in self.read])], pa.large_string())
        coded = pc.split_pattern(spelt, "\n").flatten()[:-1].dictionary_encode()
        stems, lengths = coded.dictionary.to_pylist(), np.fromiter(map(len, kinds), np.int64)
        lists = Texts(np.arange(len(coded)), np.cumsum(lengths) - lengths, lengths)
        chunk, at = lists.take(self.ids).flat()
        ids, terms = coded.indices.to_numpy()[at], np.fromiter(map(term_of, stems), np.uint32)
        return Words(stems, ids, chunk, terms[ids], np.frombuffer(b"".join(kinds), np.uint8)[at])

    def has(self, bits: int) -> Bools:
        """Tell which chunks are of any of these classes."""
        return self.classes & bits > 0

    def after(self, bits: int) -> Bools:
        """Tell which chunks follow one of these classes in their line."""
        return np.roll(self.has(bits), 1) & ~self.opens

    def before(self, chosen: Bools) -> Bools:
        """Tell which chunks come just before one of the chosen in their line."""
        return np.roll(chosen & ~self.opens, -1)

    def joined(self, chosen: Bools, form: int | None = None, between: str = " ") -> pa.Array:
        """Return each text's chosen chunks, as they were typed, `PLAIN` or `SQUASHED`."""
        kind = pa.large_string()
        spelt = self.typed if form is None else pa.array([c[form] for c in self.read], kind)
        chosen = chosen & (pc.binary_length(spelt).to_numpy() > 0)[self.ids]
        offsets = self.text[chosen].searchsorted(np.arange(self.texts + 1))
        lists = pa.LargeListArray.from_arrays(offsets, spelt.take(self.ids[chosen]))
        return pc.binary_join(lists, pa.scalar(between, kind))
