"""Inputs of pairs: their columns, and a labelled sample on the driver."""

import logging
from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from wed_core.text.rules import MAX_CHARACTERS
from wed_spark.errors import WedError
from wed_spark.storage.location import java_errors
from wed_spark.tables.columns import PairColumns, bad_label, column, label_value, refuse_label
from wed_spark.tables.options import Source
from wed_spark.tables.reading import Input, open_input

log = logging.getLogger(__name__)
_MAX_SAMPLE_CHARACTERS = 60_000_000


def open_pairs(spark: SparkSession, source: Source, columns: PairColumns) -> Input:
    """Find an input, and check that every part of it has the same columns for a pair."""
    found = open_input(spark, source, columns.expected())
    found.require_same_names(columns.resolve)
    return found


def labelled(found: Input, columns: PairColumns) -> tuple[DataFrame, int, int]:
    """Return the labelled rows as left, right and label; their number; and their characters."""
    frame = found.read().frame
    left, right, label = columns.resolve(frame, found.name)
    if label is None:
        raise WedError(
            f"{found.name} has no label column. It has: {', '.join(frame.columns)}. "
            "Choose one with --label."
        )
    pairs = frame.select(
        *(
            F.substring(column(name).cast("string"), 1, MAX_CHARACTERS + 1).alias(side)
            for name, side in ((left, "left"), (right, "right"))
        ),
        label_value(frame, label).alias("label"),
        bad_label(frame, label).alias("bad"),
    )
    size = F.when(F.col("label").isNotNull(), F.length("left") + F.length("right"))
    with java_errors(f"Cannot read {found.name}"):
        count, characters, bad = pairs.agg(F.count("label"), F.sum(size), F.min("bad")).collect()[0]
    refuse_label(bad, label, found.name)
    return pairs.where(F.col("label").isNotNull()).drop("bad"), count, characters or 0


@dataclass(frozen=True)
class Sample:
    """Labelled pairs in an order that does not depend on the files, out of `available`."""

    lefts: list[str | None]
    rights: list[str | None]
    labels: list[bool]
    available: int


def labelled_sample(found: Input, columns: PairColumns, limit: int, seed: int) -> Sample:
    """Collect the labelled pairs; of a huge input, those with the lowest hashes."""
    pairs, count, characters = labelled(found, columns)
    limit = min(limit, max(1, count * _MAX_SAMPLE_CHARACTERS // max(characters, 1)))
    if count > limit:
        log.warning(
            "%s has %s labelled pairs; using a sample of %s, chosen by hash",
            found.name,
            f"{count:,}",
            f"{limit:,}",
        )
    rows = (
        pairs.orderBy(F.xxhash64("left", "right", F.lit(seed)), "left", "right", "label")
        .limit(limit)
        .collect()
    )
    return Sample(
        [row[0] for row in rows], [row[1] for row in rows], [row[2] for row in rows], count
    )
