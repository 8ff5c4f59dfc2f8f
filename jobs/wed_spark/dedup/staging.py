"""The state after a night, and the files of its run."""

from dataclasses import asdict, dataclass, field
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from wed_core.arrays import Ints
from wed_spark.dedup import results
from wed_spark.dedup.index import fit_centroids
from wed_spark.dedup.night import Night
from wed_spark.dedup.placing import STATE_COLUMNS, Placer
from wed_spark.dedup.questions import QuestionColumns
from wed_spark.dedup.review import review_csv
from wed_spark.dedup.state import FORMAT, State, stage_state
from wed_spark.model.loading import Model
from wed_spark.report.dedup import dedup_report
from wed_spark.runtime.shipping import cores, ship
from wed_spark.storage.location import Location
from wed_spark.storage.provenance import Stopwatch
from wed_spark.tables.reading import Keep
from wed_spark.tables.writing import write_parquet


@dataclass(frozen=True)
class Rule:
    """What decides a match. The state stores it, so that an upgrade changes no group."""

    model: Model
    threshold: float
    columns: QuestionColumns

    def summary(self) -> dict[str, Any]:
        """Return the rule as a summary records it."""
        return {
            "state_format": FORMAT,
            "threshold": self.threshold,
            "within": list(self.columns.within),
            "columns": {"id": self.columns.id, "text": self.columns.text},
            "model": self.model.describe(),
            "vectors": asdict(self.model.table.header),
        }


@dataclass
class Update:
    """Every question with its group. `tables` comes before `documents`."""

    night: Night
    rule: Rule
    placed: DataFrame
    judged: DataFrame
    questions: DataFrame
    count: int
    centroids: Ints
    fitted_on: int
    largest: list[Any] = field(default_factory=list)

    @classmethod
    def make(
        cls,
        spark: SparkSession,
        night: Night,
        state: State | None,
        rule: Rule,
        keep: Keep,
        watch: Stopwatch,
    ) -> "Update":
        """Place the night's pending questions."""
        staying = night.staying
        count = (
            (state.summary["questions"] if state else 0)
            + night.counts["new"]
            - night.counts["removed"]
        )
        fitted_on = state.summary["index"]["fitted_on"] if state else 0
        with watch.step("index", f"Indexing {night.pending_count:,} questions"):
            refit = state is None or count >= 2 * fitted_on
            if state and not refit:
                centroids = state.centroids()
            else:
                texts = night.pending.select("text")
                centroids = fit_centroids(
                    texts if staying is None else texts.union(staying.select("text")),
                    count,
                    rule.model,
                )
            placer = Placer(ship(spark, rule.model), centroids, rule.threshold, keep, cores(spark))
            if refit and staying is not None:
                staying = placer.relocate(staying, count)
        with watch.step("match", "Scoring the nearest neighbours, and grouping the matches"):
            placed, judged = placer.place(night.pending, staying, count)
            placed = keep(placed)
        questions = placed.select(*STATE_COLUMNS)
        questions = (
            questions if staying is None else staying.unionByName(questions).select(*STATE_COLUMNS)
        )
        return cls(
            night, rule, placed, judged, questions, count, centroids, count if refit else fitted_on
        )

    def tables(self, folder: Location | None, rebuilt: State | None) -> dict[str, Any]:
        """Write the tables, unless this is a dry run, and return the counts from them."""

        def written(frame: DataFrame, name: str) -> DataFrame:
            return write_parquet(frame, folder / name) if folder else frame

        # Without this, the state would gain a file every night.
        files = max(cores(self.questions.sparkSession), self.count // 1_000_000)
        self.questions = written(self.questions.coalesce(files), "state/questions")
        clusters = written(self.questions.select("id", "cluster_id", "wed_score"), "clusters")
        matches = written(results.matches(self.placed, self.questions), "matches")
        if rebuilt and (rebuilt.folder / "clusters").exists():
            before = clusters.sparkSession.read.parquet((rebuilt.folder / "clusters").literal)
            changes = results.changes_by_rebuild(before, clusters)
        else:
            changes = results.changes(self.night, self.placed)
        written(self.night.rejected, "rejected")
        sizes, self.largest = results.group_sizes(clusters)
        if clusters.count() != self.count:
            raise RuntimeError(f"The new state should hold {self.count:,} questions, and does not.")
        return {
            "questions": self.count,
            "groups": sum(sizes.values()),
            "duplicates": sum((size - 1) * groups for size, groups in sizes.items()),
            "matches": matches.count(),
            "changes": written(changes, "changes").count(),
            "group_sizes": {str(size): groups for size, groups in sizes.items()},
            "index": {"cells": len(self.centroids), "fitted_on": self.fitted_on},
        }

    def documents(self, folder: Location, summary: dict[str, Any]) -> None:
        """Write the rest of the state, review.csv and report.html."""
        model, threshold = self.rule.model, self.rule.threshold
        stage_state(folder, model, self.centroids)
        (folder / "review.csv").write(review_csv(self.judged, self.questions, threshold))
        groups = results.largest_groups(self.questions, self.largest)
        examples = results.example_matches(
            self.questions.sparkSession.read.parquet((folder / "matches").literal)
        )
        (folder / "report.html").write(
            dedup_report(summary, groups, examples, model.overruled(threshold))
        )
