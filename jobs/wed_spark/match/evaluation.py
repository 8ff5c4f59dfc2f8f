"""How often a query's known duplicate is among its first matches."""

from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from wed_spark.match.matching import itself
from wed_spark.match.sides import Side
from wed_spark.questions.given import unguarded
from wed_spark.questions.names import name_of

TOPS = (1, 3, 10)


def evaluate(
    rows: DataFrame, queries: Side, stored: Side, pairs: DataFrame, by: str
) -> dict[str, Any]:
    """Any member of the duplicate's group counts. `pairs` name their two sides `by` id or text."""

    def named(column: str) -> Column:
        return (name_of if by == "id" else F.trim)(unguarded(column))

    known = (
        pairs.where("label").select(named("left"), named("right")).toDF("left", "right").distinct()
    )
    asked = queries.rows.select(named(by), "seq", itself()).toDF("asked", "a", "self")
    posts = stored.rows.select(named(by), "cluster", itself()).toDF("stored", "cluster", "other")

    def resolved(some: DataFrame, query: str, post: str) -> DataFrame:
        both = some.join(asked, F.col(query) == F.col("asked")).join(
            posts, F.col(post) == F.col("stored")
        )
        return both.where(F.col("self") != F.col("other")).select("left", "right", "a", "cluster")

    # Two files may use the same ids, so a pair is turned round only if it fits no other way.
    forward = resolved(known, "left", "right")
    turned = resolved(
        known.join(forward.select("left", "right"), ["left", "right"], "left_anti"), "right", "left"
    )
    truth = forward.union(turned).join(
        rows.select("a", "cluster", "rank"), ["a", "cluster"], "left"
    )
    found = [F.count_distinct(F.when(F.col("rank") <= top, F.col("a"))) for top in TOPS]
    used, count, *hits = truth.agg(
        F.count_distinct("left", "right"), F.count_distinct("a"), *found
    ).collect()[0]
    rates = {
        f"top_{top}": round(n / count, 4) if count else None
        for top, n in zip(TOPS, hits, strict=True)
    }
    return {"queries": count, "pairs": used, "pairs_not_found": known.count() - used, **rates}
