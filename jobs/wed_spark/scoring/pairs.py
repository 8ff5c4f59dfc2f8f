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
from wed_core.text.rules import MAX_CHARACTERS
from wed_spark.errors import WedError
from wed_spark.model.encoder import OK, STATUSES, as_arrow
from wed_spark.model.loading import Model, as_model, note_default_threshold
from wed_spark.model.scorer import Verdicts
from wed_spark.runtime.columns import as_text, named
from wed_spark.runtime.shipping import Shipped, ship
from wed_spark.runtime.tasks import on_every_core
from wed_spark.scoring.watching import Watch
from wed_spark.tables.columns import find_text, key
from wed_spark.tables.markup import html_to_text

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
    loaded = as_model(model).overruled(threshold, conflicts)
    if model == "default":
        note_default_threshold(loaded, threshold)
    return with_scores(on_every_core(df), left, right, ship(df.sparkSession, loaded))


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
    frame: DataFrame,
    left: str,
    right: str,
    shipped: Shipped,
    watch: Watch | None = None,
    html: bool = False,
) -> DataFrame:
    """Add the output columns. `watch` is told of every batch."""

    def judge(batches: Batches) -> Iterator[pd.DataFrame]:
        if html:
            batches = ((a.map(plain_text), b.map(plain_text)) for a, b in batches)
        for v in _judged(batches, shipped, shipped.spec.conflicts, watch):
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


def plain_text(markup: Any) -> Any:
    """Parse HTML. What is too long may have been cut on its way here, and so stays too long."""
    return (
        html_to_text(markup)
        if isinstance(markup, str) and len(markup) <= MAX_CHARACTERS
        else markup
    )


def _judged(
    batches: Batches, shipped: Shipped, conflicts: Sequence[str], watch: Watch | None = None
) -> Iterator[Verdicts]:
    for lefts, rights in _gathered((_arrow(left), _arrow(right)) for left, right in batches):
        verdicts = shipped.scorer().judge(lefts, rights, shipped.spec.threshold, conflicts)
        if watch:
            watch.saw(lefts, rights, verdicts)
        yield verdicts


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
