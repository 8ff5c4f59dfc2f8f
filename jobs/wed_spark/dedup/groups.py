"""Matches to groups that do not chain.

Questions are taken in order, stored ones first and then by id. One is kept unless it matches an
earlier kept question; then it joins the best of those. Spark does this for all at once, in a
fixed number of steps in which each question tells its neighbours what it has become.
"""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, StringType

STEPS = 6
_KEPT, _OPEN, _MEMBER = 2, 1, 0


def id_order(id: Column, kind: DataType) -> Column:
    """Return a key that sorts ids. Among strings the shorter is first, so "9" is before "10"."""
    return (
        F.struct(F.length(id).alias("length"), id.alias("id"))
        if isinstance(kind, StringType)
        else id
    )


def members(matches: DataFrame) -> DataFrame:
    """Return id, cluster_id and wed_score for each question that joins another's group."""
    kind, a, b, stored = matches.schema["a"].dataType, F.col("a"), F.col("b"), F.col("b_stored")
    b_first = stored | (id_order(b, kind) < id_order(a, kind))

    def link(own: Column, other: Column, other_first: Column) -> Column:
        return F.struct(own.alias("id"), other.alias("other"), other_first.alias("other_first"))

    both_ways = F.explode(F.array(link(a, b, b_first), link(b, a, ~b_first)))
    links = matches.select(both_ways.alias("link"), "wed_score").select(
        "link.*", "wed_score", F.lit(_OPEN).alias("heard")
    )
    for _ in range(STEPS):
        # Any earlier neighbour kept: a member. All of them members, or none at all: kept.
        strongest = F.max(F.when(F.col("other_first"), F.col("heard")).otherwise(_MEMBER)).over(
            Window.partitionBy("id")
        )
        links = links.select(
            F.col("other").alias("id"),
            F.col("id").alias("other"),
            (~F.col("other_first")).alias("other_first"),
            "wed_score",
            (_KEPT - strongest).alias("heard"),
        )
    # Rounded, so that the last bits of a score do not choose between two kept questions.
    choice = F.struct(
        -F.round("wed_score", 5),
        id_order(F.col("other"), kind).alias("order"),
        "other",
        "wed_score",
    )
    best = (
        links.where(F.col("other_first") & (F.col("heard") == _KEPT))
        .groupBy("id")
        .agg(F.min(choice).alias("best"))
    )
    return best.select("id", F.col("best.other").alias("cluster_id"), "best.wed_score")
