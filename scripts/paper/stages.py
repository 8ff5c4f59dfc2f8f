"""The experiment's stages. Each result is a file, so that a stopped run goes on."""

import json
import time
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from bench.data import quora, tuning_and_test

from paper import neural
from paper.wordnet import synonym_lists
from wed_core.metrics import Objective, roc_auc
from wed_core.text import ENGLISH_1
from wed_spark.tuning.examples import Examples
from wed_spark.tuning.fitting import Recipe, finish
from wed_spark.tuning.methods import (
    BASELINES,
    Outcome,
    edit_variants,
    fit_wed,
    run_baseline,
    run_model,
)
from wed_spark.tuning.search import Space
from wed_spark.tuning.thresholds import THRESHOLD_SMOOTHING
from wed_spark.vectors import training
from wed_spark.vectors.sources import open_vectors
from wed_spark.vectors.table import VectorTable

SEED = 0
_SPACES = {
    "wed": Space(),
    "wed_no_embedding": Space(embedding=False),
    "wed_no_context": Space(context=False),
    "wed_weighted": Space(weighted=True),
    "wed_wordnet": Space(weighted=True),
}
_HUB = {"bert": "hf:google-bert/bert-base-uncased", "gpt2": "hf:openai-community/gpt2"}


@dataclass(frozen=True)
class Experiment:
    """Where the inputs are, and where the results go."""

    data: Path
    spacy: Path
    wordnet: Path
    cache: Path

    def result(
        self, dataset: str, method: str, vectors: str = "spacy", pairs: int | None = None
    ) -> dict[str, Any]:
        """Return a method's test figures, having learnt from so many pairs if that is given."""
        file = self.cache / f"{dataset}-{method}-{vectors}-{pairs or 'all'}.json"
        if not file.exists():
            start = time.perf_counter()
            test = _examples(self, dataset, "test", vectors)
            outcome = self._run(dataset, method, vectors, pairs, test)
            right = (outcome.scores >= outcome.threshold) == test.labels
            found = {
                "accuracy": float(right.mean()),
                "roc_auc": roc_auc(outcome.scores, test.labels),
                "majority": float(max(test.labels.mean(), 1 - test.labels.mean())),
                "settings": outcome.settings,
                "seconds": time.perf_counter() - start,
                "right": "".join(map(str, right.astype(int))),
            }
            print(f"{file.stem}: {found['accuracy']:.3f} in {found['seconds']:.0f} s", flush=True)
            self.cache.mkdir(parents=True, exist_ok=True)
            file.with_suffix(".draft").write_text(json.dumps(found))
            file.with_suffix(".draft").replace(file)
        return dict(json.loads(file.read_text()))

    def labelled_pairs(self, part: str) -> int:
        """Return the size of Quora's `dev` or `train`."""
        return len(_examples(self, "quora", part, "spacy"))

    def _run(
        self, dataset: str, method: str, vectors: str, pairs: int | None, test: Examples
    ) -> Outcome:
        table, dev = _vectors(self, vectors), _examples(self, dataset, "dev", vectors)
        if method.startswith(("bow", "lstm", "autoencoder")):
            return self._neural(dataset, method, pairs, test)
        if pairs:
            dev = _some(dev, pairs)
        if method == "lcs":  # with substitutions at 2, the distance counts what is outside the LCS
            return run_baseline(edit_variants(["characters"], [2]), dev, test)
        if method == "ed":  # the paper's: over tokens, with substitutions at 2
            return run_baseline(edit_variants(["tokens"], [2]), dev, test)
        if method in BASELINES:
            return run_baseline(BASELINES[method](dev), dev, test)
        if method == "wed_wordnet":
            synonyms = synonym_lists(self.wordnet)
            lefts, rights = zip(*dev.texts, strict=True)
            dev = Examples.of(
                lefts, rights, list(dev.labels), table, replace(dev.start, synonyms=synonyms)
            )
            return run_model(fit_wed(dev, _SPACES[method], SEED), test, table)
        spec = _fitted(self, dataset, vectors, pairs, _SPACES.get(method, Space(weighted=True)))
        return run_model(
            finish(spec, dev, Recipe("boosted")) if method == "wed_boosted" else spec, test, table
        )

    def _neural(self, dataset: str, method: str, pairs: int | None, test: Examples) -> Outcome:
        dev = _examples(self, dataset, "dev", "spacy")
        if dataset == "quora":
            train = _examples(self, dataset, "train", "spacy")
        elif method == "autoencoder":
            train = dev
        else:  # there is no separate set, so a fifth chooses the epoch and the threshold
            held = dev.ranks(SEED) < 0.2
            train, dev = dev.take(~held), dev.take(held)
        if method == "autoencoder":
            trained = neural.autoencoder(train, SEED)
        else:
            trained = neural.supervised(
                _some(train, pairs), dev, method.startswith("lstm"), int(method[-1]), SEED
            )
        threshold, _ = Objective().best(trained.score(dev), dev.labels, THRESHOLD_SMOOTHING)
        return Outcome(trained.score(test), threshold, {"losses": trained.losses})


def _some(examples: Examples, pairs: int | None) -> Examples:
    return examples.take(examples.ranks(SEED) < pairs / len(examples)) if pairs else examples


@cache
def _fitted(
    experiment: Experiment, dataset: str, vectors: str, pairs: int | None, space: Space
) -> Any:
    return fit_wed(_some(_examples(experiment, dataset, "dev", vectors), pairs), space, SEED)


@cache
def _examples(experiment: Experiment, dataset: str, part: str, vectors: str) -> Examples:
    pairs = (
        quora(experiment.data, "pairs")
        if part == "train"
        else tuning_and_test(experiment.data, dataset)[part == "test"]
    )
    return Examples.of(
        list(pairs.question1),
        list(pairs.question2),
        list(pairs.is_duplicate == 1),
        _vectors(experiment, vectors),
    )


@cache
def _vectors(experiment: Experiment, name: str) -> VectorTable:
    if name in training.METHODS:
        corpus = [
            ENGLISH_1.tokenize(question)
            for question in quora(experiment.data, "questions").question
        ]
        return training.train(corpus, training.Training(name, seed=SEED))
    files = {
        "spacy": experiment.spacy,
        "glove": experiment.data / "vectors" / "glove.6B.50d.subset.txt",
    }
    return open_vectors(str((files | _HUB).get(name, name)))
