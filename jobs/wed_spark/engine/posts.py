"""What a post says, worked out once with its tenant's counts, and stored beside its text."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from hashlib import blake2b
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from wed_core.arrays import Bools, Floats, Ints
from wed_core.byte_vectors import quantised
from wed_core.word_table import row_norms
from wed_spark.engine import terms as t
from wed_spark.engine import words as w
from wed_spark.engine.chunks import PLAIN, SQUASHED
from wed_spark.engine.passages import Passages
from wed_spark.engine.sorting import places_in, starts_of
from wed_spark.engine.statistics import Tenant, Tenants, added
from wed_spark.engine.vectors import to_column
from wed_spark.engine.words import reader_of
from wed_spark.model.encoder import EMPTY, OK
from wed_spark.model.scorer import Scorer
from wed_spark.model.spec import ModelSpec

DESCRIPTION = pa.schema(
    [
        ("status", pa.int8()),  # OK, or EMPTY if neither title nor body has a word
        ("key", pa.int64()),  # equal for equal posts
        ("gist", pa.int64()),  # equal also where only changing values or spacing differ
        ("subject", pa.string()),  # the title's own words; the body's first, if it says too little
        ("lead", pa.string()),  # the first own words after those
        ("terms", pa.binary()),  # see `terms`, for these three
        ("marks", pa.binary()),
        ("sums", pa.binary()),
        ("vector", pa.binary()),  # an int8 a dimension, for the subject and for the rest
        ("body_vector", pa.binary()),
        ("embedding", pa.binary()),  # likewise, by a sentence encoder; null without one
        ("body_embedding", pa.binary()),
    ]
)
_LONGEST_TITLE, _OPENING, _LONGEST_TAGS = 60, 32, 3  # in chunks
_BROAD, _NARROW = 0.04, 0.06  # the mean share of the posts that have a tenant's ten commonest words
_CROWD = 30  # posts with every sentence of a post, as in an outage
_BYTES_AT_ONCE = 3 * 2**20


def tally(scorer: Scorer, posts: pa.Table) -> dict[str, Tenant]:
    """Count the words and passages of posts with `scope`, `text` and `body`."""
    return added(part for some in _read(scorer, posts) for part in some.tally().items())


def describe(scorer: Scorer, posts: pa.Table, tenants: Tenants) -> pa.Table:
    """Add the columns of `DESCRIPTION`. A post's do not depend on the others in the batch."""
    parts = [_Reading.of(some, tenants).description(scorer) for some in _read(scorer, posts)]
    found = pa.concat_tables(parts or [DESCRIPTION.empty_table()])
    return pa.table([*posts.columns, *found.columns], [*posts.schema.names, *DESCRIPTION.names])


def reads_alike(one: ModelSpec, other: ModelSpec) -> bool:
    """Tell whether one model's descriptions will do for the other."""

    def reading(spec: ModelSpec) -> tuple[object, ...]:
        encoder = spec.sentences and replace(spec.sentences, encoder="", revision=None)
        words = spec.tokens, spec.relations, spec.synonyms, spec.judge is None
        return spec.vectors_fingerprint, spec.dimensions, encoder, words

    return reading(one) == reading(other)


def _read(scorer: Scorer, posts: pa.Table) -> Iterator[Passages]:
    sizes = sum(pc.binary_length(posts[n]).fill_null(0).to_numpy() + 50 for n in ("text", "body"))
    firsts = np.flatnonzero(starts_of(np.cumsum(sizes) // _BYTES_AT_ONCE))
    reader = reader_of(scorer.spec)
    for first, count in zip(firsts, np.diff(firsts, append=len(posts)), strict=True):
        yield Passages.of(posts.slice(first, count), reader)


@dataclass(frozen=True)
class _Reading:
    """Each chunk's part in its post. One in neither `subject` nor `rest` is stock, or a value."""

    passages: Passages
    tenants: Tenants
    lines: Ints
    changing: Bools
    subject: Bools
    rest: Bools

    @classmethod
    def of(cls, passages: Passages, tenants: Tenants) -> "_Reading":
        chunks, post, title = passages.chunks, passages.post, passages.in_title

        def in_post(chosen: Bools) -> Ints:
            return np.bincount(post, chosen)[post] if len(post) else post

        lines = passages.line_counts(tenants)
        changing = passages.changing(tenants, lines)
        own = ~passages.stock(tenants, lines, changing) & ~changing
        own &= ~(
            chunks.before(changing) & (chunks.has(w.OPENS) | ~chunks.has(w.CONTENT))
        )  # "at", "(order"
        # A sentence such as "Please help, it is urgent" goes, if another says more.
        telling = chunks.has(w.TELLING | w.NUMBER | w.FAULT) & own
        own &= np.isin(chunks.line, chunks.line[telling]) | (in_post(telling) == 0)
        own |= in_post(own) == 0
        vague = in_post(telling & title) < 2
        long = in_post(own & title) > _LONGEST_TITLE
        opening = _opening(own & (title | vague), post)
        subject = np.where(vague | long, opening, own & title)
        return cls(passages, tenants, lines, changing, subject, own & ~subject)

    def description(self, scorer: Scorer) -> pa.Table:
        chunks, post = self.passages.chunks, self.passages.post
        key = _hashes(chunks.joined(np.ones(len(chunks), bool), PLAIN))
        gist = _hashes(chunks.joined(~self.changing, SQUASHED, ""))
        telling = np.bincount(post, chunks.has(w.TELLING) & ~self.changing, len(key))
        gist = np.where(telling > 1, gist, key) if scorer.spec.judge else key
        subject, lead = (
            pc.utf8_trim_whitespace(pc.binary_join_element_wise(s[::2], s[1::2], _large(" ")))
            for s in map(chunks.joined, (self.subject, _opening(self.rest, post)))
        )
        bag, stems = self._bag(scorer, key)
        present = np.bincount(post, minlength=len(key)) > 0
        with_rest = pc.binary_length(lead).to_numpy() > 0
        embeddings = [pa.nulls(len(key))] * 2
        if scorer.sentences:
            embeddings = [
                to_column(scorer.sentences.embed(texts), has)
                for texts, has in ((subject, present), (lead, with_rest))
            ]
        columns = [
            np.where(present, OK, EMPTY), key, gist, subject, lead,
            *bag.columns(self._traits(len(key))),
            to_column(_summed(bag, stems, t.SUBJECT), present),
            to_column(_summed(bag, stems, t.REST), with_rest), *embeddings,
        ]  # fmt: skip
        return pa.table(columns, DESCRIPTION.names).cast(DESCRIPTION)

    def _bag(self, scorer: Scorer, keys: Ints) -> tuple[t.Bag, Floats]:
        """Return the posts' terms, and a unit vector for each stem."""
        passages, words = self.passages, self.passages.chunks.words
        role = t.SUBJECT * self.subject + t.REST * self.rest
        role += t.NAME * self._capitalised() + t.FAULT * self._fault_codes() + t.TAG * self._tags()
        flags = role[words.chunk] | t.flags_of(words.classes)
        wanted = (words.classes & (w.CONTENT | w.FAULT) > 0) | self.subject[words.chunk]
        at = np.flatnonzero(wanted & (~self.changing | self.subject)[words.chunk])
        post, flags = passages.post[words.chunk[at]], flags[at]
        used = np.bincount(words.ids[at], minlength=len(words.stems)) > 0
        spelt, ids = list(compress(words.stems, used)), (used.cumsum() - 1)[words.ids[at]]
        bag = t.Bag.of(len(keys), post, words.terms[at], flags, ids)
        vectors = scorer.encoder.lexicon.vectors
        stems = vectors.lookup([stem[:60] for stem in spelt] or ["a"])
        norms = row_norms(stems)
        stems /= np.maximum(norms, 1e-30).astype(np.float32)[:, None]
        holders = passages.posts_with(self.tenants, bag.post, bag.terms)
        bag = bag.weighed(holders, self._sizes(len(keys)), norms[bag.stem] / vectors.median_norm)
        phrased = (flags & t.SUBJECT > 0) & (words.classes[at] & (w.CONTENT | w.CODE) == w.CONTENT)
        ids, owner = ids[phrased], post[phrased]
        pairs = np.flatnonzero(owner[1:] == owner[:-1])
        joined = w.joined_terms(spelt, ids[pairs], ids[pairs + 1])
        bag = bag.plus(owner[pairs], joined, t.PAIR).plus(*self._dropped_openings(), t.FAULT)
        return bag.plus(np.arange(len(keys)), t.key_terms(keys), 0), stems

    def _capitalised(self) -> Bools:
        """Find capitals that mark a name: not those of a line's start, nor of Title Case."""
        chunks = self.passages.chunks
        inner = chunks.has(w.CAPITAL) & chunks.has(w.CONTENT) & ~chunks.opens
        if not len(inner):
            return inner
        capitals, content = (np.bincount(chunks.line, x) for x in (inner, chunks.has(w.CONTENT)))
        return inner & ((capitals < 3) | (capitals < content - 1))[chunks.line]

    def _tags(self) -> Bools:
        """Find what files a title under something: "Android: …", "[Backport] …", "… (iOS)"."""
        chunks = self.passages.chunks
        place, last = places_in(chunks.text), np.full(chunks.texts, -1)
        ends = chunks.has(w.LABELS) & (place < _LONGEST_TAGS)
        last[chunks.text[ends]] = place[ends]
        tags = (place <= last[chunks.text]) | chunks.has(w.BRACKETED)
        return tags & self.passages.in_title & self.subject

    def _fault_codes(self) -> Bools:
        chunks = self.passages.chunks
        return chunks.after(w.BEFORE_FAULT) & chunks.has(w.NUMBER) & ~chunks.trimming

    def _dropped_openings(self) -> tuple[Ints, Ints]:
        """A stock sentence that opens a title may be an outage, so two posts must agree on it."""
        passages, chunks = self.passages, self.passages.chunks
        line = np.flatnonzero(chunks.opens)
        opens = starts_of(chunks.text)[line] & passages.in_title[line]
        if not len(line):
            return line, line
        kept, telling = (
            np.add.reduceat(x, line, dtype=np.int64)
            for x in (self.subject | self.rest, chunks.has(w.TELLING))
        )
        dropped = opens & (kept == 0) & (telling > 1)
        return passages.post[line[dropped]], passages.line_terms[dropped]

    def _sizes(self, count: int) -> Ints:
        sizes = np.zeros(count, np.int64)
        for scope, rows in self.passages.scopes.items():
            sizes[rows] = self.tenants.get(scope, Tenant()).posts
        return sizes

    def _traits(self, count: int) -> dict[str, Floats]:
        post, title = self.passages.post, self.passages.in_title
        rare = (self.subject | self.rest) & (self.lines < _CROWD)
        alike, breadth = np.full(count, np.inf), np.zeros(count)
        for scope, rows in self.passages.scopes.items():
            breadth[rows] = _breadth(self.tenants.get(scope, Tenant()))
        np.minimum.at(alike, post[self.subject], self.lines[self.subject])
        return {
            "alike": np.where(np.isinf(alike), 1, alike),
            "borrowed": np.bincount(post, self.subject & ~title, count) > 0,
            "breadth": breadth,
            "crowd": np.bincount(post, rare, count) == 0,
        }


def _breadth(tenant: Tenant) -> float:
    """Return 0 for a site of one subject, up to 1 for one whose posts share no jargon."""
    everyone = tenant.posts + t.UNSEEN_POSTS
    common = np.flatnonzero(tenant.counts > everyone * _BROAD / 10)
    jargon = tenant.counts[common[~np.isin(tenant.terms[common], w.SAYING_NOTHING)]]
    share = np.sort(jargon)[-10:].sum() / 10 / everyone
    return float(np.clip((_NARROW - share) / (_NARROW - _BROAD), 0, 1))


def _opening(chosen: Bools, post: Ints) -> Bools:
    """Keep each post's first chosen chunks."""
    opening = np.zeros(len(chosen), bool)
    opening[chosen] = places_in(post[chosen]) < _OPENING
    return opening


def _summed(bag: t.Bag, stems: Floats, role: int) -> Ints:
    """Posts without any known word share one direction, so that they meet."""
    some = (bag.flags & role > 0) & (bag.stem >= 0)
    starts = bag.post[some].searchsorted(np.arange(bag.posts + 1))
    weights = csr_array((bag.pull[some], bag.stem[some], starts), (bag.posts, len(stems)))
    sums = weights @ stems
    sums[~sums.any(axis=1)] = 1
    return quantised(sums)


def _hashes(texts: pa.Array) -> Ints:
    """Hash each title together with its body."""
    posts = pc.binary_join_element_wise(texts[::2], texts[1::2], _large("\n"))
    spelt = posts.cast(pa.large_binary()).to_pylist()
    return np.frombuffer(b"".join(blake2b(text, digest_size=8).digest() for text in spelt), "<i8")


def _large(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())
