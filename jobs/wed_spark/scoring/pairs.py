"""`score_pairs` and `register_sql`: the scorer as iterator pandas UDFs."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from wed_core.conflicts.screen import KINDS
from wed_spark.errors import WedError
from wed_spark.model.encoder import OK, STATUSES, as_arrow
from wed_spark.model.loading import Model, as_model
from wed_spark.model.scorer import Verdicts
from wed_spark.runtime.columns import as_text, named
from wed_spark.runtime.shipping import Shipped, is_connect, ship
from wed_spark.tables.columns import find_text, key

OUTPUT_COLUMNS = ("wed_distance", "wed_score", "wed_duplicate", "wed_status", "wed_conflict")
# Parquet's reader hands over 4,096 rows at a time, too few to fill the kernel's blocks.
_ROWS_AT_ONCE = 90_000
_BYTES_AT_ONCE = 10 * 2**20

Batches = Iterator[tuple[pd.Series, pd.Series]]


def score_pairs(
    df: DataFrame,
    left: str = "question1",
    right: str = "question2",
    model: "Model | str | os.PathLike[str]" = "default",
    *,
    threshold: float | None = None,
    conflicts: str | Sequence[str] | None = None,
) -> DataFrame:
    """Add `wed_distance`, `wed_score`, `wed_duplicate`, `wed_status` and `wed_conflict`."""
    left, right = (
        find_text(df, name, "The DataFrame", "left= and right=") for name in (left, right)
    )
    refuse_taken_names(df, "The DataFrame")
    shipped = ship(df.sparkSession, as_model(model).overruled(threshold, conflicts))
    return with_scores(_on_every_core(df), left, right, shipped)


def register_sql(
    spark: SparkSession, model: "Model | str | os.PathLike[str]" = "default", *, prefix: str = "wed"
) -> None:
    """Register `wed_score(a, b)` and `wed_duplicate(a, b)`. A second model takes another prefix."""
    if not re.fullmatch(r"[A-Za-z_]\w*", prefix):
        raise WedError(f'The prefix "{prefix}" must be letters, digits and underscores.')
    shipped = ship(spark, as_model(model))

    def score(batches: Batches) -> Iterator[pd.Series]:
        yield from (pd.Series(verdicts.score) for verdicts in _judged(batches, shipped, ()))

    def duplicate(batches: Batches) -> Iterator[pd.Series]:
        for verdicts in _judged(batches, shipped, shipped.spec.conflicts):
            yield pd.Series(
                pd.arrays.BooleanArray(
                    verdicts.duplicate(shipped.spec.threshold), verdicts.status != OK
                )
            )

    spark.udf.register(f"{prefix}_score", _udf(score, "double"))
    spark.udf.register(f"{prefix}_duplicate", _udf(duplicate, "boolean"))


def refuse_taken_names(frame: DataFrame, what: str) -> None:
    """Refuse to overwrite a column of the user's."""
    if taken := [name for name in frame.columns if key(name) in OUTPUT_COLUMNS]:
        raise WedError(
            f"{what} already has the columns {', '.join(taken)}, which scoring adds. "
            "Drop or rename them."
        )


def with_scores(
    frame: DataFrame, left: str, right: str, shipped: Shipped, tally: Any = None
) -> DataFrame:
    """Add the output columns. `tally`, an accumulator, gets the tokens and those with a vector."""

    def judge(batches: Batches) -> Iterator[pd.DataFrame]:
        for v in _judged(batches, shipped, shipped.spec.conflicts):
            if tally is not None:
                tally.add((v.tokens, v.tokens_with_vector))
            yield pd.DataFrame(
                {
                    "distance": v.distance,
                    "score": v.score,
                    "status": v.status,
                    "conflict": v.conflict,
                }
            )

    # Spark computes a deterministic UDF again for every filter on its result.
    udf = _udf(
        judge, "distance double, score double, status byte, conflict byte"
    ).asNondeterministic()
    verdict = F.col("_wed_verdict")
    return (
        frame.withColumn("_wed_verdict", udf(as_text(left), as_text(right)))
        .withColumns(
            {
                "wed_distance": verdict["distance"],
                "wed_score": verdict["score"],
                "wed_duplicate": F.when(
                    verdict["status"] == OK,
                    (verdict["score"] >= shipped.spec.threshold) & (verdict["conflict"] == 0),
                ),
                "wed_status": named(verdict["status"], STATUSES),
                "wed_conflict": named(verdict["conflict"], (None, *KINDS)),
            }
        )
        .drop("_wed_verdict")
    )


def _udf(function: Callable[..., Any], returns: str) -> Any:
    return F.pandas_udf(function, returns)  # type: ignore[call-overload]


def _judged(batches: Batches, shipped: Shipped, conflicts: Sequence[str]) -> Iterator[Verdicts]:
    for lefts, rights in _gathered((_arrow(left), _arrow(right)) for left, right in batches):
        yield shipped.scorer().judge(lefts, rights, shipped.spec.threshold, conflicts)


def _arrow(series: pd.Series) -> pa.Array:
    return as_arrow(pa.array(series, from_pandas=True))


def _gathered(batches: Iterable[tuple[pa.Array, pa.Array]]) -> Iterator[tuple[pa.Array, pa.Array]]:
    lefts, rights, rows, size = [], [], 0, 0
    for left, right in batches:
        lefts.append(left)
        rights.append(right)
        rows, size = rows + len(left), size + left.nbytes + right.nbytes
        if rows >= _ROWS_AT_ONCE or size >= _BYTES_AT_ONCE:
            yield pa.concat_arrays(lefts), pa.concat_arrays(rights)
            lefts, rights, rows, size = [], [], 0, 0
    if rows:
        yield pa.concat_arrays(lefts), pa.concat_arrays(rights)


def _on_every_core(frame: DataFrame) -> DataFrame:
    """One task reads a whole row group, so rows from fewer files than cores are spread out."""
    if frame.isStreaming or is_connect(frame):
        return frame
    cores = frame.sparkSession.sparkContext.defaultParallelism
    return frame.repartition(cores) if 0 < len(frame.inputFiles()) < cores else frame
