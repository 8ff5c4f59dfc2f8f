"""Token ids, and what the kernel needs to know about each, worked out once a word."""

from collections.abc import Mapping, Sequence
from itertools import filterfalse

import numpy as np

from wed_core.arrays import Floats, Ints
from wed_core.conflicts.word_classes import classify
from wed_core.language import FIRST_LANGUAGE, language_named
from wed_core.text.folding import has_digit
from wed_core.weights import Weights
from wed_core.word_table import WordVectors, row_norms

PADDING = 0
_WORDS_AT_ONCE = 4_096


class Lexicon:
    """Arrays indexed by token id. Id 0 pads short texts: it has no vector and weighs nothing."""

    def __init__(
        self,
        vectors: WordVectors,
        weights: Weights,
        synonyms: Mapping[str, str],
        capacity: int,
        language: str = FIRST_LANGUAGE,
    ) -> None:
        self.vectors, self.weighting, self.synonyms = vectors, weights, synonyms
        self.capacity, self.language = capacity, language_named(language)
        self.words = [""]
        self.ids = {"": PADDING}
        # Pages of np.zeros take memory only once they are written to.
        self.units = np.zeros((capacity + 1, vectors.dimensions), np.float32)
        self.norms = np.zeros(capacity + 1, np.float32)  # over the median; 0 without a vector
        self.weights = np.zeros(capacity + 1, np.float32)
        self.directed = np.zeros(capacity + 1, np.float32)  # 1 where the cosine counts
        self.covered = np.zeros(capacity + 1, bool)  # by a vector that means something
        self._word_classes = np.zeros((3, capacity + 1), np.uint32)
        self._word_classes[2, PADDING], self._classified = 1, 1

    @property
    def classes(self) -> Ints:
        """The bits of `word_classes`."""
        return self._classify()[0]

    @property
    def forms(self) -> Ints:
        """A hash of each word's form."""
        return self._classify()[1]

    @property
    def opposites(self) -> Ints:
        """A hash of the form that each word negates, or 1."""
        return self._classify()[2]

    def add(self, tokens: Sequence[str]) -> Ints | None:
        """Return every token's id. If the new ones do not fit, return None and change nothing."""
        unseen = list(dict.fromkeys(filterfalse(self.ids.__contains__, tokens)))
        heads = {token: self.synonyms[token] for token in self.synonyms.keys() & unseen}
        named = dict.fromkeys(map(heads.get, unseen, unseen)) if heads else unseen
        new = [word for word in named if word not in self.ids] if heads else unseen
        if len(self.words) - 1 + len(new) > self.capacity:
            return None
        for start in range(0, len(new), _WORDS_AT_ONCE):
            self._append(new[start : start + _WORDS_AT_ONCE])
        self.ids.update((token, self.ids[head]) for token, head in heads.items())
        return np.fromiter(map(self.ids.__getitem__, tokens), np.int32, len(tokens))

    def reweighted(self, weights: Weights) -> Floats:
        """Return every id's weight under another weighting."""
        values = weights.of(self.words, self.norms[: len(self.words)])
        values[PADDING] = 0
        return values

    def _classify(self) -> Ints:
        """Only some conflicts and features read the classes, so they are worked out on demand."""
        if new := self.words[self._classified :]:
            at = slice(self._classified, len(self.words))
            self._word_classes[:, at] = np.array(
                [classify(w, self.language) for w in new], np.uint32
            ).T
            self._classified = at.stop
        return self._word_classes

    def _append(self, words: Sequence[str]) -> None:
        at = slice(len(self.words), len(self.words) + len(words))
        rows = self.vectors.lookup(words)
        norms = row_norms(rows)
        known = norms > 0
        rows[~known] = 0
        np.divide(rows, np.where(known, norms, 1).astype(np.float32)[:, None], out=self.units[at])
        self.norms[at] = norms / self.vectors.median_norm
        self.weights[at] = self.weighting.of(words, self.norms[at])
        self.directed[at] = known & [word.isalpha() or not has_digit(word) for word in words]
        self.covered[at] = known & self.vectors.covers(words)
        self.ids.update(zip(words, range(at.start, at.stop), strict=True))
        self.words.extend(words)
