"""The dedup job: one night's questions against the state."""

import logging
from dataclasses import dataclass, replace
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from wed_spark.dedup.evaluation import evaluate, read_labelled_pairs
from wed_spark.dedup.night import Night, compare_with_state, ids_to_remove
from wed_spark.dedup.questions import QuestionColumns
from wed_spark.dedup.staging import Rule, Update
from wed_spark.dedup.state import State, dedup_threshold, latest_state, next_number, point_at_latest
from wed_spark.errors import WedError
from wed_spark.model.loading import Model, load_model
from wed_spark.runtime.probe import probe_executors
from wed_spark.storage.location import Location
from wed_spark.storage.provenance import Stopwatch
from wed_spark.storage.publishing import Done, Run, command_key, leased, refuse_overlap
from wed_spark.tables.columns import key
from wed_spark.tables.options import Source
from wed_spark.tables.reading import Input, Keep, open_input
from wed_spark.tables.writing import keeper

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DedupJob:
    """The settings of `wed dedup`. What is None comes from the state, or else from a default."""

    source: Source | None
    state: str
    id: str | None = None
    text: str | None = None
    within: tuple[str, ...] | None = None
    model: Model | None = None
    threshold: float | None = None
    remove: tuple[str, ...] = ()
    rebuild: bool = False
    keep_runs: int | None = None
    dry_run: bool = False
    max_duplicate_rate: float | None = None
    eval_pairs: str | None = None

    def run(self, spark: SparkSession, done: Done = lambda summary: None) -> dict[str, Any]:
        """Run the job, and return its summary. That has no `run` if nothing was written."""
        root = Location.of(self.state, spark)
        probe_executors(spark)
        columns = self._columns(latest_state(root))
        found = (
            open_input(spark, self.source, [(columns.id, columns.text)]) if self.source else None
        )
        if found:
            refuse_overlap(root, found.roots)
            found.require_same_names(columns.resolve)
        if self.dry_run:
            summary = self._night(spark, root, found, None)
            done(summary)
            return summary
        settings = vars(self) | {"model": self.model and self.model.spec.to_json()}
        with leased(root, command_key(settings, found and found.version)) as run:
            point_at_latest(root)
            summary = run.finished or self._night(spark, root, found, run)
            point_at_latest(root, self.keep_runs)
            done(summary)
        return summary

    def _columns(self, state: State | None) -> QuestionColumns:
        within = None if self.within is None else sorted(set(map(key, self.within)) - {"none"})
        if state is None:
            return QuestionColumns(self.id or "qid", self.text or "question", within or [])
        if within is None or not self.rebuild:  # a rebuild must not merge tenants by omission
            within = state.setting("within", within)
        stored = state.summary["columns"]
        return QuestionColumns(self.id or stored["id"], self.text or stored["text"], within)

    def _rule(self, state: State | None) -> Rule:
        if state is None or self.rebuild:
            model = self.model or load_model()
            return Rule(model, dedup_threshold(model, self.threshold), self._columns(state))
        return Rule(
            state.model(self.model),
            state.setting("threshold", self.threshold),
            self._columns(state),
        )

    def _night(
        self, spark: SparkSession, root: Location, found: Input | None, run: Run | None
    ) -> dict[str, Any]:
        watch, last = Stopwatch(), latest_state(root)
        rule, state = self._rule(last), None if self.rebuild else last
        keep: Keep = keeper(run.scratch) if run else lambda frame: frame.localCheckpoint()
        stored = state.questions(spark) if state else None
        labelled = self.eval_pairs and read_labelled_pairs(spark, self.eval_pairs, rule.columns.id)
        with watch.step("read", f"Reading {found.name if found else 'the state'}"):
            night = self._read(spark, found, stored, rule.columns, keep)
        summary: dict[str, Any] = rule.summary() | {
            "rows": _rows(night),
            "run": None,
            "dry_run": self.dry_run,
        }
        if night.counts["rejected"] and state is None and not night.pending_count:
            raise WedError(
                f"Every row is rejected: {night.rejected.head(1)[0].reason}. "
                "Check --id and the input."
            )
        if night.counts["not_found"]:
            log.warning("%s of the ids to remove are not there", f"{night.counts['not_found']:,}")
        if night.counts["rejected"]:
            log.warning("%s rows are rejected", f"{night.counts['rejected']:,}")
        if state and stored is not None and _nothing_new(night, state):
            totals = {name: state.summary[name] for name in ("questions", "groups", "duplicates")}
            summary |= totals | {"matches": 0, "changes": 0}
            return summary | ({"metrics": evaluate(stored, *labelled)} if labelled else {})

        update = Update.make(spark, night, state, rule, keep, watch)
        with watch.step("write", "Collecting the results"):
            summary |= update.tables(run.staged if run else None, last if self.rebuild else None)
            self._require_plausible(
                summary["matches"], night.counts["new"] + night.counts["edited"]
            )
            if labelled:
                summary["metrics"] = evaluate(update.questions, *labelled)
        if run is None:
            return summary
        summary["run"] = next_number(root)
        with watch.step("report", "Writing the report"):
            update.documents(run.staged, summary)
        return run.publish(
            watch.provenance(spark, "dedup") | summary, into=f"runs/{summary['run']}"
        )

    def _read(
        self,
        spark: SparkSession,
        found: Input | None,
        stored: DataFrame | None,
        columns: QuestionColumns,
        keep: Keep,
    ) -> Night:
        remove = ids_to_remove(spark, self.remove, columns.id)
        if found is None:
            if stored is None:
                raise WedError(
                    f"{self.state} has no state to remove ids from. "
                    "Name the questions with --input."
                )
            return compare_with_state(
                stored.select("id", "text", "scope").limit(0), stored, remove, keep, self.state
            )
        rows = found.read(keep)
        night = compare_with_state(
            columns.select(rows.frame, found.name), stored, remove, keep, found.name
        )
        night.counts["rejected"] += rows.rejected_count
        return (
            night
            if rows.rejected is None
            else replace(night, rejected=night.rejected.unionByName(rows.rejected))
        )

    def _require_plausible(self, matches: int, placed: int) -> None:
        if self.max_duplicate_rate is not None and matches > self.max_duplicate_rate * placed:
            raise WedError(
                f"{matches:,} of this run's {placed:,} questions ({matches / placed:.1%}) are "
                f"duplicates, which is over --max-duplicate-rate {self.max_duplicate_rate:g}, so "
                "nothing was published. Check the input, or raise the limit."
            )


def _rows(night: Night) -> dict[str, int]:
    counts = night.counts
    read = {
        name: counts[name]
        for name in ("new", "edited", "unchanged", "repeated", "withheld", "rejected")
    }
    regrouped = counts["kept_question_edited"] + counts["kept_question_removed"]
    return {
        "read": sum(read.values()),
        **read,
        "removed": counts["removed"],
        "regrouped": regrouped,
        "not_found_to_remove": counts["not_found"],
    }


def _nothing_new(night: Night, state: State) -> bool:
    """A rejected row is news once: the whole table would otherwise write a run every night."""
    if night.pending_count or night.counts["removed"]:
        return False
    if not night.counts["rejected"]:
        return True
    known = night.rejected.sparkSession.read.parquet((state.folder / "rejected").literal)
    return night.rejected.select("raw").subtract(known.select("raw")).isEmpty()
