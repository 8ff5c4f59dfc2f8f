"""Adapt a boosted model to a few labels, without losing what it knew.

The labels pull the model's logits towards them. The written pairs that ship with the package hold
them where they were, as firmly as it takes to keep their verdicts. First come the topics, which
learn from any pair: a review is nearly all duplicates. Trees and words' values then correct
what is left, as far as they help on labels that they did not see.
"""

from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from wed_core.arrays import Bools, Floats
from wed_core.trees import Forest
from wed_spark.model.boosted import Boosted
from wed_spark.model.spec import SENTENCE_COSINE, ModelSpec
from wed_spark.model.topics import Topics, directions, topic_vectors
from wed_spark.tuning.corrections import (
    common_words,
    few_weights,
    more_trees,
    word_counts,
    word_values,
)
from wed_spark.tuning.examples import Examples
from wed_spark.tuning.written import written_pairs

_ANCHORS, _COLUMNS = 5_000, ("question1", "question2", "is_duplicate")
_WEIGHT_OF_THE_LABELS = 1_500  # in all, against 1 for each anchor; but at least 1 each
# The anchors' weights, tried in turn until neither class of them loses more of its right verdicts.
_HOLDS, _AFFORDABLE_LOSS = (1.0, 2.0, 4.0, 8.0), 0.01
_TREES, _WORD_CAUTION = 40, 6.0
_MAX_TOPICS = 1_000
# What `Topics.familiar` and `.apart` are expected to be, and how firmly. A few dozen noes could
# not find the second, but many labels overrule it.
_EXPECTED, _FIRMNESS, _BOUNDS = (0.0, -8.0), (1.0, 10.0), ((-8.0, 8.0), (-16.0, 0.0))
_TRUST_CAUTION = 2.0


class Sense(NamedTuple):
    """The shares of the written look-alikes that are kept apart, and of the rewordings found."""

    apart: float
    found: float


@dataclass(frozen=True)
class Lesson:
    """Pairs as the starting model's trees see them, and the chances that they should get."""

    features: Floats  # (features, pairs)
    open_words: list[list[str]]
    sides: Floats  # (2, pairs, dimensions): each text's direction
    logits: Floats  # without any topics
    targets: Floats
    weights: Floats

    @classmethod
    def of(cls, examples: Examples, spec: ModelSpec, labelled: bool) -> tuple["Lesson", Bools]:
        """Return the pairs that trees decide, and which those are. Unlabelled, they stay put."""
        verdicts = examples.judge(replace(spec, conflicts=()), described=True)
        assert verdicts.features is not None and spec.boosted is not None
        rows = ~np.isnan(verdicts.features[0]) & (verdicts.score < 1)
        words = [verdicts.open_words.get(row, []) for row in np.flatnonzero(rows).tolist()]
        texts = examples.left.take(rows), examples.right.take(rows)
        sides = np.stack([directions(side, examples.lexicon) for side in texts])
        chances = verdicts.score[rows].clip(1e-9, 1 - 1e-9)
        logits = np.log(chances / (1 - chances))
        if spec.boosted.topics:
            logits -= spec.boosted.topics.logits(*sides)
        features = verdicts.features[spec.feature_rows][:, rows]
        targets = examples.labels[rows] * 1.0 if labelled else chances
        return cls(features, words, sides, logits, targets, np.ones(len(logits))), rows

    def take(self, some: Bools) -> "Lesson":
        """Return some of the pairs."""
        rows = (values[some] for values in (self.logits, self.targets, self.weights))
        words = list(compress(self.open_words, some))
        return Lesson(self.features[:, some], words, self.sides[:, some], *rows)

    def weighing(self, each: float) -> "Lesson":
        """Return the pairs at another weight."""
        return replace(self, weights=self.weights * each)

    def __add__(self, other: "Lesson") -> "Lesson":
        return Lesson(
            np.hstack([self.features, other.features]),
            self.open_words + other.open_words,
            np.hstack([self.sides, other.sides]),
            np.r_[self.logits, other.logits],
            np.r_[self.targets, other.targets],
            np.r_[self.weights, other.weights],
        )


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
        lefts, rights, labels = (list(written[name]) for name in _COLUMNS)
        if self.teaching:  # the trees now meet far pairs, which they used to be spared
            lefts, rights = lefts * 2, rights + rights[::-1]
            labels += [False] * _ANCHORS
        anchors = Examples.of(lefts, rights, labels, examples.table, spec)
        self.own, self.decided = Lesson.of(examples, spec, labelled=True)
        self.anchors, _ = Lesson.of(anchors, spec, labelled=self.teaching)
        self.start, self.seed, self.has_topics = start, seed, bool(spec.relations)
        self.written = anchors.take(np.arange(len(anchors)) < _ANCHORS)
        self.sense = self.common_sense(examples.start)

    def common_sense(self, spec: ModelSpec) -> Sense:
        """Return how a model fares on the anchors."""
        duplicate, labels = self.written.judge(spec).duplicate(spec.threshold), self.written.labels
        return Sense(float(1 - duplicate[~labels].mean()), float(duplicate[labels].mean()))

    def fit_all(self) -> tuple[Boosted, float]:
        """Fit on every label, with the loosest hold that keeps the common sense. Return both."""
        for hold in _HOLDS:
            boosted = self.fit(np.ones(len(self.decided), bool), hold)
            kept = self.common_sense(replace(self.written.start, boosted=boosted))
            if np.subtract(self.sense, kept).max() <= _AFFORDABLE_LOSS:
                break
        return boosted, hold

    def fit(self, chosen: Bools, hold: float) -> Boosted:
        """Return the model's topics, trees and words, corrected by some of the labelled pairs."""
        own = self.own.take(chosen[self.decided])
        count = len(own.logits)
        weight = np.clip(_WEIGHT_OF_THE_LABELS / max(count, 1), 1, 5)
        lesson = own.weighing(weight) + self.anchors.weighing(hold)
        topics, lesson = self._topics(own, lesson)
        own = lesson.take(np.arange(len(lesson.logits)) < count)
        in_trees, in_words = (3.0, 1.0) if self.teaching else self._trust(own)
        forest, values = self._corrections(lesson, own, round(_TREES * in_trees))
        words = dict(self.start.words)
        for word, value in values.items():
            if step := round(value * in_words, 3):
                words[word] = round(words.get(word, 0) + step, 3)
        forest = Forest(self.start.forest.bias, self.start.forest.trees + forest.trees)
        return replace(self.start, forest=forest, words=words, topics=topics)

    def _topics(self, own: Lesson, lesson: Lesson) -> tuple[Topics | None, Lesson]:
        """Return the topics, with any that the model had, and the lesson as they leave it."""
        vectors = topic_vectors(own.sides[0], own.sides[1], own.targets == 1)
        vectors += self.start.topics.vectors if self.start.topics else ()
        if not (self.has_topics and vectors):
            return None, lesson
        topics = Topics(tuple(dict.fromkeys(vectors))[:_MAX_TOPICS])
        measures = topics.measures(lesson.sides[0], lesson.sides[1], unseen=True)
        familiar, apart = few_weights(
            measures, lesson.logits, lesson.targets, lesson.weights, _EXPECTED, _FIRMNESS, _BOUNDS
        ).tolist()
        moved = replace(lesson, logits=lesson.logits + measures @ [familiar, apart])
        return replace(topics, familiar=familiar, apart=apart), moved

    def _corrections(
        self, lesson: Lesson, own: Lesson, trees: int
    ) -> tuple[Forest, dict[str, float]]:
        aims = lesson.targets, lesson.weights
        forest = Forest(0.0, more_trees(lesson.features, lesson.logits, *aims, trees, self.seed))
        logits = lesson.logits + (forest.logits(lesson.features) if trees else 0)
        vocabulary = common_words(own.open_words, 2)
        counts = word_counts(lesson.open_words, vocabulary)
        values = word_values(counts, logits, *aims, _WORD_CAUTION)
        return forest, dict(zip(vocabulary, values.tolist(), strict=True))

    def _trust(self, own: Lesson) -> tuple[float, float]:
        """Correct each half of the labels by the other, and see how much of that helps."""
        if len(own.logits) < 2:
            return 0.0, 0.0
        steps, half = np.zeros((len(own.logits), 2)), np.arange(len(own.logits)) % 2 == 0
        for seen in (half, ~half):
            some, rest = own.take(seen), own.take(~seen)
            forest, values = self._corrections(some, some, _TREES // 2)
            steps[~seen, 0] = forest.logits(rest.features)
            steps[~seen, 1] = word_counts(rest.open_words, list(values)) @ list(values.values())
        in_trees, in_words = few_weights(
            steps,
            own.logits,
            own.targets,
            np.ones(len(steps)),
            (0, 0),
            (_TRUST_CAUTION,) * 2,
            ((0, 1),) * 2,
        ).tolist()
        return in_trees, in_words
