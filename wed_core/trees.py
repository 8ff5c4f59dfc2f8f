"""Gradient-boosted trees, evaluated in NumPy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wed_core.arrays import Floats

# A leaf's value, or [feature, threshold, the tree for values up to it, the tree for the rest].
Tree = float | list[Any]
MAX_LEAVES = 256


@dataclass(frozen=True)
class Forest:
    """The chance of a duplicate is the sigmoid of `bias` plus one leaf of each tree."""

    bias: float
    trees: tuple[Tree, ...]

    def predict(self, features: Floats) -> Floats:
        """Return probabilities. `features` is (features, pairs)."""
        logits = np.full(features.shape[1], self.bias)
        for tree in self.trees:
            leaves: list[float] = []
            reached = _leaf_numbers(tree, features, leaves)
            logits += np.array(leaves).take(reached)
        return 0.5 + 0.5 * np.tanh(logits / 2)


def _leaf_numbers(tree: Tree, features: Floats, leaves: list[float]) -> Any:
    """Test every split for all pairs: bytes and no branches beat following each pair down."""
    if not isinstance(tree, list):
        leaves.append(tree)
        return np.uint8(len(leaves) - 1)
    feature, threshold, low, high = tree
    if_low, if_high = _leaf_numbers(low, features, leaves), _leaf_numbers(high, features, leaves)
    above = (features[feature] > np.float32(threshold)).view(np.uint8)
    above *= if_high - if_low
    above += if_low
    return above
