"""Step 4. Give every pending question an anchor, and leave none kept that matches a kept one."""

from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from wed_spark.dedup.candidates import Candidates
from wed_spark.dedup.grouping import STORED, Grouping, Ties, no_ties
from wed_spark.dedup.neighbours import Queries
from wed_spark.dedup.sweeping import swept
from wed_spark.index.reach import Reach
from wed_spark.runtime.progress import counting

DECISION = "decision"  # the `stop` of a match that a moderator's no forbade
_MATCH = ["a", "b", "b_id", "score"]
_CROWDED_CELL = 0.8  # the share of members from which a cell's neighbours may hold the kept one


def best_pairs(
    found: Candidates, pairs: DataFrame, reach: Reach, ties: Callable[[], Ties]
) -> DataFrame:
    """Group the judged pairs, and return each question's best with a kept one, as `swept` does."""
    work, judge = found.work, found.judge
    judged, matches = [pairs], [pairs.where(judge.match).select(*_MATCH)]
    while True:
        members = work.keep(_members(work.union(*matches), ties))
        if not (again := _searched_again(found, pairs, reach, members)):
            break
        judged.append(again)
        known = work.union(*matches).select("a", "b")
        news = work.keep(
            again.where(judge.match).select(*_MATCH).join(known, ["a", "b"], "left_anti")
        )
        if news.isEmpty():
            break
        with counting(work.spark, found.count, "questions") as progress:
            crowd = swept(judge, _crowd(found, members, news).repartition(1), no_ties, progress)
            matches += [news, work.keep(crowd.where("joins").select(*_MATCH))]
    return _best(found, work.union(*judged), members)


def _members(matches: DataFrame, ties: Callable[[], Ties]) -> DataFrame:
    """One task streams the matches. It does little with each, and leaves nothing undecided."""

    def group(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        grouping = Grouping(ties())
        for batch in batches:
            yield batch.take(grouping.chosen(batch["a"].to_numpy(), batch["b"].to_numpy()))

    # Rounded, so that the last bits of a score do not choose between two kept questions.
    ordered = matches.coalesce(1).sortWithinPartitions("a", -F.round("score", 5), "b")
    return ordered.mapInArrow(group, matches.schema)


def _searched_again(
    found: Candidates, pairs: DataFrame, reach: Reach, members: DataFrame
) -> DataFrame | None:
    """Search among the kept alone, for the kept questions whose search members had crowded."""
    work = found.work
    if found.count <= reach.count // 2 or (count := members.count()) < reach.count // 2:
        return None
    ranks = work.lookup(members.select(F.col("a").alias("rank"), F.lit(1).alias("member")), count)
    listed = pairs.where("full").select("a", F.col("b").alias("rank")).join(ranks, "rank")
    crowded = listed.groupBy("a").count().where(F.col("count") >= reach.count // 2)
    crowded = crowded.select(F.col("a").alias("rank"))
    marked = found.queries.join(ranks, "rank", "left")
    if reach.probes:
        share = F.avg(F.coalesce("member", F.lit(0))).over(Window.partitionBy("cell"))
        dense = marked.select("rank", (share >= _CROWDED_CELL).alias("dense")).where("dense")
        crowded = crowded.union(dense.select("rank"))
    kept = marked.where(F.col("member").isNull())
    crowded = work.keep(crowded.join(ranks, "rank", "left_anti").distinct())
    if not (unsure := crowded.count()):
        return None
    wider = found.generous(unsure, found.count - count + found.stored_count)
    queries = found.queries.join(work.lookup(crowded, unsure), "rank", "left_semi")
    return found.search([Queries(queries, unsure, wider)], found.targets(kept))


def _crowd(found: Candidates, members: DataFrame, news: DataFrame) -> DataFrame:
    """Return those wrongly kept, their members, and the kept questions that they match."""
    work, wrong = found.work, news.select(F.col("a").alias("b")).distinct()
    loose = work.union(wrong.toDF("a"), members.join(wrong, "b").select("a"))
    ranks = work.union(
        loose.select(F.col("a").alias("rank"), F.lit(False).alias("settled")),
        news.select(F.col("b").alias("rank"), F.lit(True).alias("settled")),
    )
    ranks = ranks.groupBy("rank").agg(F.min("settled").alias("settled"))
    return found.targets(found.queries).join(work.lookup(ranks, found.count), "rank")


def _best(found: Candidates, judged: DataFrame, members: DataFrame) -> DataFrame:
    """Return a member's match, and the kept one that a kept question came closest to joining."""
    work, ranks = found.work, members.select(F.col("a").alias("b"))
    near = judged.where(F.col("score") >= found.judge.lowest)
    near = near.join(work.lookup(ranks, found.count), "b", "left_anti")
    options = work.union(
        members.select("a", F.lit(True).alias("joins"), "score", "b", "b_id"),
        near.select("a", F.lit(False).alias("joins"), "score", "b", "stop"),
    )
    order = Window.partitionBy("a").orderBy(F.desc("joins"), -F.round("score", 5), "b")
    return options.withColumn("n", F.row_number().over(order)).where("n = 1").drop("n")


def with_places(found: Candidates, best: DataFrame) -> DataFrame:
    """Return the pending questions with `anchor`, `anchor_id`, `near`, `score` and `stop`."""
    work, forbidden = found.work, found.judge.match & ~F.col("joins")
    best = best.withColumn("stop", F.when(forbidden, DECISION).otherwise(F.col("stop")))
    rows = found.pending.join(
        work.lookup(best.withColumnRenamed("a", "first"), found.count), "first", "left"
    )
    joins, other = F.coalesce("joins", F.lit(False)), F.pmod("b", F.lit(-STORED))
    copy = ~joins & (F.col("first") != F.col("seq"))  # of a kept question, in all its tokens
    places = {
        "anchor": F.when(joins, other).otherwise(F.col("first")),
        "anchor_id": F.when(joins, F.col("b_id")).otherwise(F.col("first_id")),
        "near": F.when(F.col("first") == F.col("seq"), other),
        "score": F.when(copy, 1.0).otherwise(F.col("score")),
        "stop": F.when(~copy, F.col("stop")),
    }
    return rows.withColumns(places).drop("first", "first_id", "joins", "b", "b_id", "cells")
