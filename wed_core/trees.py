"""Gradient-boosted trees, evaluated in NumPy.

No pair is followed down a tree. Each node has a bit for every pair that reaches it, so one
operation takes 64 pairs through a split, and one call takes them through a level of all the trees.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from wed_core.arrays import Floats, Ints

# A leaf's value, or [feature, threshold, the tree for values up to it, the tree for the rest].
Tree = float | list[Any]
MAX_LEAVES = 256
_PAIRS_AT_ONCE = 1_024
_VALUES_AT_ONCE = 64 * 1024  # compared or summed, so that they stay in a core's own cache


class _Layout(NamedTuple):
    """Node 0 is reached by no pair, and the roots follow it.

    Then come a level's splits' high children, their low children, and so the next level's.
    """

    features: Ints  # (tests,) many splits ask the same
    thresholds: Floats  # (tests, 1)
    levels: list[tuple[Ints, Ints]]  # the node and the test of each split
    nodes: int
    leaves: Ints  # (a power of 2, trees) each leaf's node, or 0
    values: Floats  # (trees, a power of 2)


@dataclass(frozen=True)
class Forest:
    """The chance of a duplicate is the sigmoid of `bias` plus one leaf of each tree."""

    bias: float
    trees: tuple[Tree, ...]

    def predict(self, features: Floats) -> Floats:
        """Return probabilities. `features` is (features, pairs)."""
        return sigmoid(self.logits(features))

    def logits(self, features: Floats) -> Floats:
        """Return the bias plus the leaves."""
        sums = np.zeros(features.shape[1])
        for start in range(0, len(sums) if self.trees else 0, _PAIRS_AT_ONCE):
            pairs, layout = slice(start, start + _PAIRS_AT_ONCE), self._layout
            reached = _reached(_above(features[:, pairs], layout), layout)
            numbers = _leaf_numbers(reached.take(layout.leaves, axis=0))
            sums[pairs] = _summed(numbers, layout.values)[: len(sums) - start]
        return self.bias + sums

    @cached_property
    def _layout(self) -> _Layout:
        tests: dict[tuple[int, float], int] = {}
        levels = []
        leaves: list[list[tuple[int, float]]] = [[] for _ in self.trees]
        level, nodes = list(enumerate(self.trees)), 1
        while level:
            splits, highs, lows = [], [], []
            for node, (root, tree) in enumerate(level, nodes):
                if isinstance(tree, list):
                    splits.append((node, tests.setdefault((tree[0], tree[1]), len(tests))))
                    lows.append((root, tree[2]))
                    highs.append((root, tree[3]))
                else:
                    leaves[root].append((node, tree))
            if splits:
                levels.append(tuple(np.array(splits).T.copy()))
            level, nodes = highs + lows, nodes + len(level)
        table = np.zeros((len(leaves), 1 << (max(map(len, leaves)) - 1).bit_length(), 2))
        for row, own in zip(table, leaves, strict=True):
            row[: len(own)] = own
        asked = np.array(list(tests)).reshape(-1, 2)
        return _Layout(
            asked[:, 0].astype(np.intp),
            asked[:, 1:].astype(np.float32),
            levels,
            nodes,
            table[..., 0].T.astype(np.intp, order="C"),
            table[..., 1].copy(),
        )


def sigmoid(logits: Floats) -> Floats:
    """Map logits into [0, 1]."""
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _above(features: Floats, layout: _Layout) -> Ints:
    """Return a bit a pair for each test: (tests, words)."""
    pairs, features = features.shape[1], np.ascontiguousarray(features)
    bits = np.zeros((len(layout.features), -(-pairs // 64) * 8), np.uint8)
    step = _VALUES_AT_ONCE // pairs
    for start in range(0, len(bits), step):
        tests = slice(start, start + step)
        above = features.take(layout.features[tests], axis=0) > layout.thresholds[tests]
        bits[tests, : -(-pairs // 8)] = np.packbits(above, axis=1)
    return bits.view(np.uint64)


def _reached(above: Ints, layout: _Layout) -> Ints:
    """Return the pairs that reach each node: (nodes, words)."""
    reached = np.empty((layout.nodes, above.shape[1]), np.uint64)
    at = 1 + len(layout.values)
    reached[0], reached[1:at] = 0, ~np.uint64(0)
    for nodes, tests in layout.levels:
        arriving, middle = reached.take(nodes, axis=0), at + len(nodes)
        high = np.bitwise_and(arriving, above.take(tests, axis=0), out=reached[at:middle])
        at = middle + len(nodes)
        np.bitwise_xor(arriving, high, out=reached[middle:at])
    return reached


def _leaf_numbers(leaves: Ints) -> Ints:
    """Spell each pair's leaf out, from its highest bit: (trees, 64 × words)."""
    numbers = np.zeros((leaves.shape[1], 64 * leaves.shape[2]), np.uint8)
    while half := len(leaves) // 2:
        numbers += numbers
        numbers += np.unpackbits(np.bitwise_or.reduce(leaves[half:]).view(np.uint8), axis=1)
        leaves = leaves[:half] | leaves[half:]
    return numbers


def _summed(numbers: Ints, values: Floats) -> Floats:
    """Add the leaves in the trees' order, on which the last bits of released scores depend."""
    sums, step = np.zeros(numbers.shape[1]), _VALUES_AT_ONCE // numbers.shape[1]
    firsts = np.arange(0, values.size, values.shape[1])[:, None]
    for start in range(0, len(values), step):
        found = values.take(numbers[start : start + step] + firsts[start : start + step])
        found[0] += sums
        sums = found.sum(axis=0)
    return sums
