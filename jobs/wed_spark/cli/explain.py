"""`wed explain`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from wed_spark.cli import options as flag
from wed_spark.cli.running import spark_for_uri


def explain(
    left: Annotated[str, typer.Argument(metavar="TEXT", help="One text.")],
    right: Annotated[str, typer.Argument(metavar="TEXT", help="The other.")],
    model: flag.Model = "default",
    threshold: flag.Threshold = None,
    conflicts: flag.Conflicts = None,
    as_json: flag.Json = False,
) -> None:
    """Show how two texts align, what each step costs, the verdict and its reasons."""
    from wed_spark.model.loading import note_default_threshold, read_spec, with_vectors

    with spark_for_uri(model):
        spec = read_spec(model)
    with spark_for_uri(spec.vectors):
        loaded = with_vectors(spec).overruled(threshold, conflicts)
    if model == "default":
        note_default_threshold(loaded, threshold)
    found = loaded.explain(*(text.encode(errors="replace").decode() for text in (left, right)))
    print(json.dumps(asdict(found), indent=2) if as_json else found)
