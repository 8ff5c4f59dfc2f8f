"""Posts as bags of words, and how rare each word is.

A word is known by its hash, mixed with its scope's. So each tenant has words of its own, and what
is rare for one does not depend on the others.
"""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from wed_core.arrays import Floats, Ints
from wed_core.texts import Texts
from wed_spark.index.vectors import unpacked

# Words of a single post are not listed, nor those beyond the commonest so many.
FEWEST_POSTS, MAX_WORDS = 2, 2_000_000
_POSTS_AT_ONCE, _WORDS_AT_ONCE = 20_000, 500_000


def scope_keys(scopes: pa.Array | pa.ChunkedArray) -> Ints:
    """Return each scope's hash. It is counted as a word that every post of the scope has."""
    whole = scopes.combine_chunks() if isinstance(scopes, pa.ChunkedArray) else scopes
    coded = whole.dictionary_encode()
    keys = [zlib.crc32(b" " + scope.encode()) for scope in coded.dictionary.to_pylist()]
    return np.array(keys, np.uint32)[coded.indices.to_numpy()]


@dataclass(frozen=True)
class Bags:
    """Each post's distinct words in rising order, and a weight for each."""

    words: Texts
    weights: Floats  # beside `words.ids`
    scopes: Ints  # the key of each post's

    @classmethod
    def of(cls, posts: pa.Table) -> "Bags":
        """Gather the words of title and body. One that is repeated weighs a little more."""
        scopes = scope_keys(posts["scope"])
        starts = range(0, max(len(posts), 1), _POSTS_AT_ONCE)
        parts = [
            _counted(posts.slice(at, _POSTS_AT_ONCE), scopes[at : at + _POSTS_AT_ONCE])
            for at in starts
        ]
        keys, weights, lengths = map(np.concatenate, zip(*parts, strict=True))
        return cls(Texts(keys, np.cumsum(lengths) - lengths, lengths), weights, scopes)

    def tally(self) -> tuple[Ints, Ints]:
        """Return the words and the scopes in rising order, and how many posts have each."""
        return np.unique(np.concatenate([self.words.ids, self.scopes]), return_counts=True)

    def places(self, rows: Ints) -> tuple[Ints, Ints]:
        """For every word of these posts, return which of them has it, and where it is stored."""
        lengths = self.words.lengths[rows]
        owner = np.repeat(np.arange(len(rows)), lengths)
        shift = self.words.starts[rows] - (np.cumsum(lengths) - lengths)
        return owner, np.arange(len(owner)) + shift[owner]

    def blocks(self, rows: Ints | None = None) -> Iterable[slice]:
        """Cut the posts, or a list of them, into stretches of a bounded number of words."""
        lengths = self.words.lengths if rows is None else self.words.lengths[rows]
        cuts = np.flatnonzero(np.diff(np.cumsum(lengths) // _WORDS_AT_ONCE)) + 1
        return map(slice, [0, *cuts], [*cuts, len(lengths)])

    def products(self, rows: Ints, others: "Bags", other_rows: Ints) -> Floats:
        """Return the dot product of each pair of bags. `rows` must be in rising order."""
        sums = np.zeros(len(rows))
        for some in others.blocks(other_rows) if len(rows) else ():
            distinct, which = np.unique(rows[some], return_inverse=True)
            owner, mine = self.places(distinct)
            listed = owner << 32 | self.words.ids[mine]
            pair, theirs = others.places(other_rows[some])
            wanted = which[pair].astype(np.int64) << 32 | others.words.ids[theirs]
            at = np.minimum(listed.searchsorted(wanted), len(listed) - 1)
            both = np.flatnonzero(listed[at] == wanted)
            shared = self.weights[mine[at[both]]] * others.weights[theirs[both]]
            sums[some] = np.bincount(pair[both], shared, len(which))
        return sums


def _counted(posts: pa.Table, scopes: Ints) -> tuple[Ints, Floats, Ints]:
    tokens = []
    for name in ("words", "body_words"):
        hashes, bounds = unpacked(posts[name], np.uint32)
        owner = np.repeat(np.arange(len(posts), dtype=np.int64), np.diff(bounds))
        tokens.append(owner << 32 | (hashes ^ scopes[owner]))
    distinct, counts = np.unique(np.concatenate(tokens), return_counts=True)
    lengths = np.bincount(distinct >> 32, minlength=len(posts))
    return distinct.astype(np.uint32), (1 + np.log(counts)).astype(np.float32), lengths


@dataclass(frozen=True)
class Vocabulary:
    """In how many posts of the whole corpus each word stands."""

    keys: Ints  # rising
    counts: Ints

    @classmethod
    def of(cls, keys: Ints, counts: Ints) -> "Vocabulary":
        """Keep what is worth listing of a tally. Among equally common words the lower key stays."""
        kept = np.flatnonzero(counts >= FEWEST_POSTS)
        kept = kept[np.lexsort((keys[kept], -counts[kept]))[:MAX_WORDS]]
        kept = kept[np.argsort(keys[kept])]
        # A last entry, so that a search among the keys never runs off the end.
        return cls(
            np.append(keys[kept], 2**32 - 1).astype(np.uint32),
            np.append(counts[kept], 1).astype(np.uint32),
        )

    def posts_with(self, keys: Ints) -> Ints:
        """Return how many posts have each word. One that is not listed counts as in one."""
        at = self.keys.searchsorted(keys)
        return np.where(self.keys[at] == keys, self.counts[at], 1).astype(np.int64)

    def weighed(self, bags: Bags, rare: int) -> tuple[Bags, Ints, Ints]:
        """Return TF-IDF bags of length 1; and the words that `rare` posts have at most, by post."""
        weights, sizes = np.zeros_like(bags.weights), self.posts_with(bags.scopes)
        posts, words = [], []
        for some in bags.blocks():
            rows = np.arange(some.start, some.stop)
            owner, places = bags.places(rows)
            counts = self.posts_with(bags.words.ids[places])
            values = bags.weights[places] * np.log1p(sizes[some][owner] / counts)
            weights[places] = values / np.sqrt(np.bincount(owner, values**2))[owner]
            posts.append(rows[owner[counts <= rare]].astype(np.int32))
            words.append(bags.words.ids[places[counts <= rare]])
        return Bags(bags.words, weights, bags.scopes), np.concatenate(posts), np.concatenate(words)

    def rarest(self, posts: Ints, words: Ints, budget: int) -> tuple[Ints, Ints]:
        """Keep each post's rarest words, until `budget` posts of the corpus have one of them."""
        counts = self.posts_with(words)
        order = np.lexsort((words, counts, posts))
        posts, words, counts = posts[order], words[order], counts[order]
        spent = np.cumsum(counts)
        affordable = spent - (spent - counts)[posts.searchsorted(posts)] <= budget
        return posts[affordable], words[affordable]
