"""The score job: read, score, write, summarise what was written, publish."""

from dataclasses import asdict, dataclass
from typing import Any

from pyspark import AccumulatorParam
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from wed_spark.errors import WedError
from wed_spark.model.loading import Model
from wed_spark.report.score import score_report
from wed_spark.runtime.probe import probe_executors
from wed_spark.runtime.shipping import ship
from wed_spark.scoring.pairs import refuse_taken_names, with_scores
from wed_spark.scoring.samples import telling_pairs
from wed_spark.scoring.tally import BINS, Tally
from wed_spark.storage.location import Location, java_errors
from wed_spark.storage.provenance import Stopwatch
from wed_spark.storage.publishing import Done, Run, command_key, publishing, refuse_overlap
from wed_spark.tables.columns import PairColumns, bad_label, label_value, refuse_label
from wed_spark.tables.options import Source
from wed_spark.tables.pairs import open_pairs
from wed_spark.tables.reading import Input
from wed_spark.tables.writing import keeper, write_parquet, write_rejected

_PARTS = ("scores", "rejected", "report.html")
_ROWS_WORTH_A_TASK = 1_000


@dataclass(frozen=True)
class ScoreJob:
    """The settings of `wed score`."""

    source: Source
    output: str
    model: Model
    columns: PairColumns = PairColumns()
    overwrite: bool = False
    min_accuracy: float | None = None

    def run(self, spark: SparkSession, done: Done = lambda summary: None) -> dict[str, Any]:
        """Run the job, and return its summary."""
        watch = Stopwatch()
        output = Location.of(self.output, spark)
        probe_executors(spark)
        found = open_pairs(spark, self.source, self.columns)
        refuse_overlap(output, found.roots)
        for frame, name in found.shapes():
            refuse_taken_names(frame, name)
        command = command_key(
            asdict(self.source),
            asdict(self.columns),
            found.version,
            self.model.spec.to_json(),
            self.min_accuracy,
        )
        with publishing(output, "score", _PARTS, command, self.overwrite) as run:
            summary = run.finished or run.publish(self._stage(spark, found, run, watch))
            done(summary)
        return summary

    def _stage(
        self, spark: SparkSession, found: Input, run: Run, watch: Stopwatch
    ) -> dict[str, Any]:
        with watch.step("read", f"Reading {found.name}"):
            rows = found.read(keeper(run.scratch))
            left, right, label = self.columns.resolve(rows.frame, found.name)
            if self.min_accuracy is not None and label is None:
                raise WedError(
                    f"--min-accuracy needs labels, and {found.name} has none. "
                    "Name their column with --label."
                )
            frame, count = _surveyed(rows.frame, label, found.name)
        with watch.step("score", f"Scoring {count:,} pairs"):
            tokens = spark.sparkContext.accumulator((0, 0), _AddPairs())
            scored = with_scores(frame, left, right, ship(spark, self.model), tokens)
            written = write_parquet(scored, run.staged / "scores")
            write_rejected(rows.rejected, run.staged / "rejected")
        with watch.step("summarise", "Summarising the scores"):
            tally = Tally.of(written, label_value(written, label))
            summary: dict[str, Any] = tally.summary(rows.rejected_count) | {
                "threshold": self.model.threshold,
                "model": self.model.describe(),
                "vectors": asdict(self.model.table.header)
                | {
                    "token_coverage": tokens.value[1] / tokens.value[0] if tokens.value[0] else None
                },
                "input": {"name": found.name, "left": left, "right": right, "label": label},
                "pairs_per_second": round(count / max(watch.seconds["score"], 1e-3)),
            }
            if summary["rows"]["read"] != count + rows.rejected_count:
                raise RuntimeError(
                    f"Read {count:,} rows but wrote another number: {found.name} changed during "
                    "the run."
                )
            self._require_accuracy(summary)
        with watch.step("report", "Writing the report"):
            samples = telling_pairs(
                written, left, right, label_value(written, label), tally, self.model.threshold
            )
            (run.staged / "report.html").write(
                score_report(
                    summary, tally.scored.assign(score=tally.scored.bin / BINS), samples, self.model
                )
            )
        return watch.provenance(spark, "score") | summary

    def _require_accuracy(self, summary: dict[str, Any]) -> None:
        accuracy = summary.get("metrics", {}).get("accuracy")
        if self.min_accuracy is not None and (accuracy is None or accuracy < self.min_accuracy):
            found = (
                "No scored pair has a label"
                if accuracy is None
                else f"The accuracy is {accuracy:.4f}"
            )
            raise WedError(
                f"{found}, and --min-accuracy is {self.min_accuracy:g}, so nothing was published. "
                "Check the input, tune the model again, or run without the flag to see the report."
            )


def _surveyed(frame: DataFrame, label: str | None, name: str) -> tuple[DataFrame, int]:
    """Check the labels and count the rows, and spread them out if one task would get too many."""
    per_task = frame.groupBy(F.spark_partition_id().alias("task")).agg(
        F.count("*").alias("rows"), F.min(bad_label(frame, label)).alias("bad")
    )
    with java_errors(f"Cannot read {name}"):
        tasks = per_task.collect()
    refuse_label(
        min((task.bad for task in tasks if task.bad is not None), default=None), label, name
    )
    count, cores = (
        sum(task.rows for task in tasks),
        frame.sparkSession.sparkContext.defaultParallelism,
    )
    if max((task.rows for task in tasks), default=0) > max(1.3 * count / cores, _ROWS_WORTH_A_TASK):
        frame = frame.repartition(cores * (1 + count // (cores * 5_000_000)))
    return frame, count


class _AddPairs(AccumulatorParam[tuple[int, int]]):
    def zero(self, value: tuple[int, int]) -> tuple[int, int]:
        return 0, 0

    def addInPlace(self, value1: tuple[int, int], value2: tuple[int, int]) -> tuple[int, int]:
        return value1[0] + value2[0], value1[1] + value2[1]
