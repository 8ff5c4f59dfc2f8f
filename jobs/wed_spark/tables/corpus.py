"""Inputs of single texts, streamed to the driver."""

from collections.abc import Iterator, Sequence

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from wed_core.text.rules import MAX_CHARACTERS
from wed_spark.tables.columns import LAYOUTS, column, find_text, key
from wed_spark.tables.options import Source
from wed_spark.tables.reading import Input, open_input

_KNOWN = [("question",), *(layout[:2] for layout in LAYOUTS), ("text",)]
_TEXTS_PER_PARTITION = 200_000


def open_corpus(spark: SparkSession, source: Source, text: Sequence[str]) -> Input:
    """Find an input, and check that it has the text columns."""
    found = open_input(spark, source, [text] if text else _KNOWN)
    for frame, name in found.shapes():
        _text_columns(frame, text, name)
    return found


def stream_texts(found: Input, text: Sequence[str], limit: int | None = None) -> Iterator[str]:
    """Yield the texts in the order of their hashes, holding one partition at a time."""
    frame = found.read().frame
    names = {name for part, what in found.shapes() for name in _text_columns(part, text, what)}
    cells = [
        F.substring(column(name).cast("string"), 1, MAX_CHARACTERS + 1)
        for name in frame.columns
        if key(name) in set(map(key, names))
    ]
    texts = frame.select(F.explode(F.array(*cells)).alias("text")).where("text is not null")
    order = [F.xxhash64("text"), F.col("text")]
    if limit:
        texts = texts.orderBy(*order).limit(limit)
    else:
        texts = texts.repartitionByRange(
            1 + texts.count() // _TEXTS_PER_PARTITION, *order
        ).sortWithinPartitions(*order)
    return (row[0] for row in texts.toLocalIterator())


def _text_columns(frame: DataFrame, text: Sequence[str], what: str) -> list[str]:
    keys = set(map(key, frame.columns))
    wanted = text or next((names for names in _KNOWN if keys.issuperset(names)), _KNOWN[0])
    return [find_text(frame, name, what, "--text") for name in wanted]
