"""The match job: read the queries and what they are searched in, rank, summarise, publish."""

import logging
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from pyspark.sql import SparkSession

from wed_spark.engine.judge import dedup_threshold
from wed_spark.engine.ranking import Aim
from wed_spark.match.evaluation import TOPS, evaluate
from wed_spark.match.flags import MatchFlags, headers
from wed_spark.match.matching import Matching, published, shown
from wed_spark.match.sides import Side, corpus_of_a_file, corpus_of_a_state, queries_of, size_of
from wed_spark.match.tally import Tally
from wed_spark.model.loading import Model, load_model
from wed_spark.questions.describing import Describer
from wed_spark.questions.embeddings import measured, refuse_two_encoders
from wed_spark.questions.given import Given, read_labelled_pairs
from wed_spark.questions.layouts import prepared
from wed_spark.questions.reading import resolve
from wed_spark.questions.stored import Stored, naming_damage
from wed_spark.questions.work import Work
from wed_spark.report.links import check_link
from wed_spark.report.match import match_report
from wed_spark.runtime.formats import write_table
from wed_spark.runtime.probe import probe_executors
from wed_spark.state.manifest import Columns
from wed_spark.state.opening import current_rule, newest_run
from wed_spark.state.runs import State
from wed_spark.state.upgrading import is_same_model
from wed_spark.storage.location import Location, java_errors
from wed_spark.storage.provenance import Stopwatch
from wed_spark.storage.publishing import Done, Run, command_key, publishing, refuse_overlap
from wed_spark.tables.options import Source, require_output_format
from wed_spark.tables.reading import Input, Rows, open_input
from wed_spark.tables.writing import keeper, write_rejected

_PARTS = ("matches", "rejected", "report.html")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Found:
    """The two sides, found and not yet read. `stored` is a state's run or a file."""

    queries: Input
    asked: Columns
    stored: State | Input
    held: Columns
    model: Model
    aim: Aim

    @property
    def shared_ids(self) -> bool:
        """Whether a query with a stored question's id and text is that question."""
        one_file = isinstance(self.stored, Input) and self.stored.version == self.queries.version
        return one_file or not (self.asked.numbered or self.held.numbered)


@dataclass(frozen=True)
class MatchJob:
    """The settings of `wed match`. Without a `model`, it is the state's or the default."""

    source: Source
    output: str
    state: str | None = None
    against: tuple[str, ...] = ()
    top: int = 3
    flags: MatchFlags = MatchFlags()
    model: Model | None = None
    threshold: float | None = None
    overwrite: bool = False
    eval_pairs: str | None = None
    output_format: str = "parquet"
    link: str | None = None

    def __post_init__(self) -> None:
        require_output_format(self.output_format)
        check_link(self.link)
        Aim.to_rank(0, self.top, "--top")
        self.flags.check(self.state, self.against)

    def run(self, spark: SparkSession, done: Done = lambda summary: None) -> dict[str, Any]:
        """Run the job, and return its summary."""
        watch, output = Stopwatch(), Location.of(self.output, spark)
        probe_executors(spark)
        found = self._find(spark, output)
        dialect, stored = replace(self.source, table=None, format=None), found.stored
        given = Given(spark, found.queries, (), (), self.eval_pairs, dialect)
        version = asdict(stored.manifest) if isinstance(stored, State) else stored.version
        settings = vars(self) | {"model": found.model.spec.to_json(), "overwrite": None}
        command = command_key(settings, inputs=[given.version, version])
        with publishing(output, "match", _PARTS, command, self.overwrite) as run:
            summary = run.finished or run.publish(self._stage_newest(given, found, run, watch))
            done(summary)
        return summary

    def _find(self, spark: SparkSession, output: Location) -> _Found:
        """Catch what is wrong with either side before the output is touched."""
        flags = self.flags
        state = newest_run(Location.of(self.state, spark)) if self.state else None
        other = state.manifest.columns if state else Columns()
        queries = open_input(spark, self.source, headers(flags.id, flags.text, other))
        stored: State | Input
        if state:
            refuse_overlap(output, [Location.of(str(self.state), spark)])
            stored, held = state, other
        else:
            source = replace(self.source, paths=self.against, table=None)
            stored = open_input(
                spark, source, headers(flags.against_id, flags.against_text, flags.typed)
            )
            refuse_overlap(output, stored.roots)
            held = flags.of_file(stored.names, queries.names)
            stored = prepared(stored, held, "--against-{}")
            stored.require_same_names(
                lambda frame, what: resolve(held, frame, what, "--against-{}")
            )
        refuse_overlap(output, queries.roots)
        asked = flags.of_queries(queries.names, held)
        queries = prepared(queries, asked)
        queries.require_same_names(partial(resolve, asked))
        model, aim = self._rule(state)
        refuse_two_encoders(model, asked)
        return _Found(queries, asked, stored, held, model, aim)

    def _rule(self, state: State | None) -> tuple[Model, Aim]:
        """A duplicate is what dedup would merge: by the state's threshold, if the model is its."""
        if state and not self.model:
            model, threshold = current_rule(state)
        else:
            model = self.model or load_model()
            own = state and is_same_model(model.spec, state.model_spec())
            threshold = state.manifest.threshold if state and own else dedup_threshold(model.spec)
        threshold = model.overruled(
            threshold if self.threshold is None else self.threshold
        ).threshold
        aim = Aim.to_rank(threshold, max(self.top, *TOPS) if self.eval_pairs else self.top, "--top")
        return model, replace(aim, window=(state and state.manifest.window) or aim.window)

    def _stage_newest(
        self, given: Given, found: _Found, run: Run, watch: Stopwatch
    ) -> dict[str, Any]:
        """No lease is taken on a state, so a night may prune the run that is being read."""
        while True:
            try:
                state = found.stored if isinstance(found.stored, State) else None
                with naming_damage(state), ExitStack() as stack:
                    return self._stage(given, found, run, watch, stack)
            except Exception:
                if not isinstance(found.stored, State):
                    raise
                newest = newest_run(found.stored.root)
                if (newest.number, newest.manifest) == (found.stored.number, found.stored.manifest):
                    raise
            log.warning("The state has moved on to run %s meanwhile. Starting again", newest.number)
            run.staged.delete()
            run.scratch.delete()
            found = self._find(given.spark, run.output)

    def _stage(
        self, given: Given, found: _Found, run: Run, watch: Stopwatch, stack: ExitStack
    ) -> dict[str, Any]:
        spark, keep, against = given.spark, keeper(run.scratch), found.stored
        labelled = read_labelled_pairs(given, found.asked.id)
        with watch.step("read", f"Reading {found.queries.name}"):
            inputs = [read := found.queries.read(keep)]
            if isinstance(against, State):
                against.check()
                count = against.manifest.totals.questions
                origin: dict[str, Any] = {"name": self.state, "run": against.number}
            else:
                inputs.append(rest := against.read(keep))
                found = replace(found, held=measured(found.held, rest.frame, against.name))
                stored = _side(rest, found.held, against, self.flags.against_group)
                count, origin = stored.count, {"name": against.name, "layout": rest.layout}
                origin["rejected"] = rest.rejected_count
            length = found.held.embedding_length if found.asked.embedding else 0
            found = replace(found, asked=replace(found.asked, embedding_length=length))
            queries = _side(read, found.asked, found.queries)
            if not count:
                log.warning("%s holds no questions, so no query has a match", origin["name"])
        work = Work.of(spark, keep, size_of(queries.count, count))
        stack.enter_context(work.planned())
        with watch.step("embed", "Reading the questions"):
            describer = Describer.of(work, found.model, None, length)
            if isinstance(against, State):
                root = Location.of(str(self.state), spark)
                stored, tenants = corpus_of_a_state(Stored(work, root, against), describer)
            else:
                stored, tenants = corpus_of_a_file(stored, describer)
            queries = queries_of(queries, describer, tenants)
        with watch.step("match", f"Searching {count:,} questions for {queries.count:,} queries"):
            matching = Matching(describer, tenants, found.aim, queries, stored, found.shared_ids)
            rows = matching.rows()
        with watch.step("write", "Writing the matches"):
            write_table(published(rows, self.top), run.staged / "matches", self.output_format)
            rejected = [side.rejected for side in inputs if side.rejected is not None]
            write_rejected(work.union(*rejected) if rejected else None, run.staged / "rejected")
            tally = Tally.of(shown(rows, self.top))
            summary = tally.summary(read.rejected_count) | self._settings(found)
            summary["against"] |= origin | {"questions": count}
            summary["way"] = "queries broadcast" if matching.search.broadcasts else "by cell"
            if summary["rows"]["read"] != queries.count + read.rejected_count:
                raise RuntimeError(
                    f"Read {queries.count:,} rows but wrote another number: {found.queries.name} "
                    "changed during the run."
                )
            summary["input"]["layout"] = read.layout
            if read.left_out:
                summary["rows"]["read"] += read.left_out
                summary["rows"]["left_out"] = read.left_out
            if labelled:
                summary["metrics"] = evaluate(rows, queries, stored, *labelled)
        with watch.step("report", "Writing the report"):
            asked = tally.fetch(shown(rows, self.top))
            page = match_report(summary, tally.cells, *asked, found.model, self.link)
            (run.staged / "report.html").write(page)
        return watch.provenance(spark, "match") | summary

    def _settings(self, found: _Found) -> dict[str, Any]:
        def named(columns: Columns) -> dict[str, Any]:
            settings = asdict(columns).items()
            return {
                k: list(v) if isinstance(v, tuple) else v for k, v in settings if "prefer" not in k
            }

        return {
            "top": self.top,
            "threshold": found.aim.threshold,
            "model": found.model.describe(),
            "input": {"name": found.queries.name} | named(found.asked),
            "against": named(found.held),
        }


def _side(rows: Rows, columns: Columns, found: Input, group: str | None = None) -> Side:
    with java_errors(f"Cannot read {found.name}"):
        frame = rows.frame.coalesce(1) if found.tiny else rows.frame
        return Side.read(frame, columns, found.name, group=group)
