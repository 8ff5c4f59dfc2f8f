"""Step 4. Give every pending question an anchor, and leave none kept that matches a kept one."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import BooleanType, StructField, StructType

from wed_core.arrays import Ints
from wed_spark.dedup.candidates import Candidates
from wed_spark.dedup.grouping import STORED, Grouping, Ties, no_ties
from wed_spark.dedup.judging import Judge
from wed_spark.dedup.neighbours import Queries
from wed_spark.dedup.sweeping import swept
from wed_spark.index.reach import Reach
from wed_spark.runtime.progress import counting

DECISION = "decision"  # the `stop` of a match that a moderator's no forbade
_PAIR = ["a", "b", "b_id", "score", "stop"]
_POPULAR = 12  # a kept question with so many matches may be one of several that head a crowd
_WORTH_A_SWEEP = 0.2  # the share of the unsure that prove wrongly kept


def best_pairs(
    found: Candidates, pairs: DataFrame, reach: Reach, ties: Callable[[], Ties]
) -> DataFrame:
    """Group the judged pairs, and return each question's best with a kept one, as `swept` does.

    A kept question whose search members had crowded is searched for again, among the kept alone.
    """
    work, judge = found.work, found.judge
    known, turn = [pairs.select(*_PAIR, "full", F.lit(0).alias("turn"))], 0
    while True:
        grouped = work.keep(_grouped(judge, work.union(*known), reach, ties))
        unsure = grouped.where(F.col("joins").isNull()).select("a")
        members = grouped.where("joins").select("a", "b")
        if not (count := unsure.count()):
            break
        again = _searched_again(found, reach, unsure, count, members)
        news = again.where(judge.match)
        if not (wrong := news.coalesce(1).select("a").distinct().count()):
            break
        turn += 1
        searched = unsure.select("a", F.col("a").alias("b"), F.lit(-1.0).alias("score"))
        known += [
            rows.withColumn("turn", F.lit(turn))
            for rows in (again.select(*_PAIR, "full"), searched)
        ]
        if wrong > _WORTH_A_SWEEP * count + reach.count:
            with counting(work.spark, found.count, "questions") as progress:
                crowd = swept(judge, _crowd(found, members, news).repartition(1), no_ties, progress)
                known.append(work.keep(crowd.where("joins").select(*_PAIR)))
    return grouped.where(F.col("joins").isNotNull())


def _grouped(judge: Judge, pairs: DataFrame, reach: Reach, ties: Callable[[], Ties]) -> DataFrame:
    """One task streams the pairs, and does little with each. The unsure have a null `joins`."""
    lowest, names = judge.lowest, [*_PAIR, "joins"]

    def group(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        grouping, unsure, matched, searched = Grouping(ties()), [], [], []
        for batch in _whole_lists(batches):
            a, b, score, match, full, turn = (
                batch[name].to_numpy(zero_copy_only=False)
                for name in ("a", "b", "score", "match", "full", "turn")
            )
            rows, joins = grouping.best(a, b, match, score >= lowest)
            # By names alone: Spark may have marked a column as never null, and the unsure are.
            columns = [*batch.select(_PAIR).take(rows).columns, pa.array(joins)]
            yield pa.RecordBatch.from_arrays(columns, names)
            asking, starts, lengths = np.unique(a, return_index=True, return_counts=True)
            latest = np.maximum.reduceat(turn, starts)
            hiding = full & (turn == np.repeat(latest, lengths)) & grouping.are_members(b)
            unsure.append(asking[np.add.reduceat(hiding.astype(int), starts) >= reach.count // 2])
            searched.append(asking[latest > 0])
            matched.append(b[match & (b >= 0)])
        if unsure:
            unsure += [np.setdiff1d(_popular(matched), np.concatenate(searched))] * bool(
                reach.probes
            )
            ranks = np.unique(np.concatenate(unsure))
            ranks = ranks[~grouping.are_members(ranks)]
            blanks = [pa.nulls(len(ranks), column.type) for column in columns[1:]]
            yield pa.RecordBatch.from_arrays([pa.array(ranks), *blanks], names)

    flags = {
        "match": judge.match,
        "full": F.coalesce("full", F.lit(False)),
        "turn": F.coalesce("turn", F.lit(0)),
    }
    # Rounded, so that the last bits of a score do not choose between two kept questions.
    ordered = (
        pairs.withColumns(flags).coalesce(1).sortWithinPartitions("a", -F.round("score", 5), "b")
    )
    kinds = [(name, pairs.schema[name].dataType) for name in _PAIR] + [("joins", BooleanType())]
    return ordered.mapInArrow(group, StructType([StructField(*kind) for kind in kinds]))


def _whole_lists(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Cut the batches anew, so that each question's pairs are in one."""
    rest: list[pa.RecordBatch] = []
    for batch in filter(len, batches):
        [batch] = pa.Table.from_batches([*rest, batch]).combine_chunks().to_batches()
        a = batch["a"].to_numpy()
        if last := int(a.searchsorted(a[-1])):
            yield batch[:last]
        rest = [batch[last:]]
    yield from rest


def _popular(matched: list[Ints]) -> Ints:
    """A crowd can fill many cells, whose first questions find nothing in the few they probe."""
    ranks, counts = np.unique(np.concatenate(matched), return_counts=True)
    return ranks[counts >= _POPULAR]


def _searched_again(
    found: Candidates, reach: Reach, unsure: DataFrame, count: int, members: DataFrame
) -> DataFrame:
    work, wider = found.work, found.generous(count, found.count + found.stored_count)
    asking = found.queries.join(work.lookup(unsure.toDF("rank"), count), "rank", "left_semi")
    gone = work.lookup(members.select(F.col("a").alias("rank")), found.count)
    kept = found.targets(found.queries.join(gone, "rank", "left_anti"))
    return found.search(
        [Queries(asking, count, Reach(wider.count, wider.probes, reach.floor))], kept
    )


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
