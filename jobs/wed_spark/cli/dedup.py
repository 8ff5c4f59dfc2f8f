"""`wed dedup`."""

from typing import Annotated, Any

import typer

from wed_spark.cli import options as flag
from wed_spark.cli.inputs import InputFlags, reads_input
from wed_spark.cli.running import running
from wed_spark.cli.terminal import print_table, printable


@reads_input(optional=True)
def dedup(
    given: InputFlags,
    state: Annotated[
        str, typer.Option(metavar="DIR", help="The folder that holds the groups between runs.")
    ],
    id: Annotated[
        str | None, typer.Option(metavar="COL", help="The id. Default: as in the last run, or qid.")
    ] = None,
    text: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The text. Default: as in the last run, or question."),
    ] = None,
    within: Annotated[
        list[str] | None,
        typer.Option(metavar="COL…", help="Compare only questions that agree on these; or none."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="M", help="The model. Default: the state's, or default.")
    ] = None,
    threshold: flag.Threshold = None,
    remove: Annotated[
        list[str] | None,
        typer.Option(metavar="ID|FILE…", help="Take out ids, or those in a file's id column."),
    ] = None,
    rebuild: Annotated[
        bool,
        typer.Option("--rebuild", help="Start again from the input alone. Group ids may change."),
    ] = False,
    keep_runs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Delete all but the newest N runs.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, and change nothing.")] = False,
    max_duplicate_rate: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            help="Publish nothing if a greater share of this run's questions are duplicates.",
        ),
    ] = None,
    eval_pairs: Annotated[
        str | None, typer.Option(metavar="PATH", help="Labelled pairs, for precision and recall.")
    ] = None,
    master: flag.Master = None,
) -> None:
    """Find the duplicates in a corpus, with group ids that last from run to run."""
    with running("dedup", master, None if dry_run else state) as run:
        from wed_spark.dedup.job import DedupJob
        from wed_spark.model.loading import load_model

        only_removing = remove and not given.optional_source()
        job = DedupJob(
            source=None if only_removing else given.source(),
            state=state,
            id=id,
            text=text,
            within=tuple(within) if within else None,
            model=load_model(model) if model else None,
            threshold=threshold,
            remove=tuple(remove or ()),
            rebuild=rebuild,
            keep_runs=keep_runs,
            dry_run=dry_run,
            max_duplicate_rate=max_duplicate_rate,
            eval_pairs=eval_pairs,
        )
        job.run(run.spark, run.finishing(lambda summary: _show(summary, state)))


def _show(summary: dict[str, Any], state: str) -> None:
    rows = [
        (f"rows {name}", count)
        for name, count in summary["rows"].items()
        if count or name in ("read", "new")
    ]
    rows += [("new duplicates", summary["matches"]), ("changed group", summary["changes"])]
    rows += [(f"{name} in all", summary[name]) for name in ("questions", "duplicates", "groups")]
    rows += [("threshold", summary["threshold"])]
    if metrics := summary.get("metrics"):
        rows += [
            ("labelled pairs", metrics["pairs"]),
            ("precision", metrics["precision"]),
            ("recall", metrics["recall"]),
        ]
    print_table(rows)
    if summary["run"]:
        print(f"Wrote {printable(state.rstrip('/'))}/runs/{summary['run']}")
    else:
        print(
            "A dry run: nothing was written."
            if summary["dry_run"]
            else "Nothing new: no run was written."
        )
