"""Labelled pairs to a model, with a figure from pairs that the search did not see."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wed_core.arrays import Floats
from wed_core.conflicts.screen import find_conflicts
from wed_core.metrics import Confusion, Objective, roc_auc, wilson_interval
from wed_spark.errors import WedError
from wed_spark.model.loading import Model
from wed_spark.model.spec import ModelSpec
from wed_spark.tuning.boosting import boost
from wed_spark.tuning.examples import Examples
from wed_spark.tuning.search import Space, search
from wed_spark.vectors.table import VectorTable

HELD_OUT = 0.2
THRESHOLD_SMOOTHING = 0.05


@dataclass(frozen=True)
class Recipe:
    """How to tune."""

    method: str = "weighted"
    objective: Objective = Objective()
    conflicts: tuple[str, ...] = ()
    synonyms: tuple[tuple[str, ...], ...] = ()
    seed: int = 0


def parse_objective(text: str) -> Objective:
    """Read `accuracy`, `f1` or `precision=0.9`."""
    kind, _, value = text.strip().lower().partition("=")
    if kind in ("accuracy", "f1") and not value:
        return Objective("f1" if kind == "f1" else "accuracy")
    if kind == "precision" and value.replace(".", "", 1).isdecimal() and 0 < float(value) <= 1:
        return Objective("precision", float(value))
    raise WedError(
        f'--objective "{text}" is not accuracy, f1, or precision=P with P above 0 and up to 1.'
    )


def tune(
    examples: Examples,
    table: VectorTable,
    vectors: str,
    recipe: Recipe,
    tick: Callable[[], None] = lambda: None,
) -> ModelSpec:
    """Fit on four fifths and measure on the rest; then fit the threshold and trees on all."""
    held = examples.ranks(recipe.seed) < HELD_OUT
    seen, unseen = examples.take(~held), examples.take(held)
    if seen.labels.all() or not seen.labels.any():
        raise WedError("One class is a single pair, repeated. Label more distinct pairs.")
    measure, weights = search(
        seen, Space(weighted=recipe.method != "paper"), recipe.objective, recipe.seed, tick
    )
    start = ModelSpec(
        vectors, measure, 1.0, weights, conflicts=recipe.conflicts, synonyms=recipe.synonyms,
        vectors_fingerprint=table.header.fingerprint,
    )  # fmt: skip
    trial = Model(finish(start, seen, recipe), table)
    verdicts = trial.judge(*zip(*unseen.texts, strict=True))
    duplicate = verdicts.duplicate(trial.threshold)
    held_out: dict[str, Any] = {
        "pairs": len(unseen),
        **Confusion.of(duplicate, unseen.labels).metrics(),
        "roc_auc": roc_auc(verdicts.score, unseen.labels),
        "accuracy_interval": wilson_interval(int((duplicate == unseen.labels).sum()), len(unseen)),
    }
    record = {
        "method": recipe.method, "objective": str(recipe.objective), "seed": recipe.seed,
        "pairs": len(examples), "held_out": held_out,
    }  # fmt: skip
    return replace(finish(start, examples, recipe), tuning=record)


def finish(spec: ModelSpec, examples: Examples, recipe: Recipe) -> ModelSpec:
    """Fit what follows from a measure: the trees, if any, and the two thresholds."""
    if recipe.method == "boosted":
        forest, scores = boost(examples, spec.measure, spec.weights, recipe.seed)
        spec = replace(spec, forest=forest)
    else:
        scores = examples.wed(spec.measure, examples.lexicon.reweighted(spec.weights))
    if recipe.conflicts:
        # Every pair is examined, since any of them may reach the threshold yet to be chosen.
        codes = find_conflicts(examples.left, examples.right, examples.lexicon, spec.conflicts)
        scores = np.where(codes > 0, -np.inf, scores)
    threshold, value = recipe.objective.best(scores, examples.labels, THRESHOLD_SMOOTHING)
    if value < 0 and recipe.objective.kind == "precision":
        raise WedError(
            f"A precision of {recipe.objective.precision:g} cannot be reached on these pairs: no "
            f"threshold gives more than {max(recipe.objective.precision + value, 0):.3f}. Ask for "
            "less, or try --method boosted."
        )
    return replace(
        spec, threshold=round(threshold, 6), dedup_threshold=_stricter(threshold, scores, examples)
    )


def _stricter(threshold: float, scores: Floats, examples: Examples) -> float:
    """Nearest neighbours are harder than labelled pairs, so dedup accepts only the better half."""
    accepted = scores[examples.labels & (scores >= threshold)]
    return round(float(np.median(accepted)) if len(accepted) else threshold, 6)
