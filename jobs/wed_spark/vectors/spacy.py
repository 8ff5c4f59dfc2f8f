"""The vectors in a spaCy model's folder, read without spaCy."""

import json
from collections.abc import Sequence
from pathlib import Path

import msgpack
import numpy as np

from wed_core.arrays import Ints
from wed_spark.errors import WedError
from wed_spark.vectors.table import VectorTable, word_table


def spacy_table(vocab: Path) -> VectorTable:
    """Read a model's `vocab` folder, in which words are known by their hashes."""
    matrix = np.load(vocab / "vectors").astype(np.float32, copy=False)
    row_of = msgpack.unpackb((vocab / "key2row").read_bytes(), strict_map_key=False)
    if not matrix.size or not row_of:
        raise WedError("this spaCy model has no word vectors; use one that ends in _md or _lg")
    strings = json.loads((vocab / "strings.json").read_bytes())
    rows = np.array([row_of.get(key, -1) for key in string_keys(strings).tolist()])
    order = np.argsort(rows, kind="stable")[(rows < 0).sum() :]  # rows run from frequent to rare
    return word_table([strings[at] for at in order], matrix, "spacy", word_rows=rows[order])


def string_keys(strings: Sequence[str]) -> Ints:
    """Return spaCy's key of each string: MurmurHash64A of its UTF-8, with seed 1."""
    encoded = [string.encode(errors="surrogatepass") for string in strings]
    sizes = np.array([len(data) for data in encoded])
    keys = np.zeros(len(strings), np.uint64)
    m, r = np.uint64(0xC6A4A7935BD1E995), np.uint64(47)
    for size in np.unique(sizes).tolist():
        rows = np.flatnonzero(sizes == size)
        padded = b"".join(encoded[row].ljust(size // 8 * 8 + 8, b"\0") for row in rows)
        *whole, tail = np.frombuffer(padded, "<u8").reshape(len(rows), -1).T
        h = np.full(len(rows), size, np.uint64) * m ^ np.uint64(1)
        for part in whole:
            k = part * m
            h = (h ^ (k ^ k >> r) * m) * m
        if size % 8:
            h = (h ^ tail) * m
        h = (h ^ h >> r) * m
        keys[rows] = h ^ h >> r
    return keys
