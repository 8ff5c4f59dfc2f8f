"""What `wed tune --sentences ENCODER` gains: `python scripts/measure_encoder.py DATA ENCODER`.

Each model is tuned on 600 pairs of one half of a set, and measured on up to 1,000 of the other.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from bench.data import LANGUAGES, banking, everyday, language
from measure_accuracy import figures, judge_of
from training.sources import neighbour_pairs

from wed_core.metrics import Objective, roc_auc
from wed_spark import load_model
from wed_spark.model.loading import Model
from wed_spark.tuning.examples import Examples
from wed_spark.tuning.fitting import Recipe, tune
from wed_spark.tuning.starting import starting_models

TUNED_ON, MEASURED_ON = 600, 1_000


def halves(data: Path, start: str) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """Yield the four languages for `any-1`, and near neighbours of banking77 for the others."""
    if start == "any-1":
        yield from ((code, *language(data, code)) for code in LANGUAGES)
    else:
        requests, model = banking(data, "test"), load_model("en-2")
        own, test = (neighbour_pairs(requests[n::2], model) for n in (0, 1))
        yield "banking77", own, test


def examples(pairs: pd.DataFrame, count: int, model: Model) -> Examples:
    """Return a seeded sample, as the model reads it."""
    some = pairs.sample(min(count, len(pairs)), random_state=0)
    labels = list(some.is_duplicate == 1)
    return Examples.of(list(some.question1), list(some.question2), labels, model.table, model.spec)


def report(data: Path, start: str, encoder: str | None) -> None:
    """Print the ROC AUC of the tuned model, and of the encoder's cosine alone."""
    model, rival = starting_models(start, "default", None, None, encoder)
    for name, own, other in halves(data, start):
        recipe = Recipe.of(model.spec, None, Objective(), 0)
        spec = tune(examples(own, TUNED_ON, model), recipe, rival)
        test = examples(other, MEASURED_ON, model)
        scores = {
            start: np.nan_to_num(rival.score(*test.columns())),
            "tuned": test.judge(spec).score,
            "cosine": test.cosines,
        }
        aucs = (f"{k} {roc_auc(v, test.labels):.3f}" for k, v in scores.items() if v is not None)
        print(name, encoder or "no encoder", *aucs, sep=", ", flush=True)
        if start != "any-1":
            print("everyday", figures(judge_of(Model(spec, model.table)), everyday(data)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/data.md describes")
    parser.add_argument("encoder", help="hf:NAME, or a folder")
    parser.add_argument("--from", dest="start", default="any-1", help="the model to start from")
    given = parser.parse_args()
    for encoder in (None, given.encoder):
        report(given.data, given.start, encoder)
