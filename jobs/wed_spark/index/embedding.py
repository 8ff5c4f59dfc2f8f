"""What the index knows about a post. It is worked out once, and stored beside the text."""

import re
import zlib
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wed_core.arrays import Bools, Ints
from wed_core.baselines import text_directions
from wed_core.byte_vectors import quantised
from wed_core.texts import Texts
from wed_spark.index.vectors import ROWS_AT_ONCE, packed, to_column
from wed_spark.model.encoder import EMPTY, OK, as_arrow
from wed_spark.model.scorer import Scorer

BODY_CHARACTERS = 2_000  # the rest of a longer body is neither read nor stored
_GIST_CHARACTERS = 1_000
_LETTERS = re.compile(r"[^\s!-@\[-`{-~]{2,}")

DESCRIPTION = pa.schema(
    [
        ("status", pa.int8()),  # of the title, as the encoder has it; only OK has a vector
        ("key", pa.int64()),  # equal for equal tokens, in title and body
        ("words", pa.binary()),  # the CRC-32 of each token, in order, as little-endian uint32
        ("body_words", pa.binary()),
        ("vector", pa.binary()),  # an int8 a dimension
        ("body_vector", pa.binary()),
    ]
)


def embed(scorer: Scorer, texts: pa.Array) -> Ints:
    """Return each text's vector: (texts, dimensions). Every vector of an index is made here.

    Texts without any known word share one direction, so that they meet.
    """
    if scorer.sentences:
        return scorer.sentences.embed(as_arrow(texts))
    encoder = scorer.encoder
    vectors = np.zeros((len(texts), encoder.lexicon.units.shape[1]), np.int8)
    for rows, (tokens,), status in encoder.batches(texts):
        tokens = Texts(tokens.ids, tokens.starts, tokens.lengths * (status == OK))
        for start in range(0, len(tokens), ROWS_AT_ONCE):
            some, lexicon = slice(start, start + ROWS_AT_ONCE), encoder.lexicon
            sums = text_directions(tokens.take(some), lexicon.units, lexicon.norms)
            sums[~sums.any(axis=1)] = 1
            vectors[rows][some] = quantised(sums)
    return vectors


def dimensions(scorer: Scorer) -> int:
    """Return the length of a model's vectors."""
    return (
        scorer.sentences.dimensions if scorer.sentences else scorer.encoder.lexicon.units.shape[1]
    )


def describe(scorer: Scorer, titles: pa.Array, bodies: pa.Array | None = None) -> pa.Table:
    """Return the columns of `DESCRIPTION` for these posts."""
    titles = as_arrow(titles)
    title = _Spelling.of(scorer, titles)
    scorable = title.status == OK
    spelled, vector = title.spelled, _vectors(scorer, titles, scorable)
    body_words = body_vector = pa.nulls(len(titles), pa.binary())
    if bodies is not None and bodies.null_count < len(bodies):
        bodies = pc.utf8_slice_codeunits(as_arrow(bodies), 0, BODY_CHARACTERS)
        body = _Spelling.of(scorer, bodies)
        gists = bodies if scorer.sentences else as_arrow(list(map(_gist, bodies.to_pylist())))
        body_vector = _vectors(scorer, gists, scorable & (body.status != EMPTY))
        body_words = body.words
        spelled = [a + b"\n" + b if b else a for a, b in zip(spelled, body.spelled, strict=True)]
    keys = np.frombuffer(b"".join(blake2b(text, digest_size=8).digest() for text in spelled), "<i8")
    columns = [pa.array(title.status), pa.array(keys), title.words, body_words, vector, body_vector]
    return pa.table(columns, schema=DESCRIPTION)


def _gist(body: str) -> str:
    """Each word once, and no numbers: a stack trace or a formula would drown what is asked."""
    start = body[:_GIST_CHARACTERS]
    return " ".join(dict.fromkeys(_LETTERS.findall(start.lower()))) or start


def _vectors(scorer: Scorer, texts: pa.Array, wanted: Bools) -> pa.Array:
    distinct = texts.filter(pa.array(wanted)).dictionary_encode()
    if not len(distinct):
        return pa.nulls(len(texts), pa.binary())
    rows = np.zeros(len(texts), np.int64)
    rows[wanted] = distinct.indices.to_numpy()
    return to_column(embed(scorer, distinct.dictionary)[rows], wanted)


@dataclass(frozen=True)
class _Spelling:
    """Texts as the model's token rules read them."""

    status: Ints
    spelled: list[bytes]
    words: pa.Array

    @classmethod
    def of(cls, scorer: Scorer, texts: pa.Array) -> "_Spelling":
        status, spelled = np.zeros(len(texts), np.int8), []
        words = [pa.nulls(0, pa.binary())]
        for rows, (tokens,), verdict in scorer.encoder.batches(texts):
            status[rows] = verdict
            counts = tokens.lengths * _has_ids(texts[rows], status[rows])
            ids = pa.array(Texts(tokens.ids, tokens.starts, counts).flat()[1]).dictionary_encode()
            known = scorer.encoder.lexicon.words
            used = [known[id].encode(errors="replace") for id in ids.dictionary.to_pylist()]
            hashes = np.array([zlib.crc32(word) for word in used], "<u4")
            words.append(packed(hashes[ids.indices.to_numpy()], 4 * counts, counts > 0))
            offsets = np.r_[0, np.cumsum(counts)].astype(np.int32)
            lists = pa.ListArray.from_arrays(offsets, pa.array(used, pa.binary()).take(ids.indices))
            spelled += pc.binary_join(lists, pa.scalar(b" ")).to_pylist()
        return cls(status, spelled, pa.concat_arrays(words))


def _has_ids(texts: pa.Array, status: Ints) -> Bools:
    """A cut body may have too many tokens to score, and still has them all."""
    return (status == OK) | (pc.utf8_length(texts).to_numpy() <= BODY_CHARACTERS)
