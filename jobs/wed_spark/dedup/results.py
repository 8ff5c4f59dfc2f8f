"""A run's folder: its tables, its pages and its manifest."""

from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema

from wed_spark.dedup import outputs
from wed_spark.dedup.night import Night
from wed_spark.dedup.outputs import Tally
from wed_spark.dedup.preferring import require_order
from wed_spark.dedup.storing import Corpus, Shelf, manifest_of
from wed_spark.dedup.survey import Surveyor
from wed_spark.dedup.tables import groups, suggestions
from wed_spark.dedup.tonight import Tonight
from wed_spark.questions.work import nullable
from wed_spark.report.nights import NIGHTS, date_of, read_nights
from wed_spark.report.run import Pages
from wed_spark.runtime.together import together
from wed_spark.state.manifest import MANIFEST, File
from wed_spark.state.runs import State
from wed_spark.storage.location import Location
from wed_spark.tables.writing import write_empty, write_parquet, write_rejected


def unchanged(state: State) -> dict[str, int]:
    """Return the counts of a run that has nothing to do."""
    return vars(state.manifest.totals) | {"matches": 0, "changes": 0}


@dataclass(frozen=True)
class Result:
    """The state after a night. In `questions`, those of `tonight` are new or edited."""

    tonight: Tonight
    night: Night
    corpus: Corpus
    questions: DataFrame
    tally: Tally
    changes: DataFrame | None

    @classmethod
    def of(
        cls,
        tonight: Tonight,
        night: Night,
        corpus: Corpus,
        before: DataFrame | None,
        rolled_back: bool,
    ) -> "Result":
        """Count what was stored. With `before`, the changes are those between two whole runs."""
        questions = corpus.questions.withColumn("tonight", F.col("run") == tonight.start.number)
        tally = Tally.of(questions)
        if tally.questions != tonight.total:
            raise RuntimeError(
                f"The new state should hold {tonight.total:,} questions, not {tally.questions:,}."
            )
        if not rolled_back:
            require_order(questions, tonight.start.rule.columns)
        if before is None:
            changes = outputs.changes(tonight, night, corpus)
        else:
            changes = outputs.differences(before, questions, rolled_back)
        return cls(tonight, night, corpus, questions, tally, changes)

    def write_tables(self, folder: Location | None) -> int:
        """Write the tables, unless this is a dry run, and return the number of changes."""
        work, tally, changes = self.tonight.work, self.tally, self.changes
        if folder is None:
            return 0 if changes is None else changes.count()
        questions, tonight, pairs = self.questions, self.tonight, self.night.pairs
        columns, count = tonight.start.rule.columns, tally.totals.groups
        with_best = outputs.with_best(work, questions, columns, count)
        with together(work.spark) as start:

            def write(name: str, rows: DataFrame, filled: object) -> None:
                if filled:
                    start(write_parquet, rows, folder / name)
                else:
                    write_empty(to_arrow_schema(nullable(rows.schema)), folder / name)

            write("clusters", outputs.clusters(with_best, columns), True)
            write("matches", outputs.matches(work, questions, tally.matches), tally.matches)
            write(
                "groups",
                groups(work, with_best, count, tally.newest if columns.time else None),
                count,
            )
            write(
                "suggestions",
                suggestions(work, questions, pairs, tonight.pending, tonight.rulings.no),
                pairs,
            )
            write("changes", changes or outputs.no_changes(questions), changes)
            write_rejected(tonight.rejected, folder / "rejected")
        return (
            0 if changes is None else work.spark.read.parquet((folder / "changes").literal).count()
        )

    def summary(self, changes: int) -> dict[str, Any]:
        """Return what the run adds to its summary."""
        rows = self.tonight.counts() | {"unscored": self.tally.unscored}
        return self.tally.summary() | {"rows": rows, "changes": changes} | self.night.summary

    def write_documents(
        self, folder: Location, shelf: Shelf, summary: dict[str, Any], link: str | None
    ) -> None:
        """Write the pages and, beside the tables that are in the folder, the manifest."""
        tonight, start, decided = self.tonight, self.tonight.start, self.tonight.rulings.after
        rule, base = start.rule, start.base
        nights = read_nights(base and (start.root / f"runs/{base.number}/{NIGHTS}").read_json())
        date = None if base and start.rebuild else date_of(self.tally.newest)
        known = decided.standing, self.night.tenants, nights, date, bool(rule.columns.time)
        pages = Pages(summary, rule.model, *known, link)
        surveyor = Surveyor(tonight.work, self.questions, folder, rule.columns, pages, decided.seen)
        for path, content in pages.files(surveyor.survey()):
            (folder / path).write(content)
        parts = [
            File(f"runs/{tonight.start.number}/clusters/{name}", entry.size)
            for name, entry in (folder / "clusters").files().items()
            if name.endswith(".parquet")
        ]
        manifest = manifest_of(tonight, self.night, self.corpus, self.tally.totals, parts, shelf)
        (folder / MANIFEST).write(manifest.to_text())
