"""`wed explain`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from wed_spark.cli import options as flag
from wed_spark.cli.running import spark_for_uri
from wed_spark.cli.terminal import print_table, printable


def explain(
    left: Annotated[str, typer.Argument(metavar="TEXT")],
    right: Annotated[str, typer.Argument(metavar="TEXT")],
    model: flag.Model = "default",
    threshold: flag.Threshold = None,
    conflicts: flag.Conflicts = None,
    as_json: flag.Json = False,
) -> None:
    """Show how two texts align, what each step costs, and the verdict."""
    from wed_spark.model.explaining import explain as explanation
    from wed_spark.model.loading import read_spec, with_vectors

    with spark_for_uri(model):
        spec = read_spec(model)
    with spark_for_uri(spec.vectors):
        loaded = with_vectors(spec).overruled(threshold, conflicts)
    found = explanation(loaded, *(text.encode(errors="replace").decode() for text in (left, right)))
    if as_json:
        print(json.dumps(asdict(found), indent=2))
        return
    rows = [
        (step.left or "*", step.right or "*", step.operation, step.cost,
         f'discounted by "{step.nearest}" ({step.similarity:.2f})' if step.nearest
         else f"similarity {step.similarity:.2f}" if step.operation == "substitute" else "")
        for step in found.steps
    ]  # fmt: skip
    print_table(
        [*rows, ("", "", "distance", found.distance, "")],
        ["first", "second", "step", "cost", "why"],
        (0, 1, 2, 4),
    )
    if found.without_vector:
        print(f"Without a vector: {printable(', '.join(found.without_vector))}")
    if found.conflict:
        print(f"Conflict: {found.conflict}")
    source = " from the model's trees" if found.boosted else ""
    print(
        f"Score {found.score:.4f}{source}, threshold {found.threshold:g}: "
        f"{'duplicate' if found.duplicate else 'not a duplicate'}"
    )
