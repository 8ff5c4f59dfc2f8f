"""Smaller tables. Each keeps its source's median length, so that no weight changes."""

import json
from collections.abc import Sequence

import numpy as np

from wed_core.word_table import row_norms
from wed_spark.errors import WedError
from wed_spark.vectors.table import VectorTable, word_table


def most_frequent(table: VectorTable, count: int) -> VectorTable:
    """Keep the first rows: vector files list their words from frequent to rare."""
    if table.header.kind == "pieces":
        raise WedError(
            "--top cannot trim sub-word vectors, which have no list of words. "
            "Trim them to a corpus with --input."
        )
    words, rows = json.loads(table.arrays["words"].tobytes()), table.arrays["word_rows"]
    kept = np.flatnonzero(rows < count)
    return word_table(
        [words[at] for at in kept], table.arrays["matrix"][:count], table.header.source_format,
        word_rows=rows[kept], median_norm=table.median_norm,
    )  # fmt: skip


def only_words(table: VectorTable, words: Sequence[str]) -> VectorTable:
    """Keep the vectors of these tokens, in their order."""
    matrix = table.lookup(words)
    known = np.flatnonzero(row_norms(matrix) > 0)
    if not len(known):
        raise WedError(
            "No word of the input has a vector, so nothing would be left. "
            "Check --text and the language."
        )
    return word_table(
        [words[at] for at in known.tolist()],
        matrix[known],
        table.header.source_format,
        median_norm=table.median_norm,
    )
