"""The tables that a run leaves, and the few rows of them that its report shows."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from wed_spark.dedup.night import Night

_LARGEST, _MEMBERS_SHOWN, _EXAMPLES, _CHARACTERS_SHOWN = 10, 5, 10, 500


def matches(placed: DataFrame, questions: DataFrame) -> DataFrame:
    """Return the new and edited questions that joined another's group."""
    kept = questions.where(F.col("id") == F.col("cluster_id")).select(
        "cluster_id", F.col("text").alias("cluster_text")
    )
    tonight = placed.where(F.col("reason").isin("new", "edited"))
    joined = tonight.where(F.col("id") != F.col("cluster_id")).join(kept, "cluster_id")
    return joined.select("id", "text", "cluster_id", "cluster_text", "wed_score")


def changes(night: Night, placed: DataFrame) -> DataFrame:
    """Return each earlier id whose group is another now, and why."""
    moved = placed.where(F.col("old_cluster_id") != F.col("cluster_id")).select(
        "id", "old_cluster_id", "cluster_id", "reason"
    )
    if night.removed is None:
        return moved
    return moved.unionByName(
        night.removed.select("id", "old_cluster_id", "reason"), allowMissingColumns=True
    )


def changes_by_rebuild(before: DataFrame, questions: DataFrame) -> DataFrame:
    """Compare a rebuilt state with the one before it."""
    old, new = (
        before.select("id", F.col("cluster_id").alias("old_cluster_id")),
        questions.select("id", "cluster_id"),
    )
    if old.schema["id"].dataType != new.schema["id"].dataType:
        old, new = (
            frame.select(*(F.col(name).cast("string") for name in frame.columns))
            for frame in (old, new)
        )
    moved = old.join(new, "id", "left").where(
        ~F.col("old_cluster_id").eqNullSafe(F.col("cluster_id"))
    )
    return moved.withColumn("reason", F.lit("rebuilt"))


def group_sizes(questions: DataFrame) -> tuple[dict[int, int], list[Any]]:
    """Return the number of groups of each size above 1, and the ids of some of the largest."""
    sizes = (
        questions.where(F.col("id") != F.col("cluster_id"))
        .groupBy("cluster_id")
        .agg((F.count("*") + 1).alias("size"))
    )
    rows = (
        sizes.groupBy("size").agg(F.count("*"), F.min("cluster_id"), F.max("cluster_id")).collect()
    )
    rows.sort(key=lambda row: -row[0])
    largest = [(row[0], id) for row in rows for id in (row[2:] if row[1] > 1 else row[2:3])]
    return {row[0]: row[1] for row in reversed(rows)}, largest[:_LARGEST]


def largest_groups(questions: DataFrame, largest: list[Any]) -> list[dict[str, Any]]:
    """Return each of these groups' kept question and a few of its members."""
    if not largest:
        return []
    chance = F.lit(0.0)
    for size, id in largest:
        chance = F.when(F.col("cluster_id") == F.lit(id), 4 * _MEMBERS_SHOWN / size).otherwise(
            chance
        )
    drawn = F.pmod(F.xxhash64("id"), F.lit(2**31)) / 2**31 < chance
    chosen = questions.where(
        F.col("cluster_id").isin([id for _, id in largest])
        & (drawn | (F.col("id") == F.col("cluster_id")))
    )
    rows = chosen.select(
        "id", "cluster_id", F.substring("text", 1, _CHARACTERS_SHOWN).alias("text"), "wed_score"
    ).collect()
    rows.sort(key=lambda row: (row.id != row.cluster_id, row.id))
    return [
        {
            "id": id,
            "size": size,
            "questions": [row for row in rows if row.cluster_id == id][: _MEMBERS_SHOWN + 1],
        }
        for size, id in largest
    ]


def example_matches(found: DataFrame) -> list[tuple[str, str]]:
    """Return some matches, chosen by hash."""
    short = found.where(
        (F.length("text") <= _CHARACTERS_SHOWN) & (F.length("cluster_text") <= _CHARACTERS_SHOWN)
    )
    return [
        (row.cluster_text, row.text)
        for row in short.orderBy(F.xxhash64("id")).limit(_EXAMPLES).collect()
    ]
