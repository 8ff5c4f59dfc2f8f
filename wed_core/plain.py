"""WED cell by cell, as the formula reads. It explains a score, and is the fast kernel's oracle."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from wed_core.arrays import Floats
from wed_core.measure import Measure
from wed_core.text.folding import has_digit
from wed_core.weights import Weights
from wed_core.word_table import WordVectors, row_norms


@dataclass(frozen=True)
class Step:
    """One edit. `nearest` is the other text's word that discounted an insertion or deletion."""

    operation: Literal["match", "substitute", "insert", "delete"]
    left: str | None
    right: str | None
    cost: float
    similarity: float
    nearest: str | None = None


@dataclass(frozen=True)
class Alignment:
    """The cheapest edits from one text to the other. Their costs sum to the distance."""

    steps: tuple[Step, ...]
    distance: float
    score: float
    without_vector: tuple[str, ...]


def align(
    a: Sequence[str], b: Sequence[str], vectors: WordVectors, measure: Measure, weights: Weights
) -> Alignment:
    """Align two lists of tokens, at least one of which is not empty."""
    words = [*a, *b]
    rows = vectors.lookup(words).astype(np.float64)
    norms = row_norms(rows)
    weight = weights.of(words, norms / vectors.median_norm).tolist()
    weight_a, weight_b = weight[: len(a)], weight[len(a) :]
    directions = [
        row / norm if norm > 0 and not has_digit(word) else None
        for word, row, norm in zip(words, rows, norms, strict=True)
    ]
    sim = [
        [_sim(x, y, directions[i], directions[len(a) + j], measure) for j, y in enumerate(b)]
        for i, x in enumerate(a)
    ]
    near_a = [_two_nearest(row) for row in sim]
    near_b = [_two_nearest([row[j] for row in sim]) for j in range(len(b))]

    # Positions count from 1, as in the formula.
    def insert(i: int, j: int) -> Step:
        best, word = next(((s, a[k - 1]) for s, k in near_b[j - 1] if k != i), (0.0, None))
        cost = weight_b[j - 1] * (1 - measure.lam * best - measure.mu)
        return Step("insert", None, b[j - 1], cost, best, word if measure.lam * best else None)

    def delete(i: int, j: int) -> Step:
        best, word = next(((s, b[k - 1]) for s, k in near_a[i - 1] if k != j), (0.0, None))
        cost = weight_a[i - 1] * (1 - measure.lam * best - measure.mu)
        return Step("delete", a[i - 1], None, cost, best, word if measure.lam * best else None)

    def substitute(i: int, j: int) -> Step:
        x, y, alike = a[i - 1], b[j - 1], sim[i - 1][j - 1]
        cost = (weight_a[i - 1] + weight_b[j - 1]) * (1 - alike)
        return Step("match" if x == y else "substitute", x, y, cost, alike)

    c = [[0.0] * (len(b) + 1) for _ in range(len(a) + 1)]

    def cheapest(i: int, j: int) -> tuple[float, Step]:
        ways = []
        if i and j:
            ways.append((c[i - 1][j - 1], substitute(i, j)))
        if j:
            ways.append((c[i][j - 1], insert(i, j)))
        if i:
            ways.append((c[i - 1][j], delete(i, j)))
        return min(((before + step.cost, step) for before, step in ways), key=lambda way: way[0])

    for i in range(len(a) + 1):
        for j in range(len(b) + 1):
            if i or j:
                c[i][j] = cheapest(i, j)[0]

    steps, i, j = [], len(a), len(b)
    while i or j:
        steps.append(cheapest(i, j)[1])
        i, j = i - (steps[-1].left is not None), j - (steps[-1].right is not None)

    distance = c[len(a)][len(b)]
    score = float(measure.score(np.array(distance), np.array(sum(weight))))
    unknown = dict.fromkeys(word for word, norm in zip(words, norms, strict=True) if norm == 0)
    return Alignment(tuple(reversed(steps)), distance, score, tuple(unknown))


def _sim(x: str, y: str, unit_x: Floats | None, unit_y: Floats | None, measure: Measure) -> float:
    if x == y:
        return 1.0
    if unit_x is None or unit_y is None:
        return 0.0
    return 0.5 + 0.5 * math.tanh((measure.w * float(unit_x @ unit_y) + measure.b) / 2)  # sigmoid


def _two_nearest(similarities: Sequence[float]) -> list[tuple[float, int]]:
    """A maximum that leaves out one position is always one of the two largest values."""
    return sorted(((s, k) for k, s in enumerate(similarities, 1)), key=lambda x: -x[0])[:2]
