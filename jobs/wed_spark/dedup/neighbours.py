"""Inside each cell, find every probing question's nearest few and let the scorer judge them."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import BooleanType, DoubleType, StructField, StructType

from wed_core.arrays import Bools, Floats, Ints
from wed_spark.dedup.index import SCALE, best_columns, embed
from wed_spark.model.encoder import as_arrow
from wed_spark.model.scorer import Scorer
from wed_spark.runtime.shipping import Shipped

NEAREST = 16
REVIEW_MARGIN = 0.02  # pairs this far below the threshold are kept for review.csv
# A cell with more entries is cut into slices along `place`, each overlapping the next by half.
SLICE = 6_000
_ROWS_AT_ONCE, _BYTES_AT_ONCE = 40_000, 16 * 2**20


def judged_neighbours(
    pending: DataFrame,
    kept: DataFrame | None,
    shipped: Shipped,
    threshold: float,
    min_cosine: float,
    tasks: int,
) -> DataFrame:
    """Return pairs near or above the threshold: a, b, b_stored, wed_score, match.

    `pending` questions probe several cells and can be found in their first. Stored `kept` ones
    can only be found. Entries carry their text, which is smaller than its vector.
    """
    common = ["id", "text", "scope", "place", "key"]
    entries = pending.select(*common, F.posexplode("cells").alias("probe", "cell")).withColumn(
        "stored", F.lit(False)
    )
    if kept is not None:
        entries = entries.unionByName(
            kept.select(*common, "cell", F.lit(0).alias("probe"), F.lit(True).alias("stored"))
        )
    cells = entries.withColumn("cell", F.xxhash64("scope", "cell"))
    # Spark sizes tasks by bytes, and would give these few but costly bytes to one core.
    ordered = cells.repartition(tasks, "cell").sortWithinPartitions("cell", "place", "key", "id")
    id_type = pending.schema["id"].dataType
    schema = StructType(
        [
            StructField("a", id_type),
            StructField("b", id_type),
            StructField("b_stored", BooleanType()),
            StructField("wed_score", DoubleType()),
            StructField("match", BooleanType()),
        ]
    )

    def search(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for table, slices in _whole_slices(batches):
            yield _judge(table, slices, shipped.scorer(), threshold, min_cosine)

    return ordered.select(
        "cell", "id", "text", "stored", (F.col("probe") == 0).alias("home")
    ).mapInArrow(search, schema)


def _whole_slices(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[pa.Table, list[slice]]]:
    """Yield rows with the slices of them to search. Where the batches end changes no slice."""
    held: list[pa.RecordBatch] = []
    for batch in batches:
        held.append(batch)
        if sum(map(len, held)) >= _ROWS_AT_ONCE or sum(b.nbytes for b in held) >= _BYTES_AT_ONCE:
            table = pa.Table.from_batches(held).combine_chunks()
            *slices, unfinished = _slices(table.column("cell").to_numpy())
            if slices:
                yield table.slice(0, slices[-1].stop), slices
            held = table.slice(unfinished.start).to_batches()
    if sum(map(len, held)):
        table = pa.Table.from_batches(held).combine_chunks()
        yield table, _slices(table.column("cell").to_numpy())


def _slices(cells: Ints) -> list[slice]:
    bounds = [0, *(np.flatnonzero(cells[1:] != cells[:-1]) + 1).tolist(), len(cells)]
    return [
        slice(start, min(start + SLICE, stop))
        for first, stop in zip(bounds, bounds[1:], strict=False)
        for start in range(first, max(stop - SLICE // 2, first + 1), SLICE // 2)
    ]


def _judge(
    table: pa.Table, slices: list[slice], scorer: Scorer, threshold: float, min_cosine: float
) -> pa.RecordBatch:
    texts, ids = as_arrow(table.column("text")), table.column("id").combine_chunks()
    stored, home = (table.column(name).to_numpy() for name in ("stored", "home"))
    vectors = embed(scorer.encoder, texts)
    found = [
        rows.start + _nearest(vectors[rows], stored[rows], home[rows], min_cosine)
        for rows in slices
    ]
    a, b = np.concatenate(found, axis=1)
    # Two pending questions often find each other; they are scored once.
    flip = ~stored[b] & (a > b)
    a, b = np.divmod(
        np.unique(np.where(flip, b, a) * len(table) + np.where(flip, a, b)), len(table)
    )
    score, conflict = np.zeros(len(a)), np.zeros(len(a), bool)
    step = max(1, 2 * _BYTES_AT_ONCE * len(table) // max(texts.nbytes, 1))
    for start in range(0, len(a), step):
        some = slice(start, start + step)
        verdicts = scorer.judge(
            texts.take(a[some]),
            texts.take(b[some]),
            threshold,
            scorer.spec.conflicts,
            alike_too=False,
        )
        score[some], conflict[some] = verdicts.score, verdicts.conflict > 0
    near = (score >= threshold - REVIEW_MARGIN) & ~conflict
    columns = [
        ids.take(a[near]),
        ids.take(b[near]),
        pa.array(stored[b[near]]),
        pa.array(score[near]),
        pa.array(score[near] >= threshold),
    ]
    return pa.RecordBatch.from_arrays(columns, ["a", "b", "b_stored", "wed_score", "match"])


def _nearest(vectors: Floats, stored: Bools, home: Bools, min_cosine: float) -> Ints:
    """Return (2, candidates): the rows of a probing question and of one near it."""
    probing, pairs = np.flatnonzero(~stored), [np.zeros((2, 0), np.int64)]
    # Apart, so that a crowd of new questions cannot hide the stored one that they all repeat.
    for targets in (np.flatnonzero(home & stored), np.flatnonzero(home & ~stored)):
        for start in range(0, len(probing) if len(targets) else 0, 512):
            rows = probing[start : start + 512]
            cosines = vectors[rows] @ vectors[targets].T
            at = np.minimum(np.searchsorted(targets, rows), len(targets) - 1)
            itself = np.flatnonzero(targets[at] == rows)
            cosines[itself, at[itself]] = -np.inf
            close = cosines.max(axis=1) >= min_cosine * SCALE**2
            columns, best = best_columns(cosines[close], NEAREST)
            row, rank = np.nonzero(best >= min_cosine * SCALE**2)
            pairs.append(np.stack([rows[close][row], targets[columns[row, rank]]]))
    return np.concatenate(pairs, axis=1)
