"""`wed match`."""

from typing import Annotated, Any

import typer

from wed_spark.cli import options as flag
from wed_spark.cli.columns import print_columns
from wed_spark.cli.inputs import InputFlags, reads_input
from wed_spark.cli.running import running
from wed_spark.cli.terminal import print_table, printable


def _column(help: str) -> Any:
    return typer.Option(metavar="COL", help=help)


@reads_input()
def match(
    given: InputFlags,
    output: flag.Output,
    output_format: flag.OutputFormat = None,
    state: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Search the posts that `wed dedup` stored here."),
    ] = None,
    against: Annotated[
        list[str] | None, typer.Option(metavar="PATH…", help="Search these files, such as an FAQ.")
    ] = None,
    top: Annotated[
        int, typer.Option(metavar="K", help="How many matches a query gets, up to 1,000.")
    ] = 3,
    id: Annotated[
        list[str] | None,
        typer.Option(metavar="COL…", help="The query's id. Default: the state's, or qid."),
    ] = None,
    text: Annotated[str | None, _column("Its text. Default: the state's, or question.")] = None,
    body: Annotated[str | None, _column("Its body. Default: the state's, if it is there.")] = None,
    time: Annotated[
        str | None, _column("Its time: only earlier posts match. Default: the state's; or none.")
    ] = None,
    embedding: Annotated[
        str | None, _column("Your own sentence vectors. Both sides need the column.")
    ] = None,
    html: Annotated[
        bool, typer.Option("--html", help="The bodies are HTML; or the texts, if there are none.")
    ] = False,
    within: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL…",
            help="Match only where these agree. Default: the state's, which the queries must "
            "have. Other names pair up in the order first given to `wed dedup`. In a "
            "state begun in format 1 or 2, only one name may differ.",
        ),
    ] = None,
    carry: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL…",
            help="Copy these from the match, or else from the query. The id and the text are "
            "the query's. Default: a state's carried columns.",
        ),
    ] = None,
    against_id: Annotated[str | None, _column("The id in --against. Default: as --id.")] = None,
    against_text: Annotated[str | None, _column("Its text. Default: as --text.")] = None,
    against_body: Annotated[str | None, _column("Its body. Default: as --body, if there.")] = None,
    against_time: Annotated[str | None, _column("Its time. Default: as --time, if there.")] = None,
    against_group: Annotated[
        str | None,
        _column("Rows that share its value are one answer, and the value is their cluster_id."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="M", help="The model. Default: the state's, or default.")
    ] = None,
    threshold: flag.Threshold = None,
    eval_pairs: Annotated[
        str | None,
        typer.Option(
            metavar="PATH",
            help="Print how often a known duplicate is first, among 3 and among 10. Pairs are "
            "named by their texts, or by qid1 (the query) and qid2.",
        ),
    ] = None,
    overwrite: flag.Overwrite = False,
    link: flag.Link = None,
    master: flag.Master = None,
) -> None:
    """Find the most relevant earlier questions for each query, in a state or in a file."""
    reads = given.places(state and f"{state}/segments", *against or ())
    with running("match", master, output, reads=reads) as run:
        from wed_spark.match.flags import MatchFlags
        from wed_spark.match.job import MatchJob
        from wed_spark.model.loading import load_model, note_default_threshold

        name = model or (None if state else "default")
        loaded = load_model(name) if name else None
        if loaded and name == "default":
            note_default_threshold(loaded, threshold)
        flags = MatchFlags(
            id[-1] if id else None, text, body, html, tuple(within or ()), tuple(carry or ()),
            against_id, against_text, against_body, tuple(id[:-1] if id else ()),
            time, against_time, against_group, embedding,
        )  # fmt: skip
        job = MatchJob(
            given.source(), output, state, tuple(against or ()), top, flags,
            loaded, threshold, overwrite, eval_pairs, output_format or "parquet", link,
        )  # fmt: skip
        job.run(run.spark, run.finishing(lambda summary: _show(summary, output)))


def _show(summary: dict[str, Any], output: str) -> None:
    for side, flags in (("input", ""), ("against", "against-")):
        if "layout" in summary[side]:  # a state has none
            print_columns(summary[side], summary[side]["layout"], flags)
    rows = [
        (f"queries {name.replace('_', ' ')}", count)
        for name, count in summary["rows"].items()
        if count or name in ("read", "matched")
    ]
    rows += [("with a suggestion", summary["suggested"])]
    rows += [("with a duplicate", summary["duplicates"]), ("threshold", summary["threshold"])]
    rows += [("stored questions", summary["against"]["questions"])]
    if rejected := summary["against"].get("rejected"):
        rows += [("stored rows rejected", rejected)]
    if metrics := summary.get("metrics"):
        rows += [("with a known duplicate", metrics["queries"])]
        rows += [(f"top {top}", metrics[f"top_{top}"]) for top in (1, 3, 10)]
    print_table(rows)
    print(f"Wrote matches/, summary.json and report.html to {printable(output)}")
