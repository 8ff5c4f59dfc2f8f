"""`wed dedup`."""

import shlex
from dataclasses import replace
from typing import Annotated, Any

import typer

from wed_spark.cli import options as flag
from wed_spark.cli.columns import print_columns
from wed_spark.cli.inputs import InputFlags, reads_input
from wed_spark.cli.running import running
from wed_spark.cli.terminal import print_table, printable
from wed_spark.errors import WedError
from wed_spark.tables.options import Source


@reads_input(optional=True)
def dedup(
    given: InputFlags,
    state: Annotated[
        str, typer.Option(metavar="DIR", help="The folder that holds the groups between runs.")
    ],
    id: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL…",
            help="The id. Several columns make one id, such as A:17, and none numbers the "
            "rows. Default: as in the last run, or qid.",
        ),
    ] = None,
    text: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL",
            help="The title or question. Another --text, --body or --html makes stored posts "
            "count as edited. Default: as in the last run, or question.",
        ),
    ] = None,
    body: Annotated[
        str | None, typer.Option(metavar="COL", help="A post's body, beside its title; or none.")
    ] = None,
    time: Annotated[
        str | None,
        typer.Option(
            metavar="COL",
            help="When a post was made; or none. A timestamp, a date that starts with the "
            "year, Jira's 30/Sep/21 17:20, or a number since 1970. Without a zone it is "
            "UTC. 9/1/2024 is rejected.",
        ),
    ] = None,
    window: Annotated[
        str | None,
        typer.Option(metavar="DAYS", help="Posts further apart in --time never merge; or none."),
    ] = None,
    embedding: Annotated[
        str | None,
        typer.Option(
            metavar="COL",
            help="Your own sentence vectors, which find the likely matches; or none. A post "
            "keeps its vector until its text changes.",
        ),
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            metavar="DIR",
            help="Write the newest clusters/, groups/, suggestions/ and kept/ here. It is not "
            "remembered, so give it on every run.",
        ),
    ] = None,
    output_format: flag.OutputFormat = None,
    output_table: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Replace this table of the catalog with clusters/. A table that holds "
            "anything else is refused. A column user.login becomes user_login.",
        ),
    ] = None,
    html: Annotated[
        bool | None,
        typer.Option(
            "--html/--no-html",
            help="Every body is HTML; or every text, if there is no body. By default only what "
            "looks like HTML is parsed.",
        ),
    ] = None,
    carry: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL…",
            help="Columns to store, and to copy to clusters/ and kept/; or none. A changed "
            "value moves no post.",
        ),
    ] = None,
    prefer: Annotated[
        str | None,
        typer.Option(
            metavar="COL[:asc|:desc]",
            help="Pick each group's best_id by this column's highest value, or with :asc its "
            "lowest, and carry the column; or none. Blanks lose, and ties go to the "
            "group's first post. Text is read as a number, such as 1,200, or as a date "
            "that starts with the year. Other text with a digit is refused.",
        ),
    ] = None,
    within: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL…", help="Compare only posts that agree on these, such as a site; or none."
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="M",
            help="A model file or a built-in name. Another model needs --rebuild, and brings "
            "its own threshold. If a model's vectors move, name it again with their new "
            "place. Default: the state's, or default.",
        ),
    ] = None,
    threshold: flag.Threshold = None,
    remove: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ID|FILE…",
            help="Erase these posts from every run, for good. A value with a / is a file, "
            "whose id columns list up to a million.",
        ),
    ] = None,
    decisions: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE…",
            help="Files or folders of moderators' answers, which outrank scores: qid1, qid2, "
            "is_duplicate. A blank is no answer. An id such as 12.000 is refused, since a "
            "spreadsheet may have meant 12000.",
        ),
    ] = None,
    rollback: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="RUN",
            help="Publish a new run with this run's groups, model and decisions, less the "
            "posts removed since.",
        ),
    ] = None,
    rebuild: Annotated[
        bool,
        typer.Option(
            "--rebuild",
            help="Group the input alone afresh or, without one, the stored posts. Group ids "
            "may change. Settings and decisions stay.",
        ),
    ] = False,
    allow_loss: Annotated[
        bool,
        typer.Option(
            "--allow-loss",
            help="Let a run drop or replace the texts of over half of the stored posts. "
            "Otherwise that is refused: in a --rebuild always, and else from five posts "
            "up.",
        ),
    ] = False,
    keep_runs: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Delete all but the newest N runs. Default: keep them all."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the counts, and change nothing.")
    ] = False,
    max_duplicate_rate: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            help="Publish nothing if more than this share of the new and edited posts are "
            "duplicates.",
        ),
    ] = None,
    allow_duplicates: Annotated[
        int,
        typer.Option(
            min=0,
            metavar="N",
            help="Let N duplicates pass --max-duplicate-rate whatever their share, for quiet "
            "nights.",
        ),
    ] = 0,
    eval_pairs: Annotated[
        str | None,
        typer.Option(
            metavar="PATH",
            help="Print precision and recall against these labelled pairs, named by qid1 and "
            "qid2 or by their texts. Labels that are all duplicates give recall alone.",
        ),
    ] = None,
    link: flag.Link = None,
    master: flag.Master = None,
) -> None:
    """Find the duplicates in a corpus, with group ids that last from run to run.

    The state remembers the columns, --window, the model and the threshold for later runs.

    These need no --input: --remove, --decisions, --rebuild, --rollback, --window and --output.

    Nor does a --prefer of a column that is carried already.
    """
    reads = given.places(f"{state}/segments")
    with running("dedup", master, None if dry_run else state, reads=reads) as run:
        from wed_spark.dedup.job import DedupJob
        from wed_spark.model.loading import load_model

        if text and len(text) > 1:
            raise WedError(
                f"--text names one column, and got {', '.join(text)}. "
                f"For a title and a body, pass --text {text[0]} --body {text[1]}."
            )
        loaded = load_model(model) if model and model != "default" else None
        stored_alone = remove or decisions or rollback or rebuild or prefer or carry or window
        alone = stored_alone or output or output_table
        job = DedupJob(
            source=given.optional_source() if alone else given.source(),
            state=state,
            id=tuple(id) if id else None,
            text=text[0] if text else None,
            within=tuple(within) if within else None,
            model=loaded,
            threshold=threshold,
            remove=tuple(remove or ()),
            rebuild=rebuild,
            keep_runs=keep_runs,
            dry_run=dry_run,
            max_duplicate_rate=max_duplicate_rate,
            eval_pairs=eval_pairs,
            body=body,
            embedding=embedding,
            output=output,
            output_format=output_format,
            output_table=output_table,
            html=html,
            carry=tuple(carry) if carry else None,
            prefer=prefer,
            decisions=tuple(decisions or ()),
            rollback=rollback,
            allow_duplicates=allow_duplicates,
            allow_loss=allow_loss,
            link=link,
            time=time,
            window=window,
            to_default=model == "default",
            dialect=_dialect(given),
        )
        job.run(
            run.spark, run.finishing(lambda summary: _show(summary, state, output, output_table))
        )


def _dialect(given: InputFlags) -> Source:
    """The files beside an input share only its encoding. Without one, all the flags are theirs."""
    if given.optional_source():
        return Source(encoding=given.source().encoding)
    return replace(given, inputs=[""]).source()


def _show(summary: dict[str, Any], state: str, output: str | None, table: str | None) -> None:
    if summary["rows"]["read"] and "layout" in summary:  # an earlier release's killed run has none
        print_columns(summary["columns"], summary["layout"])
    rows = [
        (f"rows {name.replace('_', ' ')}", count)
        for name, count in summary["rows"].items()
        if count or name in ("read", "new")
    ]
    decided = summary.get("decisions", {}).items()
    rows += [(f"decisions {name}", n) for name, n in decided if n and isinstance(n, int)]
    rows += [("new duplicates", summary["matches"]), ("changed group", summary["changes"])]
    rows += [(f"{name} in all", summary[name]) for name in ("questions", "duplicates", "groups")]
    rows += [("threshold", summary["threshold"])]
    if (recall := summary.get("index", {}).get("recall")) is not None:
        rows += [("recall of the index", recall)]
    if metrics := summary.get("metrics", {}):
        rows += [("labelled pairs", metrics["pairs"])]
        rows += [(n, metrics[n]) for n in ("precision", "recall") if metrics[n] is not None]
    print_table(rows)
    if moved := summary.get("moved_on"):
        print(
            f"New posts are now judged by {summary['model']['name']}, not {moved['from']}. "
            f"The stored groups stand, but it doubts {moved['doubted']:,} of their "
            f"{moved['merges']:,} merges, which come first in the review. To regroup them all: "
            f"wed dedup --state {printable(shlex.quote(state))} --rebuild"
        )
    if why := metrics.get("why_no_precision"):
        print(f"There is no precision: {why}.")
    elif interval := metrics.get("precision_interval"):
        print(
            f"The precision is that of the {metrics['pairs_merged']:,} labelled pairs that are "
            f"merged (95% interval {interval[0]:.2f} to {interval[1]:.2f}). It holds for the "
            "other merges only if those pairs were drawn from them at random."
        )
    if summary["run"]:
        back = f", which equals run {n}" if (n := summary.get("rolled_back_to")) else ""
        print(f"Wrote {printable(state.rstrip('/'))}/runs/{summary['run']}{back}")
    else:
        print(
            "A dry run: nothing was written."
            if summary["dry_run"]
            else "Nothing new: no run was written."
        )
    if output and not summary["dry_run"]:
        print(f"Wrote clusters/, groups/, suggestions/ and kept/ to {printable(output)}")
    if table and not summary["dry_run"]:
        print(f"Wrote the table {printable(table)}")
