"""`find_duplicates` and `update_duplicates`: dedup for a DataFrame, without or with a state."""

import inspect
import os
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from wed_spark.dedup.decisions import in_groups
from wed_spark.dedup.groups import Grouper, search_of
from wed_spark.dedup.job import DedupJob
from wed_spark.dedup.outputs import wed_score
from wed_spark.dedup.posts import Posts, described
from wed_spark.dedup.rules import Rule
from wed_spark.errors import WedError
from wed_spark.model.loading import Model, as_model
from wed_spark.questions.describing import Describer
from wed_spark.questions.holding import handed_over, held, require_batch
from wed_spark.questions.reading import select_questions, with_problems
from wed_spark.questions.stored import numbered
from wed_spark.questions.work import Work
from wed_spark.runtime.sessions import is_connect
from wed_spark.state.manifest import Columns
from wed_spark.state.opening import newest_run
from wed_spark.storage.location import Location
from wed_spark.tables.options import Source

_SEVERAL = ("id", "within", "carry", "remove", "decisions")
_NOT_FLAGS = ("source", "state", "dialect", "to_default")


def find_duplicates(
    df: DataFrame,
    id: str = "qid",
    text: str = "question",
    model: "Model | str | os.PathLike[str]" = "default",
    *,
    within: str | Sequence[str] = (),
    threshold: float | None = None,
    body: str | None = None,
    time: str | None = None,
) -> DataFrame:
    """Return `id`, `cluster_id` and `wed_score` for every question. The work is done at once."""
    require_batch(df, "df", "Call update_duplicates inside foreachBatch")
    columns = Columns(id, text, _several(within), body, time=time)
    rule = Rule.afresh(None, as_model(model), threshold, columns)
    rows = with_problems(select_questions(columns, df, "The DataFrame", "{}="))
    count = _usable(rows)
    work = Work(df.sparkSession, held, count)
    fresh = {"seq": F.lit(None).cast("long"), "gone": F.lit(False)}
    rows = rows.where(~F.col("repeat")).select("id", "text", "body", "time", "scope")
    rows = rows.withColumns(fresh | {"raw": F.lit(True), "pending": F.lit(True)})
    if not count:
        return rows.select("id", F.col("id").alias("cluster_id"), F.col("time").alias("wed_score"))
    describer = Describer.of(work, rule.model, None)
    tenants, scopes = describer.counted(rows, count, {})
    rows, known = described(
        describer, numbered(work, rows, count, 1), count, tenants, scopes, [], None
    )
    search = search_of(Posts(describer, known, rows, count), rule)
    pairs = search.judged(search.shortlists(), "id")
    groups = in_groups(Grouper(search, rows).placed(pairs), None)
    return handed_over(groups.select("id", "cluster_id", wed_score().alias("wed_score")))


def _usable(rows: DataFrame) -> int:
    """Count the questions, and refuse any row that is no use."""
    example = F.min(
        F.when(F.col("problem").isNotNull(), F.struct("problem", F.col("id").cast("string")))
    )
    count, bad, first = rows.agg(
        F.count(F.when(~F.col("repeat"), 1)), F.count("problem"), example
    ).collect()[0]
    if bad:
        raise WedError(
            f"{bad:,} rows of the DataFrame cannot be used; for id {first[1]}, {first[0]}. "
            "Filter or mend them first."
        )
    return int(count)


@dataclass(frozen=True)
class Run:
    """A state's newest run. `summary` is this call's: its `run` is None if it wrote none."""

    number: int | None
    path: str | None
    summary: dict[str, Any] = field(repr=False)
    _spark: SparkSession = field(repr=False)

    def table(self, name: str) -> DataFrame:
        """Read one of the run's tables."""
        folder = self.path and Location.of(self.path, self._spark) / name
        if not folder or not folder.exists():
            raise WedError(f"There is no {name}/ yet. The next run that finds news writes it.")
        return self._spark.read.parquet(folder.literal)

    clusters = property(lambda run: run.table("clusters"))
    groups = property(lambda run: run.table("groups"))
    matches = property(lambda run: run.table("matches"))
    suggestions = property(lambda run: run.table("suggestions"))
    changes = property(lambda run: run.table("changes"))
    rejected = property(lambda run: run.table("rejected"))


def update_duplicates(
    questions: DataFrame | None, state: "str | os.PathLike[str]", **flags: Any
) -> Run:
    """Run `wed dedup` on a DataFrame. Flags are spelt as in `keep_runs=7, within=["site"]`."""
    known = [name for name in inspect.signature(DedupJob).parameters if name not in _NOT_FLAGS]
    if unknown := [name for name in flags if name not in known]:
        raise WedError(f'"{unknown[0]}" is no flag of dedup. Choose from {", ".join(known)}.')
    if questions is not None:
        require_batch(questions, "questions", "Call update_duplicates inside foreachBatch")
    spark = SparkSession.active() if questions is None else questions.sparkSession
    if is_connect(spark):
        raise WedError(
            "A state needs Hadoop's file system API, which Spark Connect lacks. "
            "Use a classic session, or find_duplicates."
        )
    flags = {name: value for name, value in flags.items() if value is not None}
    flags |= {name: _several(flags[name]) for name in _SEVERAL if name in flags}
    flags |= {"output": os.fspath(flags["output"])} if "output" in flags else {}
    if (model := flags.pop("model", None)) is not None:
        flags |= {"to_default": True} if model == "default" else {"model": as_model(model)}
    view, root = f"questions_{uuid.uuid4().hex[:8]}", Location.of(os.fspath(state), spark)
    try:
        if questions is not None:
            questions.createTempView(view)
        source = None if questions is None else Source(table=view)
        summary = DedupJob(source, os.fspath(state), **flags).run(spark)
    finally:
        # Unlike `dropTempView`, this leaves the caller's own cache of the DataFrame.
        spark._jsparkSession.sessionState().catalog().dropTempView(view)
    number = summary["run"] or (newest_run(root).number if root.exists() else None)
    return Run(number, (root / f"runs/{number}").uri if number else None, summary, spark)


def _several(values: Any) -> tuple[str, ...]:
    one = isinstance(values, str | int | os.PathLike)
    return tuple(map(str, [values] if one else values))
