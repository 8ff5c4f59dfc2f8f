"""A model's trees with the features that they read, and their JSON form."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wed_core.arrays import Floats
from wed_core.trees import MAX_LEAVES, Forest
from wed_spark.model.fields import fields, number, typed
from wed_spark.model.topics import Topics

_UNRELATED_UNDER, _DOUBTFUL_LOGIT, _MOST_OF_WORDS = 0.5, -1.0, 4.5


@dataclass(frozen=True)
class Boosted:
    """Pairs whose WED score is under `far` skip the trees, and score at most `far_score`."""

    features: tuple[str, ...]
    forest: Forest
    far: float = 0.0
    far_score: float = 0.0
    words: Mapping[str, float] = field(default_factory=dict)  # added for each unexplained stem
    topics: Topics | None = None

    def to_json(self) -> dict[str, Any]:
        """Return the model file's `boosted`."""
        gate = {"far": self.far, "far_score": self.far_score} if self.far else {}
        trees = {"bias": self.forest.bias, "trees": list(self.forest.trees)}
        words = {"words": dict(self.words)} if self.words else {}
        topics = {"topics": self.topics.to_json()} if self.topics else {}
        return gate | {"features": list(self.features)} | trees | words | topics

    @classmethod
    def from_json(cls, value: Any) -> "Boosted":
        """Check and read a model file's `boosted`."""
        given = fields(
            value, "boosted", ("features", "bias", "trees"), ("far", "far_score", "words", "topics")
        )
        names = [
            typed(name, str, "a feature") for name in typed(given["features"], list, "features")
        ]
        stored = typed(given["trees"], list, "trees")
        if any(_leaves(tree, len(names)) > MAX_LEAVES for tree in stored):
            raise ValueError(f"a tree has more than {MAX_LEAVES} leaves")
        far, far_score = (number(given.get(key, 0), key) for key in ("far", "far_score"))
        if not (0 <= far <= 1 and 0 <= far_score <= 1):
            raise ValueError("far and far_score are scores, which lie between 0 and 1")
        trees = tuple(tree if isinstance(tree, list) else float(tree) for tree in stored)
        listed = typed(given.get("words", {}), dict, "words")
        words = {word: number(value, f'the value of "{word}"') for word, value in listed.items()}
        topics = Topics.from_json(given["topics"]) if "topics" in given else None
        return cls(
            tuple(names),
            Forest(number(given["bias"], "bias"), trees),
            far,
            far_score,
            words,
            topics,
        )


def bounded_words(of_words: Floats, logits: Floats, cosines: Floats) -> Floats:
    """Limit what unexplained words add to the trees' logits, in a model with a sentence encoder.

    Their values were fitted on short questions, and the sum grows with every word. It may not pass
    what such questions reach, nor make a duplicate of texts that the encoder finds unrelated.
    """
    room = np.where(cosines < _UNRELATED_UNDER, np.maximum(_DOUBTFUL_LOGIT - logits, 0), np.inf)
    return np.minimum(of_words, np.minimum(room, _MOST_OF_WORDS))


def _leaves(tree: Any, features: int) -> int:
    """Check a tree and count its leaves. Of its many nodes, the plain ones pass fast."""
    leaves, nodes = 0, [tree]
    for node in nodes:
        if isinstance(node, list):
            if len(node) != 4 or type(node[0]) is not int or not 0 <= node[0] < features:
                raise ValueError("a tree's split must be [feature, threshold, low, high]")
            value, what = node[1], "a split's threshold"
            nodes += node[2:]  # noqa: B909
        else:
            value, what, leaves = node, "a leaf", leaves + 1
        if type(value) is not float or not -1e9 < value < 1e9:
            number(value, what)
    return leaves
