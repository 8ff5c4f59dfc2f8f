"""The search for w, b, λ, μ and the weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.stats import qmc

from wed_core.arrays import Floats
from wed_core.measure import EXACT_MATCH_BIAS, Measure
from wed_core.metrics import Objective
from wed_core.weights import Weights
from wed_spark.tuning.examples import Examples

_SMOOTHING = 0.15
_SCOUTS, _CLIMBS, _STEPS = 64, 2, 70
_MAX_CELLS = 8_000_000  # bounds the time of a trial: about 30,000 pairs of questions


@dataclass(frozen=True)
class Space:
    """Which parts of the measure a search may use."""

    embedding: bool = True
    context: bool = True
    weighted: bool = False


def search(
    examples: Examples,
    space: Space,
    objective: Objective,
    seed: int,
    tick: Callable[[], None] = lambda: None,
) -> tuple[Measure, Weights]:
    """Scout the space with Sobol points, then climb from the best with Nelder-Mead."""
    kinds = (
        [Weights("norm"), Weights.idf(examples.token_lists())] if space.weighted else [Weights()]
    )
    ranks = examples.ranks(seed + 1)
    order = np.argsort(ranks, kind="stable")
    affordable = max(int(np.cumsum(examples.cells()[order]).searchsorted(_MAX_CELLS)), 50)
    if affordable < len(examples):
        examples = examples.take(ranks < ranks[order[affordable]])
    found = [_search_one(examples, space, kind, objective, seed, tick) for kind in kinds]
    _, measure, weights = min(found, key=lambda result: result[0])
    return measure, weights


def trials(space: Space) -> int:
    """Return about how many trials a search makes."""
    return (_SCOUTS + _CLIMBS * _STEPS) * (2 if space.weighted else 1)


def _search_one(
    examples: Examples,
    space: Space,
    kind: Weights,
    objective: Objective,
    seed: int,
    tick: Callable[[], None],
) -> tuple[float, Measure, Weights]:
    base = examples.lexicon.reweighted(kind)
    free = np.flatnonzero([space.embedding, space.embedding, space.context, True, space.weighted])

    def settings(point: Floats) -> tuple[Measure, float]:
        """Map the unit cube onto w ≤ 20, -w ≤ b ≤ 1, -2 ≤ μ < 1, λ + μ ≤ 1 and power ≤ 4."""
        x = np.zeros(5)
        x[free] = np.clip(point, 0, 1)
        w, mu = round(1 + 19 * x[0], 3), round(0.95 - 2.95 * x[3] ** 1.5, 3)
        b, lam = round(1 - (1 + w) * x[1], 3), np.floor(x[2] * (1 - mu) * 999.999) / 1000
        w, b = (w, b) if space.embedding else (0.0, EXACT_MATCH_BIAS)
        return Measure(float(w), float(b), float(lam), float(mu)), round(4 * float(x[4]), 3)

    def loss(point: Floats) -> float:
        tick()
        measure, power = settings(point)
        weights = np.clip(base**power, 1e-30, 1e30) * (base > 0) if space.weighted else None
        return -objective.best(examples.wed(measure, weights), examples.labels, _SMOOTHING)[1]

    scouts = sorted(qmc.Sobol(len(free), seed=seed).random(_SCOUTS), key=loss)
    climbs = []
    for start in scouts[:_CLIMBS]:
        simplex = np.vstack([start, start + np.diag(np.where(start < 0.5, 0.2, -0.2))])
        options = {"maxfev": _STEPS, "initial_simplex": simplex, "xatol": 0.003, "fatol": 1e-5}
        climbs.append(
            minimize(
                loss, start, method="Nelder-Mead", bounds=[(0, 1)] * len(free), options=options
            )
        )
    best = min(climbs, key=lambda climb: climb.fun)
    measure, power = settings(best.x)
    return float(best.fun), measure, replace(kind, power=power) if space.weighted else kind
