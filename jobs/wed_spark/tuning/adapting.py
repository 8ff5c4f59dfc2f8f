"""Adapt a boosted model to a few labels, without losing what it knew.

The labels pull the model's logits towards them. The written pairs that ship with the package hold
them where they were, so that only what the labels are about moves.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from wed_core.arrays import Bools, Floats
from wed_core.trees import Forest, sigmoid
from wed_spark.model.boosted import Boosted
from wed_spark.model.scorer import Verdicts
from wed_spark.model.spec import SENTENCE_COSINE
from wed_spark.tuning.corrections import common_words, more_trees, word_counts, word_values
from wed_spark.tuning.examples import Examples
from wed_spark.tuning.written import written_pairs

_ANCHORS = 5_000
_WEIGHT_OF_THE_LABELS = 1_500  # in all, against 1 for each anchor; but at least 1 each
_TREES, _WORD_CAUTION = 40, 6.0


@dataclass(frozen=True)
class Seen:
    """Pairs as the starting model's trees see them. Only those that trees decide are here."""

    rows: Bools  # which of the given pairs these are
    features: Floats
    logits: Floats
    open_words: list[list[str]]

    @classmethod
    def of(cls, verdicts: Verdicts, read: list[int]) -> "Seen":
        """Take what the scorer described, with the features in the rows `read`."""
        assert verdicts.features is not None
        rows = ~np.isnan(verdicts.features[0]) & (verdicts.score < 1)
        words = [verdicts.open_words.get(row, []) for row in np.flatnonzero(rows).tolist()]
        chances = verdicts.score[rows].clip(1e-9, 1 - 1e-9)
        return cls(rows, verdicts.features[read][:, rows], np.log(chances / (1 - chances)), words)


class Adapter:
    """Describes the labelled pairs and the anchors once, for any number of fits."""

    def __init__(self, examples: Examples, seed: int) -> None:
        spec, start = examples.start, examples.start.boosted
        assert start is not None
        # A new encoder needs teaching, so there the anchors bring their labels, not just inertia.
        self.teaching = bool(spec.sentences) and SENTENCE_COSINE not in start.features
        if self.teaching:
            start = replace(start, features=(*start.features, SENTENCE_COSINE), far=0.0)
            spec = replace(spec, boosted=start)
        written = written_pairs().sample(_ANCHORS, random_state=0)
        texts = list(written.question1), list(written.question2)
        anchors = Examples.of(*texts, list(written.is_duplicate), examples.table, spec)
        self.own, self.anchors = (
            Seen.of(some.judge(replace(spec, conflicts=()), described=True), spec.feature_rows)
            for some in (examples, anchors)
        )
        self.start, self.labels, self.seed = start, examples.labels, seed
        labelled = anchors.labels[self.anchors.rows]
        self.held_at = labelled if self.teaching else sigmoid(self.anchors.logits)

    def fit(self, chosen: Bools, tick: Callable[[], None] = lambda: None) -> Boosted:
        """Return the model's trees and words, corrected by some of the labelled pairs."""
        own, anchors, some = self.own, self.anchors, chosen[self.own.rows]
        features = np.concatenate([own.features[:, some], anchors.features], axis=1)
        logits = np.r_[own.logits[some], anchors.logits]
        targets = np.r_[self.labels[own.rows][some], self.held_at]
        weight = np.clip(_WEIGHT_OF_THE_LABELS / max(some.sum(), 1), 1, 5)
        weights = np.r_[np.full(some.sum(), weight), np.ones(len(anchors.logits))]
        trees = more_trees(
            features, logits, targets, weights, _TREES * (1 + 2 * self.teaching), self.seed
        )
        logits = logits + Forest(0.0, trees).logits(features)

        words = [words for words, wanted in zip(own.open_words, some, strict=True) if wanted]
        vocabulary = common_words(words, 2)
        counts = word_counts(words + anchors.open_words, vocabulary)
        values = word_values(counts, logits, targets, weights, _WORD_CAUTION)
        moved = {
            w: self.start.words.get(w, 0) + v
            for w, v in zip(vocabulary, values.tolist(), strict=True)
        }
        tick()
        forest = Forest(self.start.forest.bias, self.start.forest.trees + trees)
        return replace(self.start, forest=forest, words={**self.start.words, **moved})
