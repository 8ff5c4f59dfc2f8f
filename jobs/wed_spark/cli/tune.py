"""`wed tune` and `wed compare`."""

import json
from dataclasses import replace
from enum import Enum
from itertools import count
from typing import Annotated, Any

import typer

from wed_spark.cli import options as flag
from wed_spark.cli.inputs import InputFlags, reads_input
from wed_spark.cli.running import running
from wed_spark.cli.terminal import print_table, printable
from wed_spark.errors import WedError
from wed_spark.storage.fetching import local_copy


class Method(str, Enum):
    """What `wed tune` fits."""

    paper = "paper"
    weighted = "weighted"
    boosted = "boosted"


@reads_input()
def tune(
    given: InputFlags,
    output: Annotated[str, typer.Option(metavar="MODEL.json", help="The model file to write.")],
    method: Annotated[
        Method,
        typer.Option(help="paper: w, b, λ, μ. weighted: word weights too. boosted: trees on top."),
    ] = Method.weighted,
    vectors: flag.Vectors = "default",
    objective: Annotated[
        str, typer.Option(help="accuracy, f1, or precision=0.9 for the best recall there.")
    ] = "accuracy",
    conflicts: flag.Conflicts = "none",
    synonyms: Annotated[
        str | None, typer.Option(metavar="FILE", help='JSON such as [["k8s", "kubernetes"]].')
    ] = None,
    seed: flag.Seed = 0,
    max_pairs: flag.MaxPairs = 100_000,
    overwrite: flag.Overwrite = False,
    master: flag.Master = None,
    left: flag.Left = None,
    right: flag.Right = None,
    label: flag.Label = None,
) -> None:
    """Fit a model to labelled pairs."""
    with running("tune", master, note=f"{output}.failure.json") as run:
        from wed_spark.model.loading import conflict_kinds
        from wed_spark.tables.columns import PairColumns
        from wed_spark.tuning.fitting import Recipe, parse_objective
        from wed_spark.tuning.jobs import TuneJob
        from wed_spark.tuning.search import Space, trials

        source = given.source()
        recipe = Recipe(
            method.value,
            parse_objective(objective),
            conflict_kinds(conflicts or "none"),
            _synonyms(synonyms),
            seed,
        )
        job = TuneJob(
            source, output, vectors, recipe, PairColumns(left, right, label), overwrite, max_pairs
        )
        done, total = count(1), trials(Space(weighted=method != Method.paper))
        spec = job.run(run.spark, lambda: run.display.advance(next(done), total, "trials"))
    held_out, measure = dict(spec.tuning["held_out"]), spec.measure
    low, high = held_out.pop("accuracy_interval")
    print(f"On {held_out.pop('pairs'):,} held-out pairs that the search did not see:")
    print_table([*held_out.items(), ("accuracy, 95% interval", f"{low:.3f} to {high:.3f}")])
    if spec.tuning["sampled"]:
        print(
            f"Used a sample of {spec.tuning['pairs']:,} of the {spec.tuning['labelled_pairs']:,} "
            "labelled pairs, chosen by hash."
        )
    weights = (
        ""
        if spec.weights.kind == "none"
        else f", {spec.weights.kind} weights to the power {spec.weights.power:g}"
    )
    print(
        f"w={measure.w:g}, b={measure.b:g}, lambda={measure.lam:g}, mu={measure.mu:g}{weights}, "
        f"threshold {spec.threshold:g}"
    )
    print(f"Wrote {printable(output)}")


def _synonyms(file: str | None) -> tuple[tuple[str, ...], ...]:
    from wed_spark.model.spec import synonym_groups

    try:
        return synonym_groups(json.loads(local_copy(file).read_bytes())) if file else ()
    except (OSError, ValueError, TypeError) as error:
        raise WedError(
            f'Cannot use --synonyms {file}: {error}. It takes JSON such as [["k8s", "kubernetes"]].'
        ) from error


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
    with running("compare", master, output) as run:
        from wed_spark.tables.columns import PairColumns
        from wed_spark.tuning.jobs import CompareJob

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
    print(f"Wrote summary.json and report.html to {printable(output)}")
