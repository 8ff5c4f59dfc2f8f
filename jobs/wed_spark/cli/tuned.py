"""What `wed tune` says of the model that it made."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from wed_spark.cli.terminal import print_table, printable

if TYPE_CHECKING:
    from wed_spark.model.spec import ModelSpec


def show_tuned(spec: "ModelSpec", adapted: bool) -> None:
    """Print the held-out figures beside the rivals', the settings, and any warning."""
    record = spec.tuning
    _show_figures(record["held_out"], record["against"], record["majority_accuracy"])
    if record["sampled"]:
        print(
            f"Used a sample of {record['pairs']:,} of the {record['labelled_pairs']:,} "
            "labelled pairs, chosen by hash."
        )
    measure, weights = spec.measure, spec.weights
    weighted = f", {weights.kind} weights to the power {weights.power:g}" * (weights.kind != "none")
    settings = (
        f"w={measure.w:g}, b={measure.b:g}, lambda={measure.lam:g}, mu={measure.mu:g}{weighted}, "
    )
    print(f"{settings * (record['method'] != 'adapted')}threshold {spec.threshold:g}")
    _show_dedup(record["dedup"])
    if sense := record.get("common_sense"):
        apart, found = (
            f"{sense['after'][name]:.3f} ({sense['before'][name]:.3f} before)"
            for name in ("apart", "found")
        )
        print(f"Of the package's own English pairs, it keeps apart {apart} and finds {found}.")
    if not spec.conflicts:
        print(
            'Conflicts are off: "iPhone 6" may merge with "iPhone 7". --conflicts switches them on.'
        )
    if not adapted:
        print("`wed tune --from default` needs fewer labels, and keeps the default's common sense.")
    _warn_if_no_better(record)


def _show_figures(ours: Mapping[str, Any], theirs: Mapping[str, Any], majority: float) -> None:
    print(f"On {ours['pairs']:,} held-out pairs, each scored by a fit that did not see it:")
    rows = [
        (name, ours[name], theirs[name], majority if name == "accuracy" else None)
        for name in ("accuracy", "precision", "recall", "f1", "roc_auc")
    ]
    spans = ("{:.3f} to {:.3f}".format(*side["accuracy_interval"]) for side in (ours, theirs))
    header = ["", "new model", printable(theirs["name"]), "majority class"]
    print_table([*rows, ("accuracy, 95% interval", *spans, None)], header)


def _show_dedup(strict: Mapping[str, Any]) -> None:
    start = f"dedup_threshold {strict['threshold']:g}, chosen for a precision of {strict['aim']:g}"
    if strict["precision"] is None:
        print(f"{start}: no labelled pair reaches it.")
    else:
        missed = ", which no threshold reaches" * (strict["precision"] < strict["aim"])
        print(
            f"{start}{missed}: on these pairs it gives a precision of {strict['precision']:.3f} "
            f"and a recall of {strict['recall']:.3f}."
        )


def _warn_if_no_better(record: Mapping[str, Any]) -> None:
    aim, _, _ = record["objective"].partition("=")
    ours, theirs = record["held_out"], record["against"]
    figure = "roc_auc" if aim == "precision" else aim  # the two thresholds aim at different things
    beaten = [printable(theirs["name"])] * ((ours[figure] or 0) <= (theirs[figure] or 0))
    if aim == "accuracy" and ours["accuracy"] <= record["majority_accuracy"]:
        beaten.append("always answering with the majority class")
    if beaten:
        print(
            f"Warning: by {figure}, the new model is no better than {', or than '.join(beaten)}. "
            "Label more pairs, or check the labels, before you use it.",
            file=sys.stderr,
        )
