"""The shipped table of English words and their relations. `scripts/build_relations.py` makes it."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from wed_core.arrays import Ints
from wed_core.relations.sparse_map import SparseMap

RELATIONS = ("en-2",)
NOUN, VERB, ADJECTIVE, ADVERB = 1, 2, 4, 8
ROW_BITS = 20

# An ending, what it replaced, and the parts of speech that take it.
_ENDINGS = {
    "s": [("s", "", NOUN | VERB), ("es", "", NOUN | VERB), ("ies", "y", NOUN | VERB)],
    "n": [("men", "man", NOUN)],
    "d": [("ed", "e", VERB), ("ed", "", VERB), ("ied", "y", VERB)],
    "g": [("ing", "e", VERB), ("ing", "", VERB)],
    "r": [("er", "e", ADJECTIVE), ("er", "", ADJECTIVE), ("ier", "y", ADJECTIVE)],
    "t": [("est", "e", ADJECTIVE), ("est", "", ADJECTIVE), ("iest", "y", ADJECTIVE)],
}
_LAST_LETTERS = {ending[-2:] for rules in _ENDINGS.values() for ending, _, _ in rules}


class Dictionary:
    """Arrays by row. A row is a word's base form, or a phrase of two words; row 0 is no word."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.words = arrays["words"].tobytes().decode().split("\n")
        self.rows = dict(zip(self.words, range(len(self.words)), strict=True))
        irregular = arrays["irregular"].tobytes().decode().split()
        self._irregular = dict(zip(irregular[::2], irregular[1::2], strict=True))
        self._parts = arrays["parts"].tobytes()  # every part of speech that a word can be
        self.part, self.topic, self.is_name = arrays["part"], arrays["topic"], arrays["is_name"]
        self.commonness = arrays["commonness"]
        self.parents = arrays["parents"]  # (3, rows) what its commonest senses are kinds of
        self._trigrams = frozenset(map(tuple, arrays["trigrams"].tobytes().decode().split()))
        self._phrases = SparseMap(arrays["phrase_keys"], arrays["phrase_rows"])
        counts, seconds = arrays["pair_counts"], arrays["pair_seconds"]
        keys = np.repeat(np.arange(len(self.words)) << ROW_BITS, counts)
        keys |= seconds
        self._pairs = SparseMap(keys.view(np.uint64), arrays["pair_bits"])
        self.is_paired = counts > 0
        self.is_paired[seconds] = True

    def base(self, word: str) -> int:
        """Return the row of the word that this one is an inflection of, or 0."""
        if word in self._irregular:
            return self.rows[self._irregular[word]]
        if word[-2:] not in _LAST_LETTERS and word[-1] != "s":
            return 0
        for ending, replaced, parts in _ENDINGS[word[-1]]:
            if word.endswith(ending) and len(word) - len(ending) + len(replaced) > 1:
                stem = word[: -len(ending)] + replaced
                row = self.rows.get(stem, 0)
                if not self._parts[row] & parts and stem[-1] == stem[-2] and ending[-1] != "s":
                    row = self.rows.get(stem[:-1], 0)
                if self._parts[row] & parts and not word.endswith("ss"):
                    return row
        return 0

    def stem(self, word: str) -> str:
        """Return a word without its inflection."""
        return self.words[row] if (row := self.base(word)) else word

    def is_odd(self, word: str) -> bool:
        """Tell whether a word has a run of three letters that English hardly has."""
        return not self._trigrams.issuperset(_runs(word))

    def is_code(self, word: str) -> bool:
        """Tell whether a word is plainly a string of letters that nobody would pronounce."""
        return (
            4 < len(word) < 40
            and word not in self.rows
            and word.isascii()
            and word.isalpha()
            and self.is_odd(word)
            and sum(map(self._trigrams.__contains__, _runs(word))) < len(word) - 2
            and not self.base(word)
        )

    def phrases(self, first: Ints, second: Ints) -> Ints:
        """Return the row of each phrase, or 0, given the `word_key`s of its words' stems."""
        return self._phrases.get(phrase_key(first, second))

    def related(self, first: Ints, second: Ints) -> Ints:
        """Return the bits of `kinds` that the table has for each two rows."""
        keys = np.minimum(first, second).astype(np.int64) << ROW_BITS | np.maximum(first, second)
        return self._pairs.get(keys)

    def pairs(self) -> Iterator[tuple[str, str, int]]:
        """Yield every two related words, with their bits."""
        for key, bits in zip(self._pairs.keys.tolist(), self._pairs.values.tolist(), strict=True):
            yield self.words[key >> ROW_BITS], self.words[key % 2**ROW_BITS], bits


def _runs(word: str) -> Iterator[tuple[str, str, str]]:
    return zip(f"^{word}", word, f"{word[1:]}$")  # noqa: B905


def word_key(word: str) -> int:
    """Return a hash of a word, in 32 bits."""
    return crc32(word.encode(errors="surrogatepass"))


def phrase_key(first: Ints, second: Ints) -> Ints:
    """Join two words' keys."""
    return first.astype(np.uint64) << np.uint64(32) | second.astype(np.uint64)


@cache
def dictionary(name: str) -> Dictionary:
    """Load a table that ships with the package."""
    with np.load(Path(__file__).with_name("data") / f"{name}.npz") as arrays:
        return Dictionary(arrays)
