"""Judge the pending posts against the earlier ones, and give each its anchor."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from wed_core.arrays import Ints
from wed_spark.dedup.posts import Posts
from wed_spark.dedup.rules import Rule
from wed_spark.engine.cells import probe_count
from wed_spark.engine.evidence import DAY
from wed_spark.engine.grouping import MATCHES, MAX_MATCHES, ROUNDS, STORED, Grouping
from wed_spark.engine.judge import DECISION, DOUBTED
from wed_spark.engine.ranking import Aim
from wed_spark.engine.ties import Ties
from wed_spark.errors import WedError
from wed_spark.model.encoder import OK
from wed_spark.questions.searching import Search
from wed_spark.questions.work import nullable
from wed_spark.runtime.batches import Batches, chunks
from wed_spark.state.manifest import Totals

_AUDIT = 2**61  # added to the seq of a post that is also searched for by brute force
_MOST_AUDITED, _AUDIT_PRODUCTS, _FEWEST_MATCHES = 2_000, 10**9, 20
_AUDIT_PRODUCTS_A_POST = 2_000  # a large run may spend so many on its audit
_IS_MATCH = "duplicate and b = anchor"


def search_of(posts: Posts, rule: Rule, audited: int = 0) -> Search:
    """Set the pending posts against the earlier. Stored ones come before all of tonight's.

    About so many are `audited`: searched for a second time, in every cell.
    """
    work, bodies, own = posts.describer.work, bool(rule.columns.body), F.col("seq")
    aim = replace(
        Aim.to_merge(rule.model.spec, rule.threshold, bodies), window=rule.window or np.inf
    )
    pending = posts.pending and posts.pending.where(
        (F.col("status") == OK) & (own == F.col("original.seq"))
    )
    pending = pending and pending.withColumns({"group": own, "anchor": own})
    placed = {"seq": own, "group": F.col("cluster"), "anchor": F.col("anchor")}
    staying = posts.staying and posts.staying.where(F.col("status") == OK).withColumns(
        {name: seq + STORED for name, seq in placed.items()}
    )
    stored = work.union(pending, staying).withColumn("self", own)
    if pending is None:
        return Search(posts.describer, posts.tenants, aim, stored, 0, stored, bodies)
    reach, time = F.lit(aim.window * DAY + 1), F.col("time")
    limits = {
        "since": F.coalesce(time - reach, F.lit(-np.inf)),
        "until": F.coalesce(time + reach, F.lit(np.inf)),
    }
    queries = pending.withColumns({"self": own, "limit": own, "exact": F.lit(False)} | limits)
    if audited:
        drawn = queries.where(F.pmod(F.xxhash64("key"), F.lit(posts.count)) < audited)
        queries = work.union(
            queries, drawn.withColumns({"seq": own + _AUDIT, "exact": F.lit(True)})
        )
    return Search(posts.describer, posts.tenants, aim, queries, posts.count, stored, bodies)


def audit_size(posts: Posts, before: Totals | None) -> int:
    """Return how many posts to audit; none if, going by the state, too few would have a match."""
    large = sum(tenant.posts for tenant in posts.tenants.values() if len(tenant.centroids) > 1)
    products = max(_AUDIT_PRODUCTS, _AUDIT_PRODUCTS_A_POST * posts.count)
    size = large and min(posts.count // 10, _MOST_AUDITED, products // large)
    seen = before.duplicates / before.questions if before and before.questions > posts.count else 1
    return size if size * seen >= _FEWEST_MATCHES else 0


def audit(posts: Posts, pairs: DataFrame, audited: int) -> tuple[DataFrame, dict[str, Any]]:
    """Take the audit's pairs out. Return the others, and the summary's `index`."""
    largest = max(posts.tenants.values(), key=lambda tenant: tenant.posts)
    index: dict[str, Any] = {
        "cells": len(largest.centroids),
        "probes": probe_count(largest),
        "recall": None,
    }
    if audited:
        ways = [
            F.max(F.col("a") >= _AUDIT).alias("exact"),
            F.max(F.col("a") < _AUDIT).alias("found"),
        ]
        matched = pairs.where("duplicate").groupBy(F.col("a") % _AUDIT).agg(*ways).where("exact")
        [(count, found)] = matched.agg(F.count("*"), F.count(F.when(F.col("found"), 1))).collect()
        index |= {
            "sampled_matches": count,
            "recall": round(found / count, 3) if count >= _FEWEST_MATCHES else None,
        }
    return pairs.where(F.col("a") < _AUDIT), index


@dataclass(frozen=True)
class Grouper:
    """One task takes all the matches in order. `ties` makes the decisions' there."""

    search: Search
    pending: DataFrame
    ties: Callable[[], Ties] | None = None

    def placed(self, pairs: DataFrame) -> DataFrame:
        """Return the pending posts with `anchor`, `anchor_id`, `near`, `score` and `stop`."""
        work, names = self.search.describer.work, [*MATCHES, "b_id"]
        matches = [self._copies().toDF(*names), pairs.where(_IS_MATCH).select(*names)]
        found = self._grouped(work.union(*matches))
        for _ in range(ROUNDS):
            doubts = found.where("doubt").select("a", "b")
            if not (count := doubts.count()):
                break
            search = replace(self.search, queries=self.pending)  # with the copies
            more = search.about(doubts, count).judged(doubts, "id").where(_IS_MATCH).select(*names)
            if more.isEmpty():
                break
            found = self._grouped(work.union(*(matches := [*matches, more])))
        members = found.where("not doubt").drop("doubt")
        if np.isfinite(self.search.aim.window):  # a copy that heads a group may be no match's `b`
            own = self.pending.select(F.col("seq").alias("b"), "id")
            members = members.join(work.lookup(own, self.search.count), "b", "left")
            members = members.withColumn("b_id", F.coalesce("b_id", "id")).drop("id")
        return self._with_places(members, pairs)

    def _copies(self) -> DataFrame:
        first, days = F.col("original"), (F.col("time") - F.col("original.time")) / DAY
        copies = self.pending.where(F.col("seq") != first.seq)
        return copies.select("seq", first.seq, F.lit(1.0), F.lit(True), days, first.id)

    def _grouped(self, matches: DataFrame) -> DataFrame:
        """Return the members, and the pairs that are in `doubt`."""
        ties, window = self.ties, self.search.aim.window

        def group(batches: Batches) -> Iterator[pa.RecordBatch]:
            for table in chunks(batches, MAX_MATCHES + 1):
                if len(table) > MAX_MATCHES:
                    raise WedError(
                        f"A run takes up to {MAX_MATCHES:,} matches. Give the input in parts."
                    )
                grouping = Grouping.of(table, ties and ties(), window)
                members, doubts = grouping.members(), grouping.doubts()
                both = pa.concat_tables([members, doubts], promote_options="default")
                ids = table["b_id"].take(_rows_of(both["b"].to_numpy(), table["b"].to_numpy()))
                both = both.append_column("b_id", ids).append_column(
                    "doubt", both["score"].is_null()
                )
                yield from both.combine_chunks().to_batches(100_000)

        schema = nullable(
            matches.select("a", "b", "score", "b_id", F.col("equal").alias("doubt")).schema
        )
        return self.search.describer.work.keep(matches.coalesce(1).mapInArrow(group, schema))

    def _with_places(self, members: DataFrame, pairs: DataFrame) -> DataFrame:
        """A member's `near` is its anchor, and a kept post's the kept one that it nearly joined."""
        work, count = self.search.describer.work, self.search.count
        kept = pairs.where("b = anchor").join(
            work.lookup(members.select(F.col("a").alias("b")), count), "b", "left_anti"
        )
        stop = F.when(F.col("duplicate"), DECISION).otherwise(F.col("stop")).alias("stop")
        misses = kept.select("a", "b", "score", stop, F.lit(False).alias("joins"))
        choice = F.struct("joins", "score", -F.col("b"), "b", "b_id", "stop")
        both = work.union(members.withColumn("joins", F.lit(True)), misses)
        best = both.groupBy("a").agg(F.max(choice).alias("best")).toDF("seq", "best")
        joins, other = F.col("best.joins"), F.pmod("best.b", F.lit(-STORED))
        places = {
            "anchor": F.when(joins, other).otherwise(F.col("seq")),
            "anchor_id": F.when(joins, F.col("best.b_id")).otherwise(F.col("id")),
            "near": F.when(~joins | (F.col("best.score") < 1), other),
            "score": F.col("best.score"),
            "stop": F.col("best.stop"),
        }
        return (
            self.pending.join(work.lookup(best, count), "seq", "left")
            .withColumns(places)
            .drop("best")
        )


def _rows_of(wanted: Ints, values: Ints) -> pa.Array:
    """Return a row that has each value, or null. Arrow's `index_in` takes far more memory."""
    order = np.argsort(values)
    rows = order.take(values[order].searchsorted(wanted), mode="clip")
    return pa.array(rows, mask=values[rows] != wanted)


def with_doubts(search: Search, staying: DataFrame, members: int) -> tuple[DataFrame, int]:
    """Judge the stored merges by tonight's model. Mark and count those that it would not make."""
    work, merged = search.describer.work, F.col("seq") != F.col("anchor")
    pairs = search.stored.where(merged).select("seq", "anchor").toDF("a", "b")
    found = replace(search, queries=search.stored).about(pairs, members).judged(pairs)
    upheld = found.where("duplicate").select(
        (F.col("a") - STORED).alias("seq"), F.lit(True).alias("upheld")
    )
    rows = staying.join(work.lookup(upheld, members), "seq", "left")
    doubted = merged & F.col("upheld").isNull()
    marks = {"stop": F.when(doubted, DOUBTED).otherwise(F.col("stop"))}
    marks["near"] = F.when(doubted, F.col("anchor")).otherwise(F.col("near"))
    return rows.withColumns(marks).drop("upheld"), rows.where(doubted).count()
