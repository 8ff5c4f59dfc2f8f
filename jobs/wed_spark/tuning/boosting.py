"""Fit gradient-boosted trees with scikit-learn, and take them out as plain lists."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from wed_core.arrays import Bools, Floats
from wed_core.trees import Forest, Tree
from wed_spark.model.boosted import Boosted
from wed_spark.model.scorer import Verdicts
from wed_spark.model.spec import ModelSpec
from wed_spark.tuning.examples import Examples

_FOLDS = 5


def boost(
    examples: Examples, spec: ModelSpec, described: Verdicts, seed: int
) -> tuple[Boosted, Floats]:
    """Return trees fitted on all pairs, and each pair's score by trees that did not see it."""
    features, unseen = described.features, np.zeros(len(examples))
    assert features is not None
    folds = (examples.ranks(seed + 2) * _FOLDS).astype(int)
    for fold in np.unique(folds):
        out = folds == fold
        unseen[out] = _fit(features[:, ~out], examples.labels[~out], seed).predict(features[:, out])
    boosted = Boosted(spec.feature_names, _fit(features, examples.labels, seed))
    return boosted, np.where(examples.identical(), 1.0, unseen)


def _fit(features: Floats, labels: Bools, seed: int) -> Forest:
    if labels.all() or not labels.any():
        return Forest(0.0, ())
    large = len(labels) > 20_000
    classifier = HistGradientBoostingClassifier(
        max_iter=240 if large else 200,
        learning_rate=0.08 if large else 0.05 if len(labels) > 2_000 else 0.025,
        max_leaf_nodes=24 if large else 16,
        min_samples_leaf=min(20, max(2, len(labels) // 20)),
        max_features=0.3,
        l2_regularization=5,
        early_stopping=False,
        random_state=seed,
    )
    # OpenMP's threads spin while they wait: with one core busy, two are 100 times slower than one.
    with threadpool_limits(1):
        return export(classifier.fit(features.T, labels))


def export(classifier: Any) -> Forest:
    """Copy the trees out. scikit-learn has no public way; a test holds this to its predictions."""
    trees = tuple(_tree(predictor.nodes, 0) for (predictor,) in classifier._predictors)
    return Forest(round(float(classifier._baseline_prediction.item()), 6), trees)


def _tree(nodes: Any, at: int) -> Tree:
    node = nodes[at]
    if node["is_leaf"]:
        return round(float(node["value"]), 6)
    return [
        int(node["feature_idx"]),
        on_half_grid(node["num_threshold"]),
        _tree(nodes, node["left"]),
        _tree(nodes, node["right"]),
    ]


def on_half_grid(threshold: float) -> float:
    """Features lie on a grid of 1/1024; a split goes half-way between two of its points."""
    return round(float((np.floor(float(threshold) * 1024) + 0.5) / 1024), 5)
