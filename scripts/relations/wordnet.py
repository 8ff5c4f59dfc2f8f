"""WordNet 3.0's database files, read into words, senses and the relations between words."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path

from wed_core.relations import kinds as k
from wed_core.relations.dictionary import ADJECTIVE, ADVERB, NOUN, VERB

_FILES = {"noun": NOUN, "verb": VERB, "adj": ADJECTIVE, "adv": ADVERB}
_LETTERS = {"n": NOUN, "v": VERB, "a": ADJECTIVE, "s": ADJECTIVE, "r": ADVERB}
_DIGITS = dict(zip("12345", (NOUN, VERB, ADJECTIVE, ADVERB, ADJECTIVE), strict=True))
COMMON = 0.12  # a sense is common for two words if the geometric mean of its shares reaches this

Sense = tuple[int, int]  # the part of speech and the offset


@dataclass(frozen=True)
class Synset:
    """One meaning. A pointer's two words are None if it holds between whole synsets."""

    topic: int
    satellite: bool
    words: list[str]
    capitalised: set[str]
    pointers: list[tuple[str, Sense, int, int]]  # symbol, target, word here and there, from 1


def entry(written: str) -> str:
    """Return a word as the table spells it."""
    return written.partition("(")[0].lower().replace("_", " ").replace("-", " ").replace(".", "")


def usable(word: str) -> bool:
    """Tell whether an entry is one plain word, or two."""
    return word.count(" ") < 2 and word.replace(" ", "").isalpha() and word == word.strip()


class WordNet:
    """`shares` estimates how often a word is meant in each sense, from the tagged counts."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.synsets = dict(self._synsets())
        tagged = {
            (entry(key.partition("%")[0]), _DIGITS[key.partition("%")[2][0]], int(rank)): int(count)
            for key, rank, count in self._lines("cntlist.rev")
        }
        counts: dict[str, Counter[Sense]] = defaultdict(Counter)
        for name, part in _FILES.items():
            for fields in self._lines(f"index.{name}"):
                if usable(word := entry(fields[0])):
                    for rank, offset in enumerate(fields[-int(fields[2]) :], 1):
                        # The square root, since the tagged texts are old and on other subjects.
                        seen = tagged.get((word, part, rank), 0) ** 0.5
                        counts[word][part, int(offset)] += seen + 1 / rank  # type: ignore[assignment]
        self.uses = {word: sum(senses.values()) for word, senses in counts.items()}
        self.shares = {
            word: {sense: count / self.uses[word] for sense, count in senses.most_common()}
            for word, senses in counts.items()
        }

    def irregular(self) -> dict[str, str]:
        """Map each irregular inflection to its commonest base form."""
        bases: dict[str, list[str]] = defaultdict(list)
        for name in _FILES:
            for form, *some in self._lines(f"{name}.exc"):
                bases[form] += [base for base in some if base in self.uses and form.isalpha()]
        return {form: max(some, key=self.uses.__getitem__) for form, some in bases.items() if some}

    def parents(self, word: str) -> list[Sense]:
        """Return what a word's commonest senses are kinds of."""
        return [
            target
            for sense, share in self.shares.get(word, {}).items()
            for symbol, target, _, _ in self.synsets[sense].pointers
            if symbol[0] == "@" and share >= 0.1
        ]

    def relations(self) -> Iterator[tuple[str, str, int]]:
        """Yield two words and a bit of `kinds`."""
        for sense, synset in self.synsets.items():
            here = self._members(sense)
            for (x, p), (y, q) in combinations(here, 2):
                yield x, y, k.SYNONYM if p * q >= COMMON**2 else k.LOOSE
            for symbol, target, mine, theirs in synset.pointers:
                for (x, p), (y, q) in product(here, self._members(target)):
                    named = mine and (x, y) == (
                        synset.words[mine - 1],
                        self.synsets[target].words[theirs - 1],
                    )
                    yield x, y, _pointed(symbol, bool(named), (p * q) ** 0.5, x[:3] == y[:3])
            if sense[0] == ADJECTIVE and not synset.satellite:
                yield from self._of_a_cluster(sense)

    def _of_a_cluster(self, head: Sense) -> Iterator[tuple[str, str, int]]:
        """Adjectives gather around a head, and only heads have opposites."""
        own = self._cluster(head)
        yield from ((x, y, k.KIN) for x, y in combinations(own if len(own) < 90 else (), 2))
        for symbol, target, _, _ in self.synsets[head].pointers:
            if symbol == "!" and len(own) * len(other := self._cluster(target)) < 4_000:
                yield from ((x, y, k.CONTRARY) for x, y in product(own, other))

    def _cluster(self, head: Sense) -> list[str]:
        senses = [head, *(to for symbol, to, _, _ in self.synsets[head].pointers if symbol == "&")]
        members = (member for sense in senses for member in self._members(sense))
        return sorted({word for word, share in members if share >= 0.12 and " " not in word})

    def _members(self, sense: Sense) -> list[tuple[str, float]]:
        words = dict.fromkeys(self.synsets[sense].words)
        return [(w, self.shares[w][sense]) for w in words if sense in self.shares.get(w, ())]

    def _synsets(self) -> Iterator[tuple[Sense, Synset]]:
        for name, part in _FILES.items():
            for fields in self._lines(f"data.{name}"):
                end = 4 + 2 * int(fields[3], 16)
                written = fields[4:end:2]
                pointers = [
                    (symbol, (_LETTERS[letter], int(offset)), int(two[:2], 16), int(two[2:], 16))
                    for at in range(end + 1, end + 1 + 4 * int(fields[end]), 4)
                    for symbol, offset, letter, two in [fields[at : at + 4]]
                ]
                capitalised = {entry(word) for word in written if word[0].isupper()}
                words = list(map(entry, written))
                synset = Synset(int(fields[1]), fields[2] == "s", words, capitalised, pointers)
                yield (part, int(fields[0])), synset

    def _lines(self, name: str) -> Iterator[list[str]]:
        for line in (self.folder / name).read_text(encoding="utf-8").splitlines():
            if not line.startswith(" "):  # the licence is indented
                yield line.split()


def _pointed(symbol: str, named: bool, share: float, spelt_alike: bool) -> int:
    if symbol == "!":
        return k.OPPOSITE if named and share >= COMMON / 3 else k.CONTRARY * (share >= COMMON / 2)
    if symbol in "+\\<":
        return (k.DERIVED if spelt_alike else k.LOOSE) if named else k.LOOSE * (share >= 2 * COMMON)
    if symbol in "&$=":
        return k.LOOSE * (share >= COMMON / 2)
    return k.BROADER * (symbol == "@" and share >= COMMON / 2)
