"""Fit the models that ship in the package: `python scripts/build_models.py DATA FOLDER`.

A released model never changes. Give a new one a new name.
"""

import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
from bench.data import COLUMNS, quora, quora_half

from wed_core.conflicts.screen import KINDS
from wed_spark.tuning.boosting import boost
from wed_spark.tuning.examples import Examples
from wed_spark.tuning.fitting import THRESHOLD_SMOOTHING, Recipe
from wed_spark.tuning.methods import fit_wed
from wed_spark.tuning.search import Space
from wed_spark.vectors.sources import open_vectors

# Chosen on the pairs with odd ids, by `wed dedup --dry-run --threshold T --eval-pairs`.
DEDUP_THRESHOLDS = {"en-1": 0.965, "en-boosted-1": 0.65}


def main(data: Path, folder: Path) -> None:
    """Tune on Quora dev. The trees also learn from the pairs with odd ids."""
    table = open_vectors("default")
    dev, odd = quora(data, "dev")[COLUMNS], quora_half(data, odd=True)[COLUMNS]

    def examples(pairs: pd.DataFrame) -> Examples:
        return Examples.of(
            list(pairs.question1), list(pairs.question2), list(pairs.is_duplicate == 1), table
        )

    balanced = examples(dev)
    plain = replace(
        fit_wed(balanced, Space(weighted=True), seed=0),
        vectors="default", vectors_fingerprint=table.header.fingerprint, conflicts=KINDS,
    )  # fmt: skip
    forest, unseen = boost(examples(pd.concat([dev, odd])), plain.measure, plain.weights, seed=0)
    # Like the other model's, the threshold suits dev, where half of the pairs are duplicates.
    threshold, _ = Recipe().objective.best(
        unseen[: len(balanced)], balanced.labels, THRESHOLD_SMOOTHING
    )
    boosted = replace(plain, forest=forest, threshold=round(threshold, 6))
    for name, spec in (("en-1", plain), ("en-boosted-1", boosted)):
        named = replace(spec, name=name, dedup_threshold=DEDUP_THRESHOLDS[name])
        (folder / f"{name}.json").write_text(named.to_text())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
