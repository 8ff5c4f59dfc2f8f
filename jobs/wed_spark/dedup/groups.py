"""Step 4. Give every pending question an anchor, and leave none kept that matches a kept one."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from wed_spark.dedup.candidates import Candidates
from wed_spark.dedup.grouping import STORED, Grouping, Ties, no_ties
from wed_spark.dedup.neighbours import Queries
from wed_spark.dedup.sweeping import swept
from wed_spark.dedup.work import Work
from wed_spark.index.reach import DEEPEST, Reach
from wed_spark.runtime.progress import counting

DECISION = "decision"  # the `stop` of a match that a moderator's no forbade
_PAIR = ["a", "b", "b_id", "score", "stop"]
_POPULAR = 12  # a kept question with so many matches may be one of several that head a crowd
_SHARE_OF_PAIRS = 0.05  # of the first search's, that a later one may judge to look deeper
_WORTH_A_SWEEP = 0.2  # the questions that a search moves, for each that it was unsure of
# A search reads the whole corpus. One that moves a smaller share of many questions is the last.
_WORTH_ANOTHER_SEARCH = 0.03


def best_pairs(
    found: Candidates, pairs: DataFrame, reach: Reach, by_cell: bool, ties: Callable[[], Ties]
) -> DataFrame:
    """Group the judged pairs, and return each question's best with a kept one, as `swept` does.

    A kept question whose search members had crowded is searched for again, among the kept alone.
    The others, the members, are `gone` from that search.
    """
    work, judge = found.work, found.judge
    known, lists = [pairs.select(*_PAIR)], pairs.where("watched").select("a", "b")
    searched: list[DataFrame] = []
    settled = False
    while True:
        matches = work.union(*known).where(judge.match)
        members = work.keep(_members(matches, ties))
        gone = work.lookup(members.select("a"), members.count())
        if settled:
            break
        unsure = work.keep(_unsure(found, reach, gone, lists, matches, searched))
        if not (count := int(unsure.count())):
            break
        again = _searched_again(found, reach, unsure, count, gone, by_cell)
        news = again.where(judge.match)
        loose = work.keep(_loose(work, members, news))
        if not (moving := int(loose.count())):
            break
        known.append(again.select(*_PAIR))
        searched.append(unsure)
        others = lists.join(work.lookup(unsure, count), "a", "left_anti")
        lists = work.union(others, again.where("watched").select("a", "b"))
        settled = found.many and moving < _WORTH_ANOTHER_SEARCH * found.count
        if moving > reach.count + (0 if settled else _WORTH_A_SWEEP * count):
            with counting(work.spark, moving, "questions") as progress:
                crowd = swept(judge, _crowd(found, loose, news).repartition(1), no_ties, progress)
                known.append(work.keep(crowd.where("joins").select(*_PAIR)))
    misses = _nearest_misses(found, work.union(*known), gone).withColumn("joins", F.lit(False))
    return work.keep(work.union(members.withColumn("joins", F.lit(True)), misses))


def _best_first() -> list[Column]:
    """Rounded, so that the last bits of a score do not choose between two kept questions.

    Spark's `round` would build two BigDecimals for every comparison of the sort.
    """
    return [-F.rint(F.col("score") * 1e5), F.col("b")]


def _members(matches: DataFrame, ties: Callable[[], Ties]) -> DataFrame:
    """Return the matches that make members. One task streams them, so it gets no other pair."""

    def group(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        grouping = Grouping(ties())
        for batch in batches:
            yield batch.take(grouping.chosen(batch["a"].to_numpy(), batch["b"].to_numpy()))

    ordered = matches.coalesce(1).sortWithinPartitions("a", *_best_first())
    return ordered.mapInArrow(group, matches.schema)


def _unsure(
    found: Candidates,
    reach: Reach,
    gone: DataFrame,
    lists: DataFrame,
    matches: DataFrame,
    searched: list[DataFrame],
) -> DataFrame:
    """Return the kept questions whose full list is mostly members, and the popular ones.

    A crowd can fill many cells, whose first questions find nothing in the few they probe. A trial
    takes any match for a find, so after one, a question that matched only members is unsure too.
    """
    one = F.lit(1)
    signs = found.work.union(
        lists.join(gone.toDF("b"), "b", "left_semi").select("a", one.alias("hiding")),
        matches.where(F.col("b") >= 0).select(F.col("b").alias("a"), one.alias("matched")),
        matches.select("a", F.lit(found.many).alias("matching")),
        *(rows.withColumn("searched", one) for rows in searched),
    )
    crowded = F.count("hiding") * found.stride(reach) > reach.count // 2
    popular = (F.count("matched") >= _POPULAR) & F.lit(bool(reach.probes))
    once = (popular | F.max("matching")) & (F.count("searched") == 0 if searched else F.lit(True))
    kept = signs.join(gone, "a", "left_anti").groupBy("a").agg((crowded | once).alias("unsure"))
    return kept.where("unsure").select("a")


def _nearest_misses(found: Candidates, pairs: DataFrame, gone: DataFrame) -> DataFrame:
    """Return each kept question's best pair with another kept one."""
    close = pairs.where(F.col("score") >= found.judge.lowest)
    kept = close.join(gone, "a", "left_anti").join(gone.toDF("b"), "b", "left_anti")
    place = F.row_number().over(Window.partitionBy("a").orderBy(*_best_first()))
    return kept.withColumn("place", place).where("place = 1").select(*_PAIR)


def _searched_again(
    found: Candidates, reach: Reach, unsure: DataFrame, count: int, gone: DataFrame, by_cell: bool
) -> DataFrame:
    work, wider = found.work, found.generous(count)
    asking = found.queries.join(work.lookup(unsure.toDF("rank"), count), "rank", "left_semi")
    kept = found.targets(found.queries.join(gone.toDF("rank"), "rank", "left_anti"))
    deeper = min(DEEPEST, int(_SHARE_OF_PAIRS * reach.count * found.count / count))
    floor = reach.floor if wider.probes else wider.floor
    again = Queries(asking, count, Reach(max(reach.count, deeper), wider.probes, floor))
    if by_cell and again.broadcasts(found.judge.index) > 1:  # they have the first search's cells
        return found.search([replace(again, reach=reach)], kept, by_cell)
    return found.search([again], kept)


def _loose(work: Work, members: DataFrame, news: DataFrame) -> DataFrame:
    """Return those wrongly kept, and their members."""
    wrong = news.coalesce(1).select(F.col("a").alias("b")).distinct()
    return work.union(wrong.toDF("a"), members.join(wrong, "b").select("a"))


def _crowd(found: Candidates, loose: DataFrame, news: DataFrame) -> DataFrame:
    """Return the loose questions and those that they match, which may be wrongly kept as well."""
    work = found.work
    ranks = work.lookup(work.union(loose, news.select("b").toDF("a")).toDF("rank"), found.count)
    return found.targets(found.queries).join(ranks, "rank", "left_semi")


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
