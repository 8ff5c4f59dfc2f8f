"""From a night to every question's group: embed, fit the cells if due, place, and join by yes."""

from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from wed_spark.dedup.candidates import Candidates
from wed_spark.dedup.changes import with_updates
from wed_spark.dedup.decisions import in_groups
from wed_spark.dedup.indexing import Index, described, with_twins
from wed_spark.dedup.judging import Judge
from wed_spark.dedup.night import Night
from wed_spark.dedup.placing import Placement, place
from wed_spark.model.language import Languages, warn_if_foreign
from wed_spark.runtime.progress import counting
from wed_spark.runtime.shipping import Shipped, ship
from wed_spark.runtime.tasks import task_count
from wed_spark.storage.provenance import Stopwatch


@dataclass(frozen=True)
class Settled:
    """Tonight's `placed` questions and those `staying`, both with `old_cluster_id`.

    A staying one is `touched` if its stored copy is out of date; with `afresh`, they all are.
    """

    pending: DataFrame | None
    placed: DataFrame | None
    staying: DataFrame | None
    index: Index
    afresh: bool
    search: dict[str, Any]


def settle(night: Night, watch: Stopwatch) -> Settled:
    """Give every question its group."""
    work, rule, count = night.work, night.start.rule, night.changes.arriving + night.regrouped
    staying, old = night.rows, bool(night.stored and night.stored.state.manifest.format == 1)
    if staying is not None and night.unsettled:
        moving = work.lookup(night.unsettled.rows.select("seq"), night.unsettled.counts.total())
        staying = staying.join(moving, "seq", "left_anti")
    with watch.step("index", f"Indexing {night.total if old else count:,} questions"):
        shipped = ship(work.spark, rule.model) if count or old else None
        pending = _pending(night, shipped, count) if shipped and count else None
        if old and shipped and staying is not None:
            with counting(work.spark, night.total - count, "questions") as progress:
                rows = work.spread(staying.withColumn("raw", F.lit(False)), night.total, "seq")
                staying = work.keep(described(rows, shipped, rule.columns, progress))
        index, moved = _fitted(night, pending, staying)
        if moved and staying is not None:
            with counting(work.spark, night.total - count, "questions") as progress:
                staying = index.located(work, staying, 1, progress).drop("cells")
    placement = Placement(None, index)
    if pending is not None and shipped:
        with watch.step("match", "Scoring the nearest neighbours, and grouping the matches"):
            judge = Judge(shipped, index, rule.threshold)
            found = Candidates(work, judge, pending, count, staying, night.total - count)
            placement = place(found, moved, night.rulings.ties)
    placed = placement.questions
    joined = night.rulings.joined(work, work.union(placed, staying)) if night.total else None
    return Settled(
        pending,
        placed and in_groups(placed, joined),
        staying and _brought_up_to_date(night, staying, joined),
        placement.index,
        moved or old,
        placement.summary(),
    )


def _pending(night: Night, shipped: Shipped, count: int) -> DataFrame:
    """Return the questions that need a place, embedded, and with their twins known."""
    work, rule, rows = night.work, night.start.rule, night.changes.arrivals
    if night.unsettled and night.regrouped:
        again = with_updates(work, night.unsettled.to_place(), night.changes).drop("updated")
        rows = work.spread(work.union(rows, again), count, "seq")
    if rule.model.spec.sentences:  # equal texts meet in a batch, and are embedded once
        tasks = task_count(work.spark, count, least=500, most=20_000)
        rows = rows.repartition(tasks, "text").sortWithinPartitions("text")
    seen = [work.spark.sparkContext.accumulator(0.0) for _ in Languages._fields]
    with counting(work.spark, count, "questions") as progress:
        rows, apart = (
            described(rows, shipped, rule.columns, progress, seen),
            F.lit(False),
        )
        if work.small and rule.model.spec.sentences:  # or the encoder's tasks would be made one
            rows = work.keep(rows)
        rows = work.spread(rows, count, "key")
        if decided := night.rulings.decided:
            marks = work.listed([(seq, True) for seq in decided], "seq long, decided boolean")
            rows, apart = rows.join(marks, "seq", "left"), F.col("decided").isNotNull()
        pending = work.keep(with_twins(rows, apart).drop("decided"))
    warn_if_foreign(rule.model, Languages(int(seen[0].value), seen[1].value))
    return pending


def _fitted(
    night: Night, pending: DataFrame | None, staying: DataFrame | None
) -> tuple[Index, bool]:
    """Return the index, refitted if the corpus has doubled, and whether its cells are others."""
    rule, state = night.start.rule, night.stored and night.stored.state
    bodies = bool(rule.columns.body)
    if state and state.manifest.format > 1:
        index = Index(state.manifest.index, state.centroids(), bodies)
        due = night.total >= 2 * index.settings.fitted_on
        if pending is None or not (due or bodies != bool(state.manifest.columns.body)):
            return index, False
    else:
        index = Index.empty(rule.model, bodies)
    if not night.total:
        return index, False
    fitted = index.refitted(night.work.union(pending, staying), night.total)
    return fitted, max(len(index.centroids), len(fitted.centroids)) > 1


def _brought_up_to_date(night: Night, staying: DataFrame, joined: DataFrame | None) -> DataFrame:
    rows = with_updates(night.work, staying, night.changes)
    rows, touched = rows.withColumn("old_cluster_id", F.col("cluster_id")), F.col("updated")
    if night.rulings.joins_groups:
        rows = in_groups(rows.withColumn("old_cluster", F.col("cluster")), joined)
        touched |= F.col("cluster") != F.col("old_cluster")
    return rows.withColumn("touched", touched)
