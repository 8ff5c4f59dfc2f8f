"""What the relations need to know of each token, worked out when it is first compared."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from wed_core.arrays import Ints
from wed_core.features import on_grid
from wed_core.lexicon import Lexicon
from wed_core.relations import classes as c
from wed_core.relations.dictionary import Dictionary, phrase_key, word_key
from wed_core.relations.letters import LONGEST_WORD, is_plain, spellings
from wed_core.relations.spelling import plain_number
from wed_core.text.folding import has_digit
from wed_core.text.scripts import is_latin

UNCOVERED = "<uncovered>"  # among words' values, any word that the vectors do not cover
_PARTS = np.array([0, c.NOUN, c.VERB, 0, c.ADJECTIVE, 0, 0, 0, c.ADVERB])  # by the dictionary's bit
# WordNet's files of animals, artifacts, bodies, food, places, objects, people, plants, substances.
_CONCRETE_TOPICS = (5, 6, 8, 13, 15, 17, 18, 20, 27)
_COLUMNS = (
    "classes", "own", "base", "stem", "counterpart", "letters", "size", "initial", "spelt", "shift",
    "singular", "asked", "after_how", "cues", "before_to", "root", "marks", "final",
)  # fmt: skip


class Facts:
    """Arrays by token id, beside a lexicon's. `learn` fills them in."""

    classes: Ints  # the bits of `classes`
    own: Ints  # its row in the dictionary
    base: Ints  # the row of its base form
    stem: Ints  # the key of its base form
    counterpart: Ints  # the key of the word that its prefix opposes: unlock, lock
    root: Ints  # the key of what follows a prefix, or 0: inflate, deflate
    letters: Ints  # a bit for each letter in it
    size: Ints
    initial: Ints
    final: Ints
    spelt: Ints  # its bytes as the digits of a number in BASE, modulo 2**32
    singular: Ints  # `spelt`, without a plural ending
    shift: Ints  # what a number is multiplied by when the singular's bytes follow it
    asked: Ints
    after_how: Ints
    cues: Ints
    before_to: Ints  # its classes before "to", if they are others
    marks: Ints  # the marks of `classes`
    traits: Ints  # bits, of which two related words share one, unless only spelling relates them

    def __init__(
        self,
        lexicon: Lexicon,
        dictionary: Dictionary,
        opposites: Iterable[Sequence[str]],
        values: Mapping[str, float],
    ) -> None:
        self.lexicon, self.dictionary, self._values = lexicon, dictionary, values
        self.language = language = lexicon.language
        self._bits = c.word_bits(language)
        self._special = language.number_words | self._bits.function_words.keys()
        self.stems: dict[int, str] = {}
        size = lexicon.capacity + 1
        self.__dict__.update(zip(_COLUMNS, np.zeros((len(_COLUMNS), size), np.uint32), strict=True))
        self.traits = np.zeros(size, np.uint64)
        self._learnt = np.zeros(size, bool)
        self._learnt[0] = True
        # On a grid, so that products and sums are exact, whatever the pairs are padded to.
        self.units = np.zeros(lexicon.units.shape, np.float32)
        self.norms, self.weights, self.values = np.zeros((3, size), np.float32)
        self.directed = lexicon.directed
        keys = np.array([[self._stem_key(word) for word in two] for two in opposites], np.uint32)
        self._opposed = keys.ravel()
        self.opposites = phrase_key(*np.sort(keys.reshape(-1, 2)).T)

    def learn(self, *ids: Ints) -> None:
        """Fill in the tokens that are new here."""
        met = np.zeros(len(self.lexicon.words), bool)
        for some in ids:
            met[some] = True
        if len(new := (met & ~self._learnt[: len(met)]).nonzero()[0]):
            words = list(map(self.lexicon.words.__getitem__, new.tolist()))
            stems, plain = list(map(self.stem_of, words)), list(map(is_plain, words))
            self.stems.update(zip(new.tolist(), stems, strict=True))
            columns = self._meanings(words, stems, plain) | spellings(words, plain)
            for name, column in columns.items():
                getattr(self, name)[new] = column
            self.values[new] = _looked_up(self._values, stems, np.float32)
            self.values[new] += self._values.get(UNCOVERED, 0) * ~self.lexicon.covered[new]
            self.units[new] = on_grid(self.lexicon.units.take(new, axis=0))
            self.norms[new] = np.rint(self.lexicon.norms[new].clip(0, 8) * 16) / 16
            counted = self.classes[new] & (c.WORD | c.CHATTER) == c.WORD
            self.weights[new] = np.ceil(self.lexicon.weights[new].clip(0, 8) * 64) / 64 * counted
            self.traits[new] = self._traits(new)
            self._learnt[new] = True

    def stem_of(self, word: str) -> str:
        """Return the form that a word shares with its inflections."""
        if not word.isalpha():
            return plain_number(word, self.language) if has_digit(word) else word
        if word in self._special:
            return (
                plain_number(word, self.language)
                if word in self.language.number_words
                else self.language.pronouns.get(word, word)
            )
        stem = self.dictionary.stem(word)
        if word[-1] != "s" or stem != word or len(word) < 4 or word in self.dictionary.rows:
            return stem
        return word if self.dictionary.is_code(word) else word[:-1]

    def _traits(self, ids: Ints) -> Ints:
        """Set a bit for each of three kinds of word, and for a hash of each shareable key."""
        own, base, stem, classes = self.own[ids], self.base[ids], self.stem[ids], self.classes[ids]
        paired, counterpart, size = self.dictionary.is_paired, self.counterpart[ids], self.size[ids]
        has_parent = (self.dictionary.parents[0, base] > 0) & (classes & c.THING > 0)
        kinds = (
            (paired[own] | paired[base] | has_parent)
            + 2 * (classes & (c.NAME | c.UNKNOWN | c.CODE) > 0)
            + 4 * (stem[:, None] == self._opposed).any(axis=1)
        )
        # An edit can leave neither end of a word of one letter or two.
        short = self.letters[ids] * (size == 2) + (size == 1)
        keys = np.stack([stem, counterpart * (counterpart > 1), self.root[ids], own, base, short])
        bits = (keys > 0).astype(np.uint64) << (keys % 61 + 3)
        return np.bitwise_or.reduce(bits) | kinds.astype(np.uint64)

    def _stem_key(self, word: str) -> int:
        return word_key(self.stem_of(self.lexicon.synonyms.get(word, word)))

    def _meanings(self, words: list[str], stems: list[str], plain: list[bool]) -> dict[str, Any]:
        dictionary, prefixed = self.dictionary, self.language.affixes["prefixed"]
        opposing = (*self.language.poles, *self.language.opposing_prefixes)
        own, base = (_looked_up(dictionary.rows, some) for some in (words, stems))
        row = np.where(
            (base > 0) & (dictionary.commonness[base] >= dictionary.commonness[own]), base, own
        )
        classes = (
            (c.WORD | c.THING)
            | _PARTS[dictionary.part[row]]
            | c.NAME * (dictionary.is_name[row] & dictionary.is_name[np.where(own, own, base)] > 0)
            | c.CONCRETE * np.isin(dictionary.topic[row], _CONCRETE_TOPICS)
        )
        counterparts = np.ones(len(words), np.uint32)
        special = np.fromiter(map(self._special.__contains__, words), bool, len(words))
        for at in special.nonzero()[0].tolist():
            base[at] = own[at] * (words[at] in self.language.number_words)
        usual = ~special & (row > 0) & plain & [len(word) > 1 for word in words]
        others = (~usual).nonzero()[0].tolist()
        listed = (classes * (row > 0))[others].tolist()
        classes[others] = list(map(self._classes, map(words.__getitem__, others), listed))
        for at in (plain & (classes & c.THING > 0)).nonzero()[0].tolist():
            if (stem := stems[at]).startswith(opposing) or "less" in stem:
                counterpart = self._counterpart(stem, int(classes[at]))
                counterparts[at] = word_key(counterpart) if counterpart else 1
        return {
            "classes": classes,
            "own": np.where(own, own, base),
            "base": np.where(base, base, own),
            "stem": list(map(word_key, stems)),
            "counterpart": counterparts,
            "root": [word_key(root[1]) if root else 0 for root in map(prefixed.fullmatch, stems)],
            "asked": _looked_up(self._bits.asked_by, words),
            "after_how": _looked_up(self._bits.after_how, words),
            "cues": _looked_up(self._bits.cues, stems),
            "before_to": _looked_up(self._bits.before_to, words),
            "marks": _looked_up(self._bits.marks, words)
            | _looked_up(self._bits.marks, stems) & c.IDLE,
        }

    def _counterpart(self, stem: str, classes: int) -> str | None:
        affixes = self.language.affixes
        if pole := affixes["pole"].fullmatch(stem):
            return self.language.poles[pole[1]] + pole[2]
        negated = affixes["negated"].fullmatch(stem)
        if not negated and classes & c.UNKNOWN:  # to depart is not the opposite of to part
            negated = affixes["negated_if_new"].fullmatch(stem)
        if negated:
            return self.stem_of(negated[negated.lastindex or 0])
        return self.language.opposite(stem)

    def _classes(self, word: str, listed: int) -> int:
        """Return the classes of any token. `listed` are those that the dictionary gives it."""
        if word in self._bits.function_words:
            return c.WORD | self._bits.function_words[word]
        if word in self.language.stops:
            return c.STOP
        if word in self.language.number_words or has_digit(word):
            return c.WORD | c.THING | c.NUMBER
        if not word[0].isalnum():
            sign = listed or unicodedata.category(word[0]) in ("So", "Sc", "Sm")
            return c.WORD | c.THING | c.CODE if sign else 0
        if len(word) == 1 and word.isascii():
            return c.WORD | c.THING | c.CODE
        if not is_latin(word):  # not knowing it says nothing of what it is
            return c.WORD | c.THING
        if listed:
            return listed
        code = word.isascii() and self.dictionary.is_odd(word[:LONGEST_WORD])
        return c.WORD | c.THING | c.UNKNOWN | c.CODE * code


def _looked_up(table: Mapping[str, Any], words: list[str], kind: type = np.int64) -> Any:
    return np.fromiter(map(table.get, words, repeat(0)), kind, len(words))
