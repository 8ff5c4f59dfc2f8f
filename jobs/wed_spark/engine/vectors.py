"""Vectors of one byte a dimension: their blend, and their form in Arrow."""

import numpy as np
import pyarrow as pa

from wed_core.arrays import Bools, Floats, Ints
from wed_core.byte_vectors import lengths, quantised

VECTORS = ["vector", "body_vector", "embedding", "body_embedding"]
ROWS_AT_ONCE = 4_096
_BODY_WEIGHT = np.float32(0.6)


def units(vectors: Ints) -> Floats:
    """Return quantised rows at length 1. A row of zeros stays one."""
    floats = vectors.astype(np.float32)
    floats /= lengths(floats)[:, None]
    return floats


def blended(subjects: Ints, rests: Ints | None, present: Bools) -> Ints:
    """Return one vector a post. One without a body keeps its subject's."""
    if rests is None:
        return subjects
    vectors, with_rest = subjects.copy(), np.flatnonzero(present)
    for start in range(0, len(with_rest), ROWS_AT_ONCE):
        rows = with_rest[start : start + ROWS_AT_ONCE]
        vectors[rows] = quantised(units(subjects[rows]) + _BODY_WEIGHT * units(rests[rows]))
    return vectors


def search_vectors(posts: pa.Table) -> Ints:
    """Return what described posts are searched by: their embeddings, or else their word vectors."""
    kind = "embedding" if posts["embedding"].null_count < len(posts) else "vector"
    rests = posts[f"body_{kind}"]
    return blended(to_matrix(posts[kind]), some_matrix(rests), np.asarray(rests.is_valid()))


def to_column(matrix: Ints, present: Bools | None = None) -> pa.Array:
    """Return the rows' bytes as a binary column, null where they are not present."""
    present = np.ones(len(matrix), bool) if present is None else present
    return packed(matrix[present], present * (matrix.shape[1] * matrix.itemsize), present)


def packed(values: Ints, sizes: Ints, present: Bools) -> pa.Array:
    """Cut an array's bytes into a binary column, with so many bytes a row."""
    offsets = np.r_[0, np.cumsum(sizes)].astype(np.int32)
    parts = np.packbits(present, bitorder="little"), offsets, values.ravel()
    return pa.Array.from_buffers(pa.binary(), len(sizes), list(map(pa.py_buffer, parts)))


def unpacked(column: pa.Array | pa.ChunkedArray, kind: type) -> tuple[Ints, Ints]:
    """Return a binary column's bytes as one array of `kind`, and where each row's begin and end."""
    whole = column
    if isinstance(whole, pa.ChunkedArray):  # combining copies even a single chunk
        whole = whole.chunk(0) if whole.num_chunks == 1 else whole.combine_chunks()
    if not len(whole):
        return np.zeros(0, kind), np.zeros(1, np.int64)
    _, offsets, data = whole.buffers()
    width = np.dtype(np.int64 if pa.types.is_large_binary(whole.type) else np.int32)
    bounds = np.frombuffer(offsets, width, len(whole) + 1, width.itemsize * whole.offset)
    values: Ints = np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]].view(kind)
    return values, (bounds - bounds[0]) // values.itemsize


def some_matrix(column: pa.Array | pa.ChunkedArray) -> Ints | None:
    """Return `to_matrix`, unless all are null."""
    return to_matrix(column) if column.null_count < len(column) else None


def to_matrix(column: pa.Array | pa.ChunkedArray, kind: type = np.int8) -> np.ndarray:
    """Undo `to_column`. A null becomes a row of zeros."""
    values, bounds = unpacked(column, kind)
    present, width = np.diff(bounds) > 0, int(np.diff(bounds).max(initial=1))
    if present.all():
        return values.reshape(len(column), width)
    matrix: Ints = np.zeros((len(column), width), kind)
    matrix[present] = values.reshape(-1, width)
    return matrix
