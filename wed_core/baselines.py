"""The simpler measures that WED is compared with, each for many pairs at once."""

import numpy as np

from wed_core.arrays import Floats, Ints
from wed_core.blocks import blocks
from wed_core.texts import Texts

_PAIRS_AT_ONCE = 1_024


def edit_distance(left: Texts, right: Texts, substitution: int) -> Ints:
    """Return edit distances. With `substitution` 2, it is the length outside the LCS."""
    distances = np.zeros(len(left), np.int64)
    for block in blocks(left, right, cells=20_000_000):  # only one row of cells is held
        b = np.ascontiguousarray(block.b.T)  # (batch, len_b)
        columns = np.arange(b.shape[1] + 1, dtype=np.int32)
        # Holding c(i, j) - j makes a run of insertions a running minimum.
        row = np.zeros((len(b), len(columns)), np.int32)
        distances[block.rows] = block.length_b
        for i, tokens in enumerate(block.a, 1):
            diagonal = row[:, :-1] + (tokens[:, None] != b) * np.int32(substitution) - 1
            row += 1
            np.minimum(row[:, 1:], diagonal, out=row[:, 1:])
            np.minimum.accumulate(row, axis=1, out=row)
            done = np.flatnonzero(block.length_a == i)
            distances[block.rows[done]] = row[done, block.length_b[done]] + block.length_b[done]
    return distances


def jaccard(left: Texts, right: Texts) -> Floats:
    """Return the share of distinct tokens that both texts have."""
    (keys_a, _), (keys_b, _) = _bag(left), _bag(right)
    both = np.intersect1d(keys_a, keys_b, assume_unique=True)
    shared, size_a, size_b = (
        np.bincount(k >> 32, minlength=len(left)) for k in (both, keys_a, keys_b)
    )
    return shared / np.maximum(size_a + size_b - shared, 1)


def tfidf_cosine(left: Texts, right: Texts, idf: Floats) -> Floats:
    """Return the cosine of the token counts, each times `idf[id]`."""
    (keys_a, count_a), (keys_b, count_b) = _bag(left), _bag(right)
    value_a, value_b = count_a * idf[keys_a & 0xFFFFFFFF], count_b * idf[keys_b & 0xFFFFFFFF]
    both, in_a, in_b = np.intersect1d(keys_a, keys_b, assume_unique=True, return_indices=True)
    dot = np.bincount(both >> 32, value_a[in_a] * value_b[in_b], len(left))
    square_a = np.bincount(keys_a >> 32, value_a**2, len(left))
    square_b = np.bincount(keys_b >> 32, value_b**2, len(left))
    return dot / np.maximum(np.sqrt(square_a * square_b), 1e-30)


def embedding_cosine(left: Texts, right: Texts, units: Floats, scales: Floats) -> Floats:
    """Return the cosine of the texts' summed vectors."""
    cosines = np.zeros(len(left))
    for start in range(0, len(left), _PAIRS_AT_ONCE):
        rows = slice(start, start + _PAIRS_AT_ONCE)
        a, b = (text_directions(side.take(rows), units, scales) for side in (left, right))
        cosines[rows] = np.einsum("ij,ij->i", a, b)
    return cosines


def text_directions(texts: Texts, units: Floats, scales: Floats) -> Floats:
    """Sum each text's `units[id] * scales[id]` in order, and scale the sum to length 1."""
    sums = np.zeros((len(texts), units.shape[1]), np.float32)
    order = np.argsort(-texts.lengths, kind="stable")
    for start in range(0, len(order), 256):  # few enough that their sums stay in cache
        rows = order[start : start + 256]
        some, total = texts.take(rows), np.zeros((len(rows), units.shape[1]), np.float32)
        for position in range(some.lengths[0]):
            ids = some.ids[some.starts[some.lengths > position] + position]
            vectors = units.take(ids, axis=0)
            vectors *= scales[ids, None]
            total[: len(ids)] += vectors
        sums[rows] = total / np.maximum(np.linalg.norm(total, axis=1, keepdims=True), 1e-30)
    return sums


def _bag(texts: Texts) -> tuple[Ints, Ints]:
    """Return the sorted distinct (text, token) keys, and their counts."""
    owner, ids = texts.flat()
    return np.unique(owner.astype(np.int64) << 32 | ids, return_counts=True)
