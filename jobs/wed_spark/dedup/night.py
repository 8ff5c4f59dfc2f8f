"""A night, from its changes to every question's group."""

import logging
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from wed_spark.dedup.decisions import in_groups
from wed_spark.dedup.groups import Grouper, audit, audit_size, search_of, with_doubts
from wed_spark.dedup.posts import count_and_describe
from wed_spark.dedup.tonight import Tonight
from wed_spark.engine.statistics import Tenants
from wed_spark.storage.provenance import Stopwatch

_LEAST_RECALL = 0.9
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Night:
    """The `placed` questions and those `staying`, both with `old_cluster_id`.

    A staying one is `touched` if its stored copy is out of date. `pairs` are those judged.
    """

    tenants: Tenants
    placed: DataFrame | None
    staying: DataFrame | None
    pairs: DataFrame | None
    described_anew: bool  # some of the staying
    summary: dict[str, Any]


def run_night(tonight: Tonight, watch: Stopwatch) -> Night:
    """Describe, search, judge and group."""
    work, rule, rulings = tonight.work, tonight.start.rule, tonight.rulings
    before = tonight.stored.state.manifest.totals if tonight.stored else None
    with watch.step(
        "index", f"Reading {tonight.total if tonight.reread else tonight.pending:,} questions"
    ):
        posts = count_and_describe(tonight)
    placed, staying, pairs, summary = None, posts.staying, None, dict[str, Any](index={})

    with watch.step("match", "Judging the nearest posts, and grouping the matches"):
        if posts.pending is not None:
            audited = audit_size(posts, before)
            search = search_of(posts, rule, audited)
            pairs = search.judged(search.shortlists(), "id")
            pairs, summary["index"] = audit(posts, pairs, audited)
            placed = Grouper(search, posts.pending, rulings.ties).placed(pairs)
        if rule.moved_from and before and staying is not None:
            merges = before.duplicates
            staying, doubted = with_doubts(search_of(posts, rule), staying, merges)
            summary["moved_on"] = {"from": rule.moved_from, "merges": merges, "doubted": doubted}
    if (recall := summary["index"].get("recall")) is not None and recall < _LEAST_RECALL:
        log.warning(
            "The index found only %.0f%% of the matches that brute force found in a sample",
            100 * recall,
        )

    heads = rulings.joined(work, work.union(placed, staying)) if tonight.total else None
    staying = staying and _with_touched(staying, heads, rulings.joins_groups)
    return Night(
        posts.tenants, placed and in_groups(placed, heads), staying, pairs, posts.anew, summary
    )


def _with_touched(staying: DataFrame, heads: DataFrame | None, regroups: bool) -> DataFrame:
    rows = staying.withColumns(
        {"old_cluster_id": F.col("cluster_id"), "old_cluster": F.col("cluster")}
    )
    rows = in_groups(rows, heads) if regroups else rows
    moved = F.col("cluster") != F.col("old_cluster")
    return rows.withColumn("touched", F.col("updated") | F.col("anew") | moved)
