"""Give each pending question a group, leaving the stored ones as they are."""

from dataclasses import dataclass

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from wed_core.arrays import Ints
from wed_spark.dedup.groups import id_order, members
from wed_spark.dedup.index import located
from wed_spark.dedup.neighbours import judged_neighbours
from wed_spark.runtime.shipping import Shipped
from wed_spark.tables.reading import Keep

STATE_COLUMNS = ("id", "text", "scope", "key", "cell", "place", "cluster_id", "wed_score")
_MIN_COSINE = 0.75  # spares a large corpus the scoring of hopeless candidates
_QUESTIONS_PER_TASK = 250_000


@dataclass(frozen=True)
class Placer:
    """The index and the rule of one run."""

    shipped: Shipped
    centroids: Ints
    threshold: float
    keep: Keep
    cores: int

    def tasks(self, count: int) -> int:
        """Return how many tasks so many questions deserve."""
        return self.cores * (1 + count // (self.cores * _QUESTIONS_PER_TASK))

    def relocate(self, stored: DataFrame, count: int) -> DataFrame:
        """Move stored questions into the cells of new centroids."""
        found = located(
            stored.drop("key", "cell", "place").repartition(self.tasks(count)),
            self.centroids,
            self.shipped,
        )
        return self.keep(found.withColumn("cell", F.col("cells")[0]).select(*STATE_COLUMNS))

    def place(
        self, pending: DataFrame, stored: DataFrame | None, count: int
    ) -> tuple[DataFrame, DataFrame]:
        """Return the pending questions with the state's columns added, and the judged pairs."""
        found = located(pending.repartition(self.tasks(count)), self.centroids, self.shipped)
        questions = self.keep(_with_twins(found, stored))
        fresh = questions.where(
            F.col("key").isNotNull() & F.col("twin").isNull() & (F.col("first") == F.col("id"))
        )
        kept = (
            None
            if stored is None
            else stored.where(F.col("key").isNotNull() & (F.col("id") == F.col("cluster_id")))
        )
        min_cosine = _MIN_COSINE if len(self.centroids) > 1 else -2.0
        judged = self.keep(
            judged_neighbours(
                fresh, kept, self.shipped, self.threshold, min_cosine, self.tasks(count)
            )
        )
        joined = members(judged.where("match")).toDF("first", "joined", "joined_score")
        placed = questions.join(joined, "first", "left").withColumns(
            {
                "cell": F.col("cells")[0],
                "cluster_id": F.coalesce("twin.cluster_id", "joined", "first"),
                "wed_score": F.coalesce(
                    "twin.wed_score", "joined_score", F.when(F.col("key").isNotNull(), 1.0)
                ),
            }
        )
        return placed.drop("first", "twin", "joined", "joined_score", "cells"), judged


def _with_twins(questions: DataFrame, stored: DataFrame | None) -> DataFrame:
    """Collapse equal token lists: onto the `first` pending one, or a stored `twin`'s group."""
    id, kind = F.col("id"), questions.schema["id"].dataType
    # Questions without a key stand alone, and are spread out so that no task gets them all.
    same_tokens = Window.partitionBy("key", F.when(F.col("key").isNull(), id)).orderBy(
        id_order(id, kind)
    )
    questions = questions.withColumn("first", F.first(id).over(same_tokens))
    if stored is None:
        return questions.withColumn(
            "twin",
            F.when(F.lit(False), F.struct(id.alias("cluster_id"), F.lit(0.0).alias("wed_score"))),
        )
    twins = (
        stored.where(F.col("key").isNotNull())
        .groupBy("key")
        .agg(F.min(F.struct("cluster_id", "wed_score")).alias("twin"))
    )
    return questions.join(twins, "key", "left")
