"""The dedup job: one night's questions and decisions against the state."""

import logging
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from wed_spark.dedup.delivery import Delivery
from wed_spark.dedup.evaluation import evaluate
from wed_spark.dedup.losses import refuse_loss
from wed_spark.dedup.night import run_night
from wed_spark.dedup.results import Result, unchanged
from wed_spark.dedup.rules import ColumnFlags, Rule, require_stored_columns, require_stored_ids
from wed_spark.dedup.storing import shelving, store
from wed_spark.dedup.tonight import Start, Tonight, read_night
from wed_spark.errors import WedError
from wed_spark.model.loading import Model, load_model, note_default_threshold
from wed_spark.questions.embeddings import refuse_two_encoders
from wed_spark.questions.given import Given, read_labelled_pairs
from wed_spark.questions.holding import held
from wed_spark.questions.layouts import lacks_ids, prepared, without_lasting_ids
from wed_spark.questions.reading import resolve
from wed_spark.questions.stored import Stored, naming_damage
from wed_spark.report.links import check_link
from wed_spark.runtime.probe import probe_executors
from wed_spark.state.decisions import Decisions
from wed_spark.state.erasing import erase
from wed_spark.state.manifest import Columns
from wed_spark.state.pruning import (
    decisions_rolled_back,
    earlier_run,
    next_number,
    note_edited_pointer,
    point_at,
    prune,
)
from wed_spark.state.removals import Removals
from wed_spark.state.runs import Damaged, NotAState, State, is_publishing, latest_state
from wed_spark.storage.location import Location
from wed_spark.storage.provenance import Stopwatch
from wed_spark.storage.publishing import BadOutput, Done, Run, command_key, leased, refuse_overlap
from wed_spark.tables.options import Source
from wed_spark.tables.reading import Input, open_input
from wed_spark.tables.writing import keeper

_BESIDE_A_ROLLBACK = (
    "state rollback dry_run output output_format output_table eval_pairs dialect link "
    "allow_duplicates to_default"
).split()
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DedupJob(ColumnFlags):
    """The settings of `wed dedup`. What is None comes from the state, or else from a default."""

    source: Source | None
    state: str
    model: Model | None = None
    threshold: float | None = None
    remove: tuple[str, ...] = ()
    rebuild: bool = False
    keep_runs: int | None = None
    dry_run: bool = False
    max_duplicate_rate: float | None = None
    eval_pairs: str | None = None
    decisions: tuple[str, ...] = ()
    rollback: int | None = None
    output: str | None = None
    output_format: str | None = None
    output_table: str | None = None
    allow_duplicates: int = 0
    allow_loss: bool = False
    window: float | str | None = None
    to_default: bool = False  # `--model default`
    dialect: Source = Source()  # of the files to remove, to decide and to evaluate by
    link: str | None = None

    def __post_init__(self) -> None:
        check_link(self.link)
        given = [name for name, value in vars(self).items() if value not in (None, (), False)]
        others = [name for name in given if name not in _BESIDE_A_ROLLBACK]
        if self.rollback and others:
            flag = "input" if others[0] == "source" else others[0].replace("_", "-")
            raise WedError(
                f"--rollback restores a run as it was, so it takes no --{flag}. Run it alone."
            )

    @property
    def _replaces_all(self) -> bool:
        return self.rebuild and self.source is not None

    def run(self, spark: SparkSession, done: Done = lambda summary: None) -> dict[str, Any]:
        """Run the job, and return its summary. That has no `run` if nothing was written."""
        root = Location.of(self.state, spark)
        delivery = Delivery(self.output, self.output_format, self.output_table)
        probe_executors(spark)
        given = self._given(spark, root)
        delivery.check(spark, root, given.questions.roots if given.questions else [])
        if self.dry_run:
            summary = self._night(root, given, None)
            done(summary)
            return summary
        settings = vars(self) | {"model": self.model and self.model.spec.to_json()}
        command = command_key(settings, inputs=given.version)
        with delivery.held(spark) as deliver, leased(root, command) as run:
            if last := self._last(root):
                point_at(root, last.number)
            summary = run.finished or self._night(root, given, run)
            if summary["run"] and not run.finished:
                point_at(root, summary["run"])
            if self.keep_runs:
                prune(run, self.keep_runs)
            erase(run)
            deliver(run)
            done(summary)
        return summary

    def _given(self, spark: SparkSession, root: Location) -> Given:
        """Find the files, and catch what is wrong with them before the state is touched."""
        last, found = self._last(root), None
        if not is_publishing(root) and not self.rollback:
            note_edited_pointer(root, last)
        if self.source:
            columns = self._columns(last, None)
            alone = [(columns.text,)] if columns.numbered or not self.id else []
            found = open_input(spark, self.source, [(*columns.ids, columns.text), *alone])
            refuse_overlap(root, found.roots)
            columns = self._columns(last, found)
            if last and not (self.id or columns.numbered) and lacks_ids(columns, found.names):
                raise without_lasting_ids(f'{found.name} has no column "{columns.id}"')
            found = prepared(found, columns)
            found.require_same_names(partial(resolve, columns))
        elif not root.exists():
            raise self._no_state()
        return Given(spark, found, self.remove, self.decisions, self.eval_pairs, self.dialect)

    def _no_state(self) -> WedError:
        return WedError(f"{self.state} has no state yet. Name the questions with --input.")

    def _last(self, root: Location) -> State | None:
        try:
            return latest_state(root)
        except NotAState as error:
            raise BadOutput(str(error)) from error
        except Damaged:
            if self.rollback:  # which is a way out
                return None
            raise

    def _columns(self, state: State | None, found: Input | None) -> Columns:
        if found and not state:
            return self.of_a_new_state([n for n in found.names if n != found.row_number])
        return self.over(state.manifest.columns if state else Columns(), self._replaces_all)

    def _start(self, root: Location, last: State | None, given: Given) -> Start:
        base = earlier_run(root, self.rollback) if self.rollback else last
        columns = self._columns(base, given.questions)
        if not self.source:
            if base is None:
                raise self._no_state()
            require_stored_columns(columns, base.manifest.columns)
        if base and self._replaces_all and columns.numbered:
            raise without_lasting_ids("--rebuild would replace the state by rows without ids")
        if base and not self._replaces_all:
            require_stored_ids(columns, base.manifest.columns)
            base.check()
        if self.rebuild and self.to_default:
            note_default_threshold(model := load_model(), self.threshold)
            rule = replace(Rule.afresh(base, model, self.threshold, columns), named_model=False)
        elif base is None or self.rebuild:
            rule = Rule.afresh(base, self.model, self.threshold, columns)
        else:
            rule = Rule.stored(base, self.model, self.threshold, columns, not self.rollback)
        rule = rule.within_window(self.window)
        refuse_two_encoders(rule.model, columns)
        decisions = base.decisions() if base else Decisions()
        if base and self.rollback:
            decisions = decisions_rolled_back(root, base)
        remove = given.ids_to_remove(columns)
        removed = Removals.read(root).since(base.number) if base else set()
        return Start(root, next_number(root), base, rule, self.rebuild, decisions, remove, removed)

    def _night(self, root: Location, given: Given, run: Run | None) -> dict[str, Any]:
        last = self._last(root)
        start = self._start(root, last, given)
        with naming_damage(start.base), ExitStack() as stack:
            return self._steps(start, last, given, run, stack)

    def _steps(
        self, start: Start, last: State | None, given: Given, run: Run | None, stack: ExitStack
    ) -> dict[str, Any]:
        root, columns, watch = start.root, start.rule.columns, Stopwatch()
        labelled = read_labelled_pairs(given, columns.id)
        with watch.step(
            "read", f"Reading {given.questions.name if given.questions else 'the state'}"
        ):
            tonight = read_night(start, given, keeper(run.scratch) if run else held, stack)
            before = self._before(tonight, last)
            if not (self.allow_loss or self.rollback):
                refuse_loss(tonight, before, self._replaces_all)
        summary = tonight.start.rule.summary() | {
            "layout": tonight.read and tonight.read.layout,
            "rows": tonight.counts(),
            "decisions": tonight.rulings.summary(),
            "rolled_back_to": self.rollback,
            "run": None,
            "dry_run": self.dry_run,
        }
        if tonight.stored and not (tonight.is_news() or self._goes_back(start, last)):
            metrics = {"metrics": evaluate(tonight.stored.rows, *labelled)} if labelled else {}
            if run:
                Removals.read(root).note(start.remove, columns, tonight.stored.state.number)
            return summary | unchanged(tonight.stored.state) | metrics
        night = run_night(tonight, watch)
        with shelving(root, start.number) if run else nullcontext() as shelf:
            with watch.step("write", "Collecting the results"):
                corpus = store(tonight, night, shelf)
                result = Result.of(tonight, night, corpus, before, bool(self.rollback))
                self._require_plausible(result.tally.matches, tonight.changes.arriving)
                summary |= result.summary(result.write_tables(run.staged if run else None))
                if labelled:
                    summary["metrics"] = evaluate(corpus.questions, *labelled)
            if run is None or shelf is None:
                return summary
            summary["run"] = start.number
            with watch.step("report", "Writing the report"):
                result.write_documents(run.staged, shelf, summary, self.link)
        Removals.read(root).note(start.remove, columns, start.number)
        return run.publish(
            watch.provenance(given.spark, "dedup") | summary, into=f"runs/{start.number}"
        )

    def _goes_back(self, start: Start, last: State | None) -> bool:
        """Tell whether this is a rollback to a run that the newest does not equal already."""
        if not self.rollback or start.base is None:
            return False
        return last is None or replace(last.manifest, clusters=()) != replace(
            start.base.manifest, clusters=()
        )

    def _before(self, tonight: Tonight, last: State | None) -> DataFrame | None:
        """Return the last run's questions, where changes/ has to compare two whole runs."""
        if self.rollback or (self.rebuild and last):
            with suppress(Damaged), naming_damage(last):
                if last:
                    last.check()
                    rows = Stored(tonight.work, tonight.start.root, last).rows
                    title = F.xxhash64("text").alias("title")
                    return tonight.work.keep(rows.select("id", "cluster_id", "digest", title))
            log.warning("The last run is damaged, so changes/ cannot say what moved")
        return None

    def _require_plausible(self, matches: int, placed: int) -> None:
        rate = self.max_duplicate_rate
        if rate is not None and matches > max(rate * placed, self.allow_duplicates):
            raise WedError(
                f"{matches:,} of this run's {placed:,} questions ({matches / placed:.1%}) are "
                f"duplicates, which is over --max-duplicate-rate {rate:g}, so nothing was "
                "published. Check the input, or raise that limit or --allow-duplicates."
            )
