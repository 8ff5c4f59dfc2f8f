"""`wed score`."""

from typing import Annotated, Any

import typer

from wed_spark.cli import options as flag
from wed_spark.cli.inputs import InputFlags, reads_input
from wed_spark.cli.running import running
from wed_spark.cli.terminal import print_table, printable


@reads_input()
def score(
    given: InputFlags,
    output: flag.Output,
    output_format: flag.OutputFormat = None,
    model: flag.Model = "default",
    threshold: flag.Threshold = None,
    conflicts: flag.Conflicts = None,
    overwrite: flag.Overwrite = False,
    min_accuracy: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=1,
            help="Fail, and publish nothing, if the labelled rows are below this accuracy.",
        ),
    ] = None,
    html: Annotated[
        bool,
        typer.Option(
            "--html",
            help="The texts are HTML: score what a reader would see. The output keeps the markup.",
        ),
    ] = False,
    master: flag.Master = None,
    left: flag.Left = None,
    right: flag.Right = None,
    label: flag.Label = None,
) -> None:
    """Score pairs of texts, and write the scores, a summary and a report."""
    with running("score", master, output, reads=given.places()) as run:
        from wed_spark.model.loading import load_model, note_default_threshold
        from wed_spark.scoring.job import ScoreJob
        from wed_spark.tables.columns import PairColumns

        source = given.source()
        loaded = load_model(model).overruled(threshold, conflicts)
        if model == "default":
            note_default_threshold(loaded, threshold)
        loaded.explain("a", "b")  # the report's scorer is made while the JVM starts
        columns = PairColumns(left, right, label)
        job = ScoreJob(
            source,
            output,
            loaded,
            columns,
            overwrite,
            min_accuracy,
            html,
            output_format or "parquet",
        )
        job.run(run.spark, run.finishing(lambda summary: _show(summary, output)))


def _show(summary: dict[str, Any], output: str) -> None:
    rows = [
        (f"rows {name}", summary["rows"][name])
        for name in ("read", "scored", "unscored", "rejected")
    ]
    rows += [("duplicates", summary["duplicates"]), ("threshold", summary["threshold"])]
    metrics = dict(summary.get("metrics", {}))
    why = metrics.pop("why_no_precision", None)
    print_table([*rows, *metrics.items(), ("pairs/s", summary["pairs_per_second"])])
    if why:
        print(f"There is no precision: {why}.")
    print(f"Wrote scores/, summary.json and report.html to {printable(output)}")
