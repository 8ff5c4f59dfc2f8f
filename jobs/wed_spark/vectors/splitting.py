"""Words to their pieces' rows in a table, and those rows summed."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from wed_core.arrays import Floats, Ints

_LINE_END = 13  # the default table's piece for it
_WORDS_A_TEXT = 64


class Pieces(NamedTuple):
    """The rows of all the words, one word after another, and how many each has."""

    rows: Ints
    counts: Ints

    @classmethod
    def of(cls, lists: Iterable[Sequence[int]]) -> "Pieces":
        """Pack a list for each word."""
        flat: list[int] = []
        ends = [0]
        for some in lists:  # kept all at once, they would set the garbage collector off
            flat += some
            ends.append(len(flat))
        return cls(np.array(flat, np.int64), np.diff(ends))


def piece_encoder(definition: str) -> Any:
    """Return the call that cuts a list of texts into a tokenizer's pieces."""
    from tokenizers import Tokenizer

    tokenizer: Any = Tokenizer.from_str(definition)
    # From 1.0 a tokenizer must be compiled; before it, the fast call is the one without offsets.
    if hasattr(tokenizer, "compile"):
        return tokenizer.compile().encode_batch
    return tokenizer.encode_batch_fast


def split_each(encode: Any, options: Mapping[str, Any], words: Sequence[str]) -> Pieces:
    """Cut words up one by one. A word with an unknown piece has none."""
    prefix, unknown = options["word_prefix"], options["unknown_piece"]
    encodings = encode([prefix + word for word in words], add_special_tokens=False)
    return Pieces.of([] if unknown in (ids := encoding.ids) else ids for encoding in encodings)


def split_in_lines(encode: Any, words: Sequence[str]) -> Pieces:
    """Cut tokens up with the default tokenizer, which takes longer to start a text than a word.

    No piece spans a line end, and a space gives the next word the mark that starts a text.
    """
    starts = range(0, len(words), _WORDS_A_TEXT)
    texts = ["\n ".join(words[at : at + _WORDS_A_TEXT]) + "\n" for at in starts]
    encodings = encode(texts, add_special_tokens=False)
    rows = np.fromiter(chain.from_iterable(encoding.ids for encoding in encodings), np.int64)
    ends = rows == _LINE_END
    return Pieces(rows[~ends], np.diff(np.flatnonzero(ends), prepend=-1) - 1)


def sum_rows(matrix: Floats, pieces: Pieces) -> Floats:
    """Add each word's rows in their order, on which the last bits of released scores depend."""
    used, picks = np.unique(pieces.rows, return_inverse=True)
    rows, counts = matrix[used].astype(np.float32), pieces.counts
    longest_first = np.argsort(-counts, kind="stable")
    starts = (np.cumsum(counts) - counts)[longest_first]
    sums = np.zeros((len(counts), matrix.shape[1]), np.float32)
    for place, left in enumerate(len(counts) - np.cumsum(np.bincount(counts))[:-1]):
        sums[:left] += rows.take(picks[starts[:left] + place], axis=0)
    return sums.take(np.argsort(longest_first), axis=0)
