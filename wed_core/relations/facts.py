"""What the relations need to know of each token, worked out when it is first compared."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from wed_core.arrays import Ints
from wed_core.conflicts.word_classes import PRONOUNS, opposite
from wed_core.lexicon import Lexicon
from wed_core.relations import classes as c
from wed_core.relations.dictionary import Dictionary, phrase_key, word_key
from wed_core.relations.spelling import plain_number
from wed_core.text.folding import has_digit
from wed_core.text.scripts import is_latin

PRIME = 2**31 - 1  # of the hash from which that of two joined words follows
UNCOVERED = "<uncovered>"  # among words' values, any word that the vectors do not cover
_LONGEST_WORD = 40
_PARTS = {0: 0, 1: c.NOUN, 2: c.VERB, 4: c.ADJECTIVE, 8: c.ADVERB}
# WordNet's files of animals, artifacts, bodies, food, places, objects, people, plants, substances.
_CONCRETE_TOPICS = frozenset({5, 6, 8, 13, 15, 17, 18, 20, 27})
_POLES = {
    "down": "up", "under": "over", "out": "in", "post": "pre", "hypo": "hyper", "off": "on",
    "south": "north", "west": "east",
}  # fmt: skip
_POLE = re.compile(f"({'|'.join(_POLES)})(.{{3,}})")
_PREFIXED = re.compile("(?:re|de|dis|un|in|im|en|ex|pre|pro|sub|inter|intra|upper|lower)(.{4,})")
_NEGATED = re.compile("(?:un|non|anti)(.{3,})|(.{3,})less")
_NEGATED_IF_NEW = re.compile("(?:dis|de)(.{3,})")  # to depart is not the opposite of to part
_COLUMNS = (
    "classes", "own", "base", "stem", "counterpart", "letters", "size", "initial", "spelt", "shift",
    "singular", "asked", "after_how", "cues", "before_to", "root",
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
    spelt: Ints  # its bytes as a number, modulo PRIME
    shift: Ints  # what a number is multiplied by when these bytes follow it
    singular: Ints  # `spelt`, without a plural ending
    asked: Ints
    after_how: Ints
    cues: Ints
    before_to: Ints  # its classes before "to", if they are others

    def __init__(
        self,
        lexicon: Lexicon,
        dictionary: Dictionary,
        opposites: Iterable[Sequence[str]],
        values: Mapping[str, float],
    ) -> None:
        self.lexicon, self.dictionary, self._values = lexicon, dictionary, values
        self.stems: dict[int, str] = {}
        size = lexicon.capacity + 1
        self._table = np.zeros((len(_COLUMNS), size), np.uint32)
        self.__dict__.update(zip(_COLUMNS, self._table, strict=True))
        self._learnt = np.zeros(size, bool)
        self._learnt[0] = True
        # On a grid, so that products and sums are exact, whatever the pairs are padded to.
        self.units = np.zeros(lexicon.units.shape, np.float32)
        self.norms, self.weights, self.values = np.zeros((3, size), np.float32)
        self.directed = lexicon.directed
        keys = np.array([[self._stem_key(word) for word in two] for two in opposites], np.uint32)
        self.opposites = phrase_key(*np.sort(keys.reshape(-1, 2)).T)

    def learn(self, *ids: Ints) -> None:
        """Fill in the tokens that are new here."""
        new = np.unique(np.concatenate([some[~self._learnt.take(some)] for some in ids]))
        if len(new):
            words = list(map(self.lexicon.words.__getitem__, new.tolist()))
            stems = list(map(self.stem_of, words))
            self.stems.update(zip(new.tolist(), stems, strict=True))
            self._table[:, new] = np.array(list(map(self._of, words, stems))).T
            self.values[new] = [self._values.get(stem, 0) for stem in stems]
            self.values[new] += self._values.get(UNCOVERED, 0) * ~self.lexicon.covered[new]
            self.units[new] = np.rint(self.lexicon.units[new] * 1024) / 1024
            self.norms[new] = np.rint(self.lexicon.norms[new].clip(0, 8) * 16) / 16
            counted = self.classes[new] & (c.WORD | c.CHATTER) == c.WORD
            self.weights[new] = np.ceil(self.lexicon.weights[new].clip(0, 8) * 64) / 64 * counted
            self._learnt[new] = True

    def stem_of(self, word: str) -> str:
        """Return the form that a word shares with its inflections."""
        if word in c.NUMBER_WORDS or has_digit(word):
            return plain_number(word)
        if word in c.FUNCTION_WORDS or not word.isalpha():
            return PRONOUNS.get(word, word)
        stem = self.dictionary.stem(word)
        plural = stem == word and word not in self.dictionary.rows and len(word) > 3
        return word.removesuffix("s") if plural and not self.dictionary.is_code(word) else stem

    def _stem_key(self, word: str) -> int:
        return word_key(self.stem_of(self.lexicon.synonyms.get(word, word)))

    def _of(self, word: str, stem: str) -> tuple[int, ...]:
        dictionary = self.dictionary
        own = dictionary.rows.get(word, 0)
        base = dictionary.rows.get(stem, 0) if word not in c.FUNCTION_WORDS else 0
        base = own if word in c.NUMBER_WORDS else base
        classes = self._classes(word, own, base)
        spelt = word.encode(errors="surrogatepass")
        plain = word.isalpha() and is_latin(word) and len(word) <= _LONGEST_WORD
        letters = sum(1 << (code & 31) for code in {byte & 31 for byte in spelt}) if plain else 0
        root = _PREFIXED.fullmatch(stem)
        counterpart = self._counterpart(stem, classes) if plain and classes & c.THING else None
        return (
            classes, own or base, base or own, word_key(stem),
            word_key(counterpart) if counterpart else 1, letters, len(word), spelt[0],
            int.from_bytes(spelt, "big") % PRIME, pow(256, len(spelt), PRIME),
            int.from_bytes(spelt.removesuffix(b"s") or spelt, "big") % PRIME,
            c.ASKED_BY.get(word, 0), c.AFTER_HOW.get(word, 0), c.CUES.get(stem, 0),
            c.BEFORE_TO.get(word, 0), word_key(root[1]) if root else 0,
        )  # fmt: skip

    def _counterpart(self, stem: str, classes: int) -> str | None:
        if pole := _POLE.fullmatch(stem):
            return _POLES[pole[1]] + pole[2]
        negated = _NEGATED.fullmatch(stem) or (
            classes & c.UNKNOWN and _NEGATED_IF_NEW.fullmatch(stem)
        )
        return self.stem_of(negated[negated.lastindex or 0]) if negated else opposite(stem)

    def _classes(self, word: str, own: int, base: int) -> int:
        if word in c.FUNCTION_WORDS:
            return c.WORD | c.FUNCTION_WORDS[word]
        if word in c.STOPS:
            return c.STOP
        if word in c.NUMBER_WORDS or has_digit(word):
            return c.WORD | c.THING | c.NUMBER
        if not word[0].isalnum():
            sign = own or unicodedata.category(word[0]) in ("So", "Sc", "Sm")
            return c.WORD | c.THING | c.CODE if sign else 0
        dictionary = self.dictionary
        if len(word) == 1 and word.isascii():
            return c.WORD | c.THING | c.CODE
        if not is_latin(word):  # not knowing it says nothing of what it is
            return c.WORD | c.THING
        if not (own or base):
            code = word.isascii() and dictionary.oddness(word[:_LONGEST_WORD]) > 0
            return c.WORD | c.THING | c.UNKNOWN | c.CODE * code
        row = base if base and dictionary.commonness[base] >= dictionary.commonness[own] else own
        return (
            c.WORD
            | c.THING
            | _PARTS[dictionary.part[row]]
            | c.NAME * bool(dictionary.is_name[row] and dictionary.is_name[own or base])
            | c.CONCRETE * (dictionary.topic[row] in _CONCRETE_TOPICS)
        )
