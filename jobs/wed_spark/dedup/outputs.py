"""The tables that a run leaves, and their counts."""

from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from wed_spark.dedup.night import Night
from wed_spark.dedup.preferring import best_members
from wed_spark.dedup.storing import Corpus
from wed_spark.dedup.tonight import Tonight
from wed_spark.model.encoder import OK
from wed_spark.questions.names import name_of
from wed_spark.questions.work import Work
from wed_spark.state.manifest import Columns, Totals

_CHANGE = ["id", "old_cluster_id", "cluster_id", "reason"]


@dataclass(frozen=True)
class Tally:
    """The counts of a state. `matches` and `unscored` are of one run's questions."""

    questions: int
    matches: int
    unscored: int
    newest: float | None  # of the times
    sizes: dict[int, int]  # the number of groups of each size above 1

    @classmethod
    def of(cls, questions: DataFrame) -> "Tally":
        """Count in one pass, which shuffles only the members."""
        member, tonight = F.col("seq") != F.col("cluster"), F.col("tonight")
        wanted = F.lit(True), tonight & member, tonight & (F.col("status") != OK)
        counts = [F.count(F.when(some, 1)).alias(f"n{at}") for at, some in enumerate(wanted)]
        groups = questions.groupBy(F.when(member, F.col("cluster")).alias("group"))
        size = F.when(F.col("group").isNotNull(), F.col("n0") + 1)
        sums = [F.sum(f"n{at}") for at in range(len(wanted))]
        by_size = groups.agg(*counts, F.max("time").alias("time")).groupBy(size)
        rows = by_size.agg(F.count("*"), *sums, F.max("time")).collect()
        total, matched, unscored = (sum(row[2 + at] for row in rows) for at in range(3))
        newest = max((row[-1] for row in rows if row[-1] is not None), default=None)
        return cls(
            total, matched, unscored, newest, dict(sorted(row[:2] for row in rows if row[0]))
        )

    @property
    def totals(self) -> Totals:
        """What a manifest records."""
        duplicates = sum((size - 1) * groups for size, groups in self.sizes.items())
        return Totals(self.questions, sum(self.sizes.values()), duplicates)

    def summary(self) -> dict[str, Any]:
        """What a summary records."""
        return vars(self.totals) | {
            "matches": self.matches,
            "group_sizes": {str(size): groups for size, groups in self.sizes.items()},
        }


def wed_score() -> Column:
    """Return a question's score against its group's kept one; null where no score put it there."""
    own = F.when(F.col("seq") == F.col("anchor"), 1.0).otherwise(F.col("score"))
    return F.when((F.col("status") == OK) & (F.col("anchor") == F.col("cluster")), own)


def with_best(work: Work, questions: DataFrame, columns: Columns, groups: int) -> DataFrame:
    """Add each question's group's `best_id`."""
    if not (columns.prefer and groups):
        return questions.withColumn("best_id", F.col("cluster_id"))
    rows = questions.join(work.lookup(best_members(questions, columns), groups), "cluster", "left")
    return rows.withColumn("best_id", F.coalesce("best", "cluster_id"))


def clusters(questions: DataFrame, columns: Columns) -> DataFrame:
    """Return every question's group, why it is there, its group's best, and its carried columns."""
    basis = (
        F.when(F.col("anchor") != F.col("cluster"), "decision")
        .when(F.col("seq") != F.col("anchor"), "score")
        .when(F.col("status") == OK, "kept")
        .otherwise("unscored")
    )
    carried = [F.col("carried")[name].alias(name) for name in columns.carry]
    added = wed_score().alias("wed_score"), basis.alias("basis"), "best_id"
    return questions.select("id", "cluster_id", *added, *carried)


def matches(work: Work, questions: DataFrame, count: int) -> DataFrame:
    """Return the `count` new and edited questions that are in another's group."""
    kept = questions.where(F.col("seq") == F.col("cluster"))
    joined = questions.where(F.col("tonight") & (F.col("seq") != F.col("cluster")))
    joined = joined.select("cluster", "id", "text", "cluster_id", wed_score().alias("wed_score"))
    texts = kept.select("cluster", F.col("text").alias("cluster_text"))
    both = texts.join(work.lookup(joined, 5 * count), "cluster")
    return both.select("id", "text", "cluster_id", "cluster_text", "wed_score")


def changes(tonight: Tonight, night: Night, corpus: Corpus) -> DataFrame | None:
    """Return each earlier id whose group is another now, and why; None if there can be none."""
    work, found = tonight.work, []
    if tonight.unsettled and night.placed is not None and corpus.written is not None:
        before = night.placed.where(F.col("old_cluster_id").isNotNull())
        before = work.lookup(
            before.select("seq", "old_cluster_id", "reason"), tonight.unsettled.counts.total()
        )
        found.append(corpus.written.join(before, "seq"))
    if tonight.rulings.joins_groups and (rows := night.staying) is not None:
        reason = F.lit("decided")
        if (gone := tonight.changes.gone(work)) is not None:
            rows = rows.join(
                work.lookup(gone.toDF("old_cluster", "gone"), tonight.changes.going),
                "old_cluster",
                "left",
            )
            reason = F.coalesce(F.concat(F.lit("kept_question_"), "gone"), reason)
        found.append(rows.withColumn("reason", reason))
    moved = [
        rows.where(F.col("old_cluster_id") != F.col("cluster_id")).select(*_CHANGE)
        for rows in found
    ]
    if (removed := tonight.changes.removed) is not None:
        nowhere = F.when(F.lit(False), F.col("id"))
        moved.append(removed.select("id", "cluster_id", nowhere, F.lit("removed")).toDF(*_CHANGE))
    return work.union(*moved) if moved else None


def differences(before: DataFrame, after: DataFrame, rolled_back: bool) -> DataFrame:
    """Compare two whole runs. A rollback also lists what came back, and texts that went back."""
    old, new = (rows.select("id", "cluster_id", "digest") for rows in (before, after))
    if old.schema["id"].dataType != new.schema["id"].dataType:
        names = {name: name_of(F.col(name)) for name in ("id", "cluster_id")}
        old, new = old.withColumns(names), new.withColumns(names)
    both = old.toDF("id", "old_cluster_id", "old_digest").join(
        new, "id", "full" if rolled_back else "left"
    )
    differs = ~F.col("old_cluster_id").eqNullSafe(F.col("cluster_id"))
    if rolled_back:
        differs |= F.col("old_digest") != F.col("digest")
    reason = F.lit("rolled_back" if rolled_back else "rebuilt")
    return both.where(differs).withColumn("reason", reason).select(*_CHANGE)


def no_changes(questions: DataFrame) -> DataFrame:
    """Return a frame with the columns of changes/."""
    return questions.select("id", "id", "id", F.lit("")).toDF(*_CHANGE)
