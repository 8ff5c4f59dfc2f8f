"""Tonight's rows against the state: what is new, edited, updated or removed."""

from collections import Counter
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import IntegralType

from wed_spark.questions.names import id_key, key_of
from wed_spark.questions.reading import with_problems
from wed_spark.questions.stored import CONTENT
from wed_spark.questions.work import Work
from wed_spark.state.manifest import Columns

OF_A_ROW = ("new", "edited", "updated", "unchanged", "repeated", "withheld", "rejected")
_FEW_OF_ALL = 0.1
_TAKEN = "the id is that of another question, with other --within values"


@dataclass(frozen=True)
class Changes:
    """`counts` has the rows of each `reason`, and `removed` and `not_found`."""

    counts: Counter[str]
    arrivals: DataFrame  # the new and edited questions, with `reason`, `old_cluster_id` and `raw`
    updates: DataFrame | None = None  # `seq`, `time` and any `carried`
    removed: DataFrame | None = None  # `seq`, `id` and `cluster_id`
    rejected: DataFrame | None = None
    edited: DataFrame | None = None  # `seq` and `reason`
    problems: tuple[str, ...] = ()  # of the rejected rows

    @property
    def arriving(self) -> int:
        """How many questions are new or edited."""
        return self.counts["new"] + self.counts["edited"]

    @property
    def going(self) -> int:
        """How many stored questions are edited or removed."""
        return self.counts["edited"] + self.counts["removed"]

    def gone(self, work: Work) -> DataFrame | None:
        """Return their `seq` and `reason`."""
        if not self.going:
            return None
        removed = self.removed and self.removed.select("seq", F.lit("removed").alias("reason"))
        return work.union(self.edited, removed)


def compare_with_state(
    work: Work,
    incoming: DataFrame,
    count: int,
    stored: DataFrame | None,
    remove: DataFrame | None,
    columns: Columns,
    name: str,
) -> Changes:
    """Sort the `count` incoming rows. `remove` has ids as text, `named`; some are `tonight`'s."""
    kind = incoming.schema["id"].dataType
    if remove is not None:
        remove = remove.withColumn("id_key", key_of(F.col("named"), kind))
    rows = _with_reasons(work, incoming, count, stored, remove)
    way_out = F.when(F.col("problem").contains("--within"), _way_out(columns)).otherwise("")
    rows = work.keep(rows.withColumn("problem", F.concat("problem", way_out)))
    fresh = F.col("reason").isin("new", "edited")
    counts, problems = Counter[str](), []
    for reason, problem, rows_of_it in rows.groupBy("reason", "problem").count().collect():
        counts[reason] += rows_of_it
        problems += [problem] if reason == "rejected" else []
    removed = None
    if remove is not None and stored is not None:
        removed, counts["removed"], counts["not_found"] = _removed(work, stored, rows, remove)
    arrivals = rows.where(fresh).drop("problem", "id_key")
    return Changes(
        counts,
        arrivals.withColumn("raw", F.lit(True)),
        rows.where("reason = 'updated'").select("seq", *_extras(rows))
        if counts["updated"]
        else None,
        removed if counts["removed"] else None,
        _rejected(rows, name) if counts["rejected"] else None,
        rows.where("reason = 'edited'").select("seq", "reason") if counts["edited"] else None,
        tuple(sorted(problems)),
    )


def all_afresh(work: Work, stored: DataFrame, remove: DataFrame | None) -> Changes:
    """Take the stored questions for new ones."""
    counts, kind = Counter[str](), stored.schema["id"].dataType
    if remove is not None:
        remove = remove.withColumn("id_key", key_of(F.col("named"), kind))
        removed, counts["removed"], counts["not_found"] = _removed(work, stored, None, remove)
        stored = stored.join(
            work.lookup(removed.select("seq"), counts["removed"]), "seq", "left_anti"
        )
    counts["new"] = stored.count()
    arrivals = content_of(stored, F.lit("new")).withColumns(
        {"seq": F.lit(None).cast("long"), "old_cluster_id": F.lit(None).cast(kind)}
    )
    return Changes(counts, arrivals)


def content_of(stored: DataFrame, reason: Column) -> DataFrame:
    """Return stored questions as ones to be placed."""
    carried = ["carried"] if "carried" in stored.columns else []
    return stored.select(
        *CONTENT, "embedding", *carried, reason.alias("reason"),
        F.col("cluster_id").alias("old_cluster_id"), F.lit(False).alias("raw"),
    )  # fmt: skip


def _with_reasons(
    work: Work, incoming: DataFrame, count: int, stored: DataFrame | None, remove: DataFrame | None
) -> DataFrame:
    kind = incoming.schema["id"].dataType
    rows = with_problems(work.spread(incoming, count, id_key(F.col("id"), kind)))
    # A removed id comes first, or its texts would be written to rejected/.
    reason = F.when(F.lit(False), "")
    if remove is not None:
        named = remove.select("id_key", F.lit(True).alias("withheld")).distinct()
        rows = rows.join(work.lookup(named, 0), "id_key", "left")
        reason = F.when(F.col("withheld"), "withheld")
    reason = reason.when(F.col("problem").isNotNull(), "rejected").when(F.col("repeat"), "repeated")
    if stored is None:
        blank = {"seq": F.lit(None).cast("long"), "old_cluster_id": F.lit(None).cast(kind)}
        rows = rows.withColumns(blank | {"reason": reason.otherwise("new")})
    else:
        rows = _against(work, rows, incoming, count, stored, reason)
    used = F.col("reason").isin("new", "edited", "rejected")
    texts = {n: F.when(used, F.col(n)) for n in rows.columns if n in ("text", "body", "embedding")}
    kept = [*incoming.columns, "id_key", "seq", "old_cluster_id", "reason"]
    return rows.select(*kept).withColumns(texts)


def _against(
    work: Work, rows: DataFrame, incoming: DataFrame, count: int, stored: DataFrame, reason: Column
) -> DataFrame:
    key = id_key(F.col("id"), incoming.schema["id"].dataType).alias("id_key")
    extras = F.xxhash64(F.to_json(F.struct(*_extras(incoming))))
    if not work.small and count < _FEW_OF_ALL * work.size:
        stored = stored.where(_within_ids(incoming))
    before = stored.select(
        key, "seq", F.col("cluster_id").alias("old_cluster_id"),
        F.struct("id", "digest", "scope", extras.alias("extras")).alias("old"),
    )  # fmt: skip
    if not work.small:  # only the stored questions that tonight names are moved
        before = before.join(work.lookup(incoming.select(key), count), "id_key", "left_semi")
    # These rows are wide, so fewer of them fit a broadcast.
    rows = rows.join(work.lookup(before, 10 * count), "id_key", "left")
    edited, moved = (F.col(name) != F.col(f"old.{name}") for name in ("digest", "scope"))
    rows = rows.withColumn("problem", F.coalesce("problem", F.when(edited & moved, _TAKEN)))
    reason = reason.when(F.col("seq").isNull(), "new").when(edited | moved, "edited")
    reason = reason.when(extras != F.col("old.extras"), "updated").otherwise("unchanged")
    return rows.withColumns({"reason": reason, "id": F.coalesce("old.id", "id")})


def _extras(rows: DataFrame) -> list[str]:
    """The columns that may change without making an edit."""
    return [name for name in ("time", "carried") if name in rows.columns]


def _within_ids(incoming: DataFrame) -> Column:
    """New ids mostly lie above the old, and Parquet skips the files outside a range of numbers."""
    if not isinstance(incoming.schema["id"].dataType, IntegralType):
        return F.lit(True)
    return F.col("id").between(*incoming.agg(F.min("id"), F.max("id")).collect()[0])


def _removed(
    work: Work, stored: DataFrame, rows: DataFrame | None, remove: DataFrame
) -> tuple[DataFrame, int, int]:
    """Return the stored questions to remove, their number, and how many named ids are nowhere."""
    key = id_key(F.col("id"), stored.schema["id"].dataType).alias("id_key")
    named = stored.select("seq", "id", "cluster_id", key)
    removed = work.keep(named.join(work.lookup(remove, 0), "id_key", "left_semi"))
    withheld = None if rows is None else rows.where("reason = 'withheld'").select("id_key")
    known = work.union(removed.select("id_key"), withheld)
    absent = remove.where("tonight").join(work.lookup(known, 0), "id_key", "left_anti")
    return removed.drop("id_key"), removed.count(), absent.count()


def _way_out(columns: Columns) -> str:
    """Tenants who each count from 1 need their name in the id."""
    ids = " ".join(dict.fromkeys((*columns.within, *columns.ids)))
    return f"; if tenants share ids, --rebuild with --id {ids}" if columns.within else ""


def _rejected(rows: DataFrame, name: str) -> DataFrame:
    return rows.where("reason = 'rejected'").select(
        F.lit(name).alias("file"),
        F.lit(None).cast("long").alias("line"),
        F.to_json(F.struct("id", "text"), {"ignoreNullFields": "false"}).alias("raw"),
        F.col("problem").alias("reason"),
    )


@dataclass(frozen=True)
class Unsettled:
    """The stored rows that tonight takes from their place, each with its `reason`."""

    rows: DataFrame
    counts: Counter[str]

    @classmethod
    def of(
        cls, work: Work, stored: DataFrame, changes: Changes, leaving: list[int]
    ) -> "Unsettled | None":
        """Find the edited, the removed, those `leaving` by a decision, and the members of each."""
        count = changes.going + len(leaving)
        if not count:
            return None
        sent = [(seq, "decided") for seq in leaving]
        own = work.union(
            changes.gone(work), work.listed(sent, "seq long, reason string") if sent else None
        )
        marked = stored.join(work.lookup(own.toDF("seq", "own"), count), "seq", "left").join(
            work.lookup(own.toDF("anchor", "kept"), count), "anchor", "left"
        )
        kept = F.col("kept")
        orphaned = F.when(kept == "decided", kept).otherwise(
            F.concat(F.lit("kept_question_"), kept)
        )
        marked = marked.withColumn("reason", F.coalesce("own", orphaned)).drop("own", "kept")
        rows = work.keep(marked.where(F.col("reason").isNotNull()))
        return cls(
            rows, Counter({row[0]: row[1] for row in rows.groupBy("reason").count().collect()})
        )

    @property
    def regrouped(self) -> int:
        """How many are placed afresh, though their own text is as it was."""
        return self.counts.total() - self.counts["edited"] - self.counts["removed"]

    def gone(self) -> DataFrame:
        """Return the texts that leave the state. An erased row has none."""
        rows = self.rows.where(
            F.col("reason").isin("edited", "removed") & F.col("scope").isNotNull()
        )
        return rows.select("scope", "text", "body", F.lit(True).alias("gone"))

    def to_place(self) -> DataFrame:
        """Return those that are placed afresh."""
        return content_of(
            self.rows.where(~F.col("reason").isin("edited", "removed")), F.col("reason")
        )


def with_updates(work: Work, questions: DataFrame, changes: Changes) -> DataFrame:
    """Give stored questions tonight's times and carried values, and add `updated`."""
    if changes.updates is None:
        return questions.withColumn("updated", F.lit(False))
    updates, updated = (
        changes.updates.select("seq", F.struct("*").alias("news")),
        F.col("news").isNotNull(),
    )
    latest = {n: F.when(updated, F.col("news")[n]).otherwise(F.col(n)) for n in _extras(questions)}
    # Carried values may be long, so far fewer of these rows fit a broadcast.
    rows = questions.join(work.lookup(updates, 20 * changes.counts["updated"]), "seq", "left")
    return rows.withColumns(latest | {"updated": updated}).drop("news")
