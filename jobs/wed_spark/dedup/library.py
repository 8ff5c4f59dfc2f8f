"""`find_duplicates`: one corpus to its groups, with no state."""

import os
from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from wed_spark.dedup.index import fit_centroids
from wed_spark.dedup.placing import Placer
from wed_spark.dedup.questions import QuestionColumns, with_problems
from wed_spark.dedup.state import dedup_threshold
from wed_spark.errors import WedError
from wed_spark.model.loading import Model, as_model
from wed_spark.runtime.shipping import cores, ship


def find_duplicates(
    df: DataFrame,
    id: str = "qid",
    text: str = "question",
    model: "Model | str | os.PathLike[str]" = "default",
    *,
    within: str | Sequence[str] = (),
    threshold: float | None = None,
) -> DataFrame:
    """Return `id`, `cluster_id` and `wed_score` for every question.

    The ids are checked and the index is fitted at once; the rest is lazy, and nothing is cached.
    """
    if df.isStreaming:
        raise WedError(
            "find_duplicates needs a whole corpus, not a stream. "
            "Schedule `wed dedup` on the stream's output."
        )
    loaded = as_model(model)
    limit = dedup_threshold(loaded, threshold)
    columns = QuestionColumns(id, text, [within] if isinstance(within, str) else within)
    rows = with_problems(columns.select(df, "The DataFrame", "{}="))
    example = F.min(
        F.when(F.col("problem").isNotNull(), F.struct("problem", F.col("id").cast("string")))
    )
    count, bad, first = rows.agg(
        F.count(F.when(~F.col("repeat"), 1)), F.count("problem"), example
    ).collect()[0]
    if bad:
        raise WedError(
            f"{bad:,} rows of the DataFrame have no usable id; for id {first[1]}, {first[0]}. "
            "Filter or mend them first."
        )
    questions = rows.where(~F.col("repeat")).select("id", "text", "scope")
    spark = df.sparkSession
    placer = Placer(
        ship(spark, loaded),
        fit_centroids(questions, count, loaded),
        limit,
        lambda frame: frame,
        cores(spark),
    )
    return placer.place(questions, None, count)[0].select("id", "cluster_id", "wed_score")
