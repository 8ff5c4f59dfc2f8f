"""groups/, suggestions/ and kept/."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from wed_spark.engine.evidence import DAY
from wed_spark.engine.grouping import STORED
from wed_spark.engine.ranking import SUGGESTIONS
from wed_spark.engine.ties import Pair
from wed_spark.questions.work import Work
from wed_spark.state.manifest import Columns
from wed_spark.tables.columns import key

_WEEK = 7 * DAY


def groups(work: Work, questions: DataFrame, count: int, newest: float | None) -> DataFrame:
    """Return the `count` groups of two or more, from questions with their `best_id`.

    Weeks are counted back from the `newest` time in the state, if it has times.
    """
    heads = questions.where(F.col("seq") != F.col("cluster")).select("cluster").distinct()
    rows = questions.join(work.lookup(heads, count), "cluster", "left_semi")
    cells = [F.count("*").alias("size")]
    if newest is not None:
        weeks = F.floor((F.lit(newest) - F.col("time")) / _WEEK)
        cells += [
            F.timestamp_seconds(F.min("time")).alias("first"),
            F.timestamp_seconds(F.max("time")).alias("last"),
            F.count(F.when(weeks == 0, 1)).alias("last_7_days"),
            F.count(F.when(weeks == 1, 1)).alias("previous_7_days"),
        ]
    # The text is joined afterwards, since Spark would sort every member's to aggregate it.
    sizes = rows.groupBy("cluster").agg(*cells)
    best = questions.where(F.col("id") == F.col("best_id"))
    best = best.select("cluster", "cluster_id", "best_id", F.col("text").alias("best_text"))
    return best.join(work.lookup(sizes, count), "cluster").drop("cluster")


def kept(questions: DataFrame, columns: Columns) -> DataFrame:
    """Return each group's best post, from questions with their `best_id`."""
    own = {name: F.col(name) for name in ("id", "cluster_id", "text")}
    own |= {"body": F.col("body")} if columns.body else {}
    own |= {"time": F.timestamp_seconds("time")} if columns.time else {}
    own |= {f"carried_{n}" if key(n) in own else n: F.col("carried")[n] for n in columns.carry}
    best = questions.where(F.col("id") == F.col("best_id"))
    return best.select(*(cell.alias(name) for name, cell in own.items()))


def suggestions(
    work: Work, questions: DataFrame, pairs: DataFrame | None, count: int, refused: list[Pair]
) -> DataFrame:
    """Return the best earlier groups of tonight's unmerged posts, but for those `refused`."""
    if pairs is None:
        pairs = work.listed([], "a long, b long, relevance double, score double, suggested boolean")
        pairs = pairs.withColumn("reasons", F.array(F.lit("")))
    pairs = pairs.where("suggested").select(
        "a", F.pmod("b", F.lit(-STORED)).alias("b"), "relevance", "score", "reasons"
    )
    if refused:
        both_ways = work.listed([*refused, *(pair[::-1] for pair in refused)], "a long, b long")
        pairs = pairs.join(both_ways, ["a", "b"], "left_anti")
    earlier = questions.select("seq", "id", "text", "cluster", "cluster_id")
    rows = earlier.toDF("b", "match_id", "match_text", "cluster", "cluster_id").join(
        work.lookup(pairs, 30 * count), "b"
    )
    alone = questions.where(F.col("tonight") & (F.col("seq") == F.col("cluster")))
    rows = rows.join(work.lookup(alone.select("seq", "id").toDF("a", "id"), count), "a")
    order = F.desc("relevance"), F.col("b")
    rows = work.spread(rows.where(F.col("cluster") != F.col("a")), count, "a")
    best = rows.withColumn(
        "rank", F.row_number().over(Window.partitionBy("a", "cluster").orderBy(*order))
    )
    best = best.where("rank = 1").withColumn(
        "rank", F.row_number().over(Window.partitionBy("a").orderBy(*order))
    )
    names = "id", "rank", "match_id", "match_text", "cluster_id", F.col("score").alias("wed_score")
    return best.where(F.col("rank") <= SUGGESTIONS).select(*names, "reasons")
