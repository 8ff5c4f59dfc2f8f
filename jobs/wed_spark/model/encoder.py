"""Arrow strings to token ids. Only a chunk between spaces that is new becomes a Python string."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wed_core.arrays import Ints
from wed_core.language import FIRST_LANGUAGE
from wed_core.lexicon import Lexicon
from wed_core.text.rules import MAX_CHARACTERS, MAX_TOKENS, TokenRules
from wed_core.texts import Texts
from wed_core.weights import Weights
from wed_core.word_table import WordVectors
from wed_spark.errors import WedError

STATUSES = ("ok", "empty", "too_long")
OK, EMPTY, TOO_LONG = range(3)

# These three bound a worker's memory, whatever the texts are.
_VECTOR_BYTES = 160 * 2**20
_TEXT_BYTES_AT_ONCE = 12 * 2**20
_CHUNK_CACHE_BYTES = 64 * 2**20

_SURROGATE = re.compile("[\ud800-\udfff]")
_OVERLONG_CHUNK = [""] * (MAX_TOKENS + 1)  # makes its text too long, and adds no word


def as_arrow(texts: Sequence[str | None] | pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return texts as one Arrow array. None, and pandas' NaN, become the empty text."""
    if not isinstance(texts, pa.Array | pa.ChunkedArray):
        texts = _from_python(texts)
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()
    return texts.cast(pa.large_string()).fill_null("")


def _from_python(texts: Sequence[str | None]) -> pa.Array:
    with suppress(pa.ArrowException, UnicodeError, TypeError):
        given = pa.array(texts, from_pandas=True)
        if str(given.type).removeprefix("large_") in ("string", "binary"):
            return given
    import pandas as pd

    values = list(texts)  # a Series of floats, all of them missing, is a column of no texts
    for at, value in enumerate(values):
        if not isinstance(value, str) and pd.isna(value) is not True:
            raise WedError(
                f"Text {at} is {value!r:.40}, of type {type(value).__name__}. "
                "Give strings, or None where a text is missing."
            )
        if isinstance(value, str) and _SURROGATE.search(value):
            raise WedError(
                f"Text {at} holds a lone surrogate, so it is not valid Unicode. "
                "Decode it with the right encoding, or with errors='replace'."
            )
    return pa.array([v if isinstance(v, str) else None for v in values], pa.large_string())


class Encoder:
    """Keeps a bounded cache of words, and starts afresh when it is full."""

    def __init__(
        self,
        vectors: WordVectors,
        weights: Weights,
        synonyms: Mapping[str, str],
        rules: TokenRules,
        capacity: int = 0,
        language: str = FIRST_LANGUAGE,
    ) -> None:
        self.rules = rules
        fitting = min(200_000, _VECTOR_BYTES // (4 * vectors.dimensions))
        capacity = capacity or max(fitting, 2 * MAX_TOKENS)
        self.lexicon = Lexicon(vectors, weights, synonyms, capacity, language)
        self._chunks: dict[bytes, bytes] = {}  # to its token ids, packed
        self._cached_bytes = 0

    def batches(
        self, *columns: pa.Array, start: int = 0
    ) -> Iterator[tuple[slice, list[Texts], Ints]]:
        """Yield some rows at a time: each column's tokens, and each row's status.

        The ids are those of `self.lexicon`, and hold only until the next rows are asked for.
        """
        rows = len(columns[0])
        if not rows:
            return
        size = sum(pc.sum(pc.binary_length(column)).as_py() + 16 * rows for column in columns)
        texts = (
            self.encode(pa.concat_arrays(columns))
            if size <= _TEXT_BYTES_AT_ONCE or rows == 1
            else None
        )
        if texts is None and rows > 1:
            step = -(-rows // max(2, size // _TEXT_BYTES_AT_ONCE + 1))
            for at in range(0, rows, step):
                yield from self.batches(*(c.slice(at, step) for c in columns), start=start + at)
            return
        if texts is None:  # one row with more words than the whole cache holds
            texts = Texts.of([[0] * (MAX_TOKENS + 1)] * len(columns))
        lengths = texts.lengths.reshape(len(columns), rows)
        status = np.where(
            lengths.max(axis=0) > MAX_TOKENS, TOO_LONG, EMPTY * (lengths.min(axis=0) == 0)
        )
        sides = [texts.take(slice(n * rows, (n + 1) * rows)) for n in range(len(columns))]
        yield slice(start, start + rows), sides, status.astype(np.int8)

    def encode(self, texts: pa.Array) -> Texts | None:
        """Tokenise texts, or return None if their words do not fit the cache together."""
        overlong = pc.greater(pc.utf8_length(texts), MAX_CHARACTERS)
        if overlong.true_count:
            texts = pc.if_else(overlong, "", texts)
        chunks, first_chunk = _cut_after_spaces(_rejoined(texts, self.rules))
        encoded = chunks.dictionary_encode()
        if len(encoded.dictionary) > 2 * self.lexicon.capacity:
            return None
        distinct = encoded.dictionary.to_pylist()
        packed = self._packed(distinct) if self._cached_bytes < _CHUNK_CACHE_BYTES else None
        if packed is None:
            self._forget()
            if (packed := self._packed(distinct)) is None:
                return None
        ends, data = _offsets_and_bytes(packed.take(encoded.indices))
        bounds = ends[first_chunk] // 4
        lengths = np.diff(bounds)
        lengths[overlong.to_numpy(zero_copy_only=False)] = MAX_TOKENS + 1
        return Texts(data.view(np.int32), bounds[:-1], lengths)

    def _packed(self, chunks: list[bytes]) -> pa.Array | None:
        """Return each chunk's ids, or None if the new words do not fit."""
        known, split = self._chunks, self.rules.split
        found = pa.array(list(map(known.get, chunks)), pa.large_binary())
        if not found.null_count:
            return found
        unknown = found.is_null()
        new = list(compress(chunks, unknown.to_numpy(zero_copy_only=False).tolist()))
        tokens: list[str] = []
        ends = [0]
        for chunk in new:
            some = split(chunk.decode(errors="replace"))
            tokens += some if len(some) <= MAX_TOKENS else _OVERLONG_CHUNK
            ends.append(len(tokens))
        if (ids := self.lexicon.add(tokens)) is None:
            return None
        buffers = [None, pa.py_buffer(4 * np.array(ends, np.int64)), pa.py_buffer(ids)]
        met = pa.Array.from_buffers(pa.large_binary(), len(new), buffers)
        known.update(zip(new, met.to_pylist(), strict=True))
        self._cached_bytes += 2 * sum(map(len, new)) + ids.nbytes + 120 * len(new)
        return pc.replace_with_mask(found, unknown, met)

    def _forget(self) -> None:
        old = self.lexicon
        self.lexicon = Lexicon(
            old.vectors, old.weighting, old.synonyms, old.capacity, old.language.name
        )
        self._chunks, self._cached_bytes = {}, 0


def _rejoined(texts: pa.Array, rules: TokenRules) -> pa.Array:
    if rules.across_spaces is None:
        return texts
    split = pc.match_substring_regex(texts, rules.across_spaces)
    if not split.true_count:
        return texts
    some = texts.filter(split).cast(pa.large_binary()).to_pylist()
    mended = pa.array([rules.rejoin(text.decode(errors="replace")) for text in some], texts.type)
    return pc.replace_with_mask(texts, split, mended)


def _cut_after_spaces(texts: pa.Array) -> tuple[pa.Array, Ints]:
    """Return the chunks, which share the texts' bytes, and the number of each text's first."""
    bounds, data = _offsets_and_bytes(texts)
    starts = np.empty(len(data) + 1, bool)
    np.equal(data, ord(" "), out=starts[1:])
    starts[bounds] = True
    offsets = np.flatnonzero(starts).astype(np.int64, copy=False)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(
        pa.large_binary(), len(offsets) - 1, buffers
    ), offsets.searchsorted(bounds)


def _offsets_and_bytes(values: pa.Array) -> tuple[Ints, Ints]:
    _, offsets, data = values.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(values) + 1, 8 * values.offset)
    return bounds - bounds[0], np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
