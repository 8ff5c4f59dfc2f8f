"""Tonight's rows against the state: what is new, edited or removed, and what must be placed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import IntegralType

from wed_spark.dedup.questions import with_problems
from wed_spark.errors import WedError
from wed_spark.storage.location import Location, java_errors
from wed_spark.tables.columns import column, find_text
from wed_spark.tables.options import Source
from wed_spark.tables.reading import Keep, open_input

_FILE_ENDINGS = (".csv", ".tsv", ".txt", ".parquet", ".orc", ".jsonl", ".json", ".gz")


@dataclass(frozen=True)
class Night:
    """`pending` has id, text, scope, `reason` and `old_cluster_id`. `staying` keeps its groups."""

    counts: Counter[str]
    pending: DataFrame
    staying: DataFrame | None
    removed: DataFrame | None
    rejected: DataFrame

    @property
    def pending_count(self) -> int:
        """How many questions need a group."""
        return sum(
            self.counts[reason]
            for reason in ("new", "edited", "kept_question_edited", "kept_question_removed")
        )


def compare_with_state(
    incoming: DataFrame, stored: DataFrame | None, remove: DataFrame | None, keep: Keep, name: str
) -> Night:
    """Sort the incoming questions. `remove` has one column, `named`, of ids as text."""
    if stored is not None:
        incoming, stored = _one_id_type(incoming, stored, name)
    rows = with_problems(incoming)
    reason = F.when(F.col("problem").isNotNull(), "rejected").when(F.col("repeat"), "repeated")
    if remove is not None:
        rows = rows.join(remove, F.col("id").cast("string") == F.col("named"), "left")
        reason = reason.when(F.col("named").isNotNull(), "withheld")
    if stored is None:
        rows = rows.withColumn("old_cluster_id", F.lit(None).cast(incoming.schema["id"].dataType))
    else:
        before = stored.select(
            "id",
            F.col("text").alias("old_text"),
            F.col("scope").alias("old_scope"),
            F.col("cluster_id").alias("old_cluster_id"),
        )
        rows = rows.join(before, "id", "left")
        same = (F.coalesce("text", F.lit("")) == F.coalesce("old_text", F.lit(""))) & (
            F.col("scope") == F.col("old_scope")
        )
        reason = reason.when(same, "unchanged").when(F.col("old_cluster_id").isNotNull(), "edited")
    rows = rows.withColumn("reason", reason.otherwise("new"))
    with java_errors(f"Cannot read {name}"):
        rows = keep(
            rows.select(
                "id",
                F.when(F.col("reason") != "unchanged", F.col("text")).alias("text"),
                "scope",
                "reason",
                "old_cluster_id",
                "problem",
            )
        )
    counts = _count_reasons(rows)
    pending = rows.where(F.col("reason").isin("new", "edited")).drop("problem")
    raw = F.to_json(F.struct("id", "text"), {"ignoreNullFields": "false"})
    rejected = rows.where("problem is not null").select(
        F.lit(name).alias("file"),
        F.lit(None).cast("long").alias("line"),
        raw.alias("raw"),
        F.col("problem").alias("reason"),
    )
    if stored is None or not (counts["edited"] or remove is not None):
        return Night(counts, pending, stored, None, rejected)

    gone = pending.where("reason = 'edited'").select("id", "reason")
    if remove is not None:
        named = stored.join(remove, F.col("id").cast("string") == F.col("named"), "left_semi")
        gone = gone.unionByName(named.select("id", F.lit("removed").alias("reason")))
    marked = keep(
        stored.join(gone.toDF("id", "own"), "id", "left")
        .join(gone.toDF("cluster_id", "kept"), "cluster_id", "left")
        .withColumn("reason", F.coalesce("own", F.concat(F.lit("kept_question_"), "kept")))
        .drop("own", "kept")
    )
    counts |= _count_reasons(marked.where("reason is not null"))
    if remove is not None:
        known = stored.select("id").union(rows.select("id"))
        counts["not_found"] = remove.subtract(known.select(F.col("id").cast("string"))).count()
    leaving = marked.select(
        "id", "text", "scope", "reason", F.col("cluster_id").alias("old_cluster_id")
    )
    orphans = leaving.where(F.col("reason").startswith("kept_question"))
    return Night(
        counts,
        pending.unionByName(orphans),
        marked.where("reason is null").drop("reason"),
        leaving.where("reason = 'removed'"),
        rejected,
    )


def ids_to_remove(spark: SparkSession, values: Sequence[str], id_column: str) -> DataFrame | None:
    """Read `--remove`: each value is a file with the id column, or else an id."""
    frames, ids = [], []
    for value in values:
        if (
            "/" in value
            or value.lower().endswith(_FILE_ENDINGS)
            or (":" not in value and value and Location.of(value, spark).exists())
        ):
            found = open_input(spark, Source((value,), max_rejected=0), [(id_column,)])
            frame = found.read().frame
            name = find_text(frame, id_column, value, "--id, and give the file a header")
            frames.append(frame.select(column(name).cast("string").alias("named")))
        else:
            ids += [F.lit(part.strip()) for part in value.split(",")]
    if ids:
        frames.append(spark.range(1).select(F.explode(F.array(*ids)).alias("named")))
    return reduce(lambda a, b: a.union(b), frames).distinct() if frames else None


def _count_reasons(rows: DataFrame) -> Counter[str]:
    return Counter({row[0]: row[1] for row in rows.groupBy("reason").count().collect()})


def _one_id_type(incoming: DataFrame, stored: DataFrame, name: str) -> tuple[DataFrame, DataFrame]:
    new, old = incoming.schema["id"].dataType, stored.schema["id"].dataType
    if new == old:
        return incoming, stored
    if isinstance(new, IntegralType) and isinstance(old, IntegralType):
        widened = {name: F.col(name).cast("long") for name in ("id", "cluster_id")}
        return incoming.withColumn("id", widened["id"]), stored.withColumns(widened)
    raise WedError(
        f"The ids of {name} are of type {new.simpleString()}, and the state's of type "
        f"{old.simpleString()} (ids from CSV are strings). "
        "Supply the same type as before, or pass --rebuild."
    )
