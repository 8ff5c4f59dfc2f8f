"""The accuracy table of docs/accuracy.md: tuned as `wed tune` does, reported on test."""

import argparse
from pathlib import Path

import pandas as pd
from bench.data import quora, tuning_and_test

from wed_core.conflicts.screen import KINDS
from wed_core.metrics import roc_auc
from wed_spark import load_model
from wed_spark.model.loading import Model
from wed_spark.tuning.examples import Examples
from wed_spark.tuning.fitting import Recipe, tune
from wed_spark.vectors.sources import open_vectors


def figures(model: Model, pairs: pd.DataFrame) -> str:
    """Return accuracy, with ROC AUC beside it."""
    verdicts, labels = (
        model.judge(pairs.question1, pairs.question2),
        pairs.is_duplicate.to_numpy() == 1,
    )
    accuracy = (verdicts.duplicate(model.threshold) == labels).mean()
    return f"{accuracy:.4f} ({roc_auc(verdicts.score, labels):.3f})"


def main() -> None:
    """Print the tuned methods, the built-in models, and what each kind of conflict does."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/data.md describes")
    parser.add_argument("--spacy", help="the folder of en_core_web_lg, to add its rows")
    given = parser.parse_args()
    rows = [("paper", given.spacy), ("weighted", given.spacy)] if given.spacy else []
    for method, vectors in [*rows, ("weighted", "default"), ("boosted", "default")]:
        table = open_vectors(vectors)
        for name in ("msrp", "quora", "paws"):
            dev, test = tuning_and_test(given.data, name)
            examples = Examples.of(
                list(dev.question1), list(dev.question2), list(dev.is_duplicate == 1), table
            )
            model = Model(tune(examples, table, vectors, Recipe(method)), table)
            print(method, table.header.source_format, name, figures(model, test), flush=True)

    for name in ("en-1", "en-boosted-1"):
        for conflicts in ("none", KINDS):
            print(
                name,
                conflicts,
                figures(load_model(name).overruled(conflicts=conflicts), quora(given.data, "test")),
            )
    dev, model = quora(given.data, "dev"), load_model("en-1")
    for kinds in [(), *((kind,) for kind in KINDS), KINDS]:
        verdicts = model.judge(dev.question1, dev.question2, kinds)
        blocked = dev.is_duplicate[(verdicts.conflict > 0) & (verdicts.score >= model.threshold)]
        on_dev = figures(model.overruled(conflicts=kinds), dev)
        print(
            f"Quora dev, {kinds}: {(blocked == 0).sum()} mended, {blocked.sum()} spoilt, {on_dev}"
        )


if __name__ == "__main__":
    main()
