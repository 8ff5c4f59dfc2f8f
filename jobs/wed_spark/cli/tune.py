"""`wed tune` and `wed compare`."""

from dataclasses import replace
from enum import Enum
from itertools import count
from typing import Annotated, Any

import typer

from wed_spark.cli import options as flag
from wed_spark.cli.inputs import InputFlags, reads_input
from wed_spark.cli.running import running
from wed_spark.cli.terminal import print_table, printable
from wed_spark.cli.tuned import show_tuned
from wed_spark.errors import WedError


class Method(str, Enum):
    """What `wed tune` fits."""

    paper = "paper"
    weighted = "weighted"
    boosted = "boosted"


@reads_input(optional=True)
def tune(
    given: InputFlags,
    output: Annotated[str, typer.Option(metavar="MODEL.json", help="The model file to write.")],
    state: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="The posts that pairs name, and the decisions on them."),
    ] = None,
    questions: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH…", help="The posts that pairs name, in place of --state."),
    ] = None,
    id: Annotated[
        list[str] | None, flag.input_option("--id", "The id in --questions. Default: qid.", "COL…")
    ] = None,
    text: Annotated[
        list[str] | None, flag.input_option("--text", "Its text. Default: question.", "COL")
    ] = None,
    body: Annotated[str | None, flag.input_option("--body", "Its body.", "COL")] = None,
    time: Annotated[str | None, flag.input_option("--time", "When it was posted.", "COL")] = None,
    html: Annotated[
        bool, flag.input_option("--html", "Its body, or without one its text, is HTML.")
    ] = False,
    start: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="MODEL",
            help="Adapt this model. With --state or --questions, it is default unless you name "
            "one.",
        ),
    ] = None,
    method: Annotated[
        Method | None,
        typer.Option(
            help="Without --from. paper: w, b, λ, μ. weighted (default): word weights too. "
            "boosted: trees on top."
        ),
    ] = None,
    vectors: Annotated[
        str | None,
        typer.Option(
            metavar="V", help="Without --from: a vector file or folder, hf:NAME, or default."
        ),
    ] = None,
    objective: Annotated[
        str,
        typer.Option(
            help="For pairs of texts: accuracy, f1, or precision=0.9 for the best recall there."
        ),
    ] = "accuracy",
    conflicts: flag.Conflicts = None,
    synonyms: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help='Words that count as one, as JSON: [["k8s", "kubernetes"]].'
        ),
    ] = None,
    sentences: Annotated[
        str | None,
        typer.Option(
            metavar="ENCODER", help="Add a sentence encoder in ONNX form: hf:NAME or a folder."
        ),
    ] = None,
    seed: flag.Seed = 0,
    max_pairs: flag.MaxPairs = 100_000,
    overwrite: flag.Overwrite = False,
    master: flag.Master = None,
    left: flag.Left = None,
    right: flag.Right = None,
    label: flag.Label = None,
) -> None:
    """Adapt a model to a site's own duplicates or to labelled pairs, or fit a new one."""
    reads = given.places(state, *(questions or ()))
    with running("tune", master, note=f"{output}.failure.json", reads=reads) as run:
        from wed_spark.tables.columns import PairColumns
        from wed_spark.tuning.fitting import Recipe
        from wed_spark.tuning.job import TuneJob
        from wed_spark.tuning.posts import PostSource
        from wed_spark.tuning.starting import starting_models
        from wed_spark.tuning.thresholds import parse_objective

        if start and (method or vectors):
            raise WedError(
                f"--from keeps its model's {'method' if method else 'vectors'}, so it takes no "
                f"{'--method' if method else '--vectors'}. Leave out one of the two."
            )
        posts = PostSource.checked(state, questions, given.encoding, id, text, body, time, html)
        source, aim = (
            given.optional_source() if state else given.source(),
            parse_objective(objective),
        )
        if posts and not (start or method or vectors):
            start = "default"
        model, rival = starting_models(start, vectors or "default", conflicts, synonyms, sentences)
        recipe = Recipe.of(model.spec, method and method.value, aim, seed)
        columns = PairColumns(left, right, label)
        job = TuneJob(source, output, model, rival, recipe, columns, overwrite, max_pairs, posts)
        done = count(1)
        spec = job.run(run.spark, lambda: run.display.advance(next(done), recipe.steps(), "fits"))
    show_tuned(spec, adapted=bool(start))
    print(f"Wrote {printable(output)}")


@reads_input()
def compare(
    given: InputFlags,
    tune_on: Annotated[
        list[str],
        typer.Option(metavar="PATH…", help="The labelled pairs on which every method is tuned."),
    ],
    output: flag.Output,
    vectors: flag.Vectors = "default",
    seed: flag.Seed = 0,
    max_pairs: flag.MaxPairs = 100_000,
    overwrite: flag.Overwrite = False,
    master: flag.Master = None,
    left: flag.Left = None,
    right: flag.Right = None,
    label: flag.Label = None,
) -> None:
    """Tune WED and the simpler methods on one set of pairs, and measure them on another."""
    with running("compare", master, output, reads=given.places()) as run:
        from wed_spark.tables.columns import PairColumns
        from wed_spark.tuning.comparing import CompareJob

        source = given.source()
        dev = replace(source, paths=tuple(tune_on), table=None)
        job = CompareJob(
            dev,
            source,
            output,
            vectors,
            PairColumns(left, right, label),
            overwrite,
            max_pairs,
            seed,
        )
        job.run(run.spark, run.finishing(lambda summary: _show_methods(summary, output)))


def _show_methods(summary: dict[str, Any], output: str) -> None:
    rows = [
        (
            name,
            m["accuracy"],
            "{:.3f} to {:.3f}".format(*m["accuracy_interval"]),
            m["roc_auc"],
            m["f1"],
            None
            if name == "wed"
            else "<0.0001"
            if m["p_value_against_wed"] < 1e-4
            else m["p_value_against_wed"],
        )
        for name, m in summary["methods"].items()
    ]
    print_table(rows, ["method", "accuracy", "95% interval", "ROC AUC", "F1", "p against wed"])
    if why := summary["methods"]["wed"].get("why_no_precision"):
        print(f"There is no precision for wed: {why}.")
    print(f"Wrote summary.json and report.html to {printable(output)}")
