"""How far a search must look, learnt from what brute force finds for a sample.

Where matches lie depends on the model, the threshold and the texts, so nothing here is a fixed
cosine or a fixed number of cells.
"""

import math
from dataclasses import dataclass

import numpy as np

from wed_core.arrays import Bools, Floats, Ints
from wed_spark.index.nearest import NO_FLOOR

FREE_PRODUCTS = 3 * 10**8  # so many comparisons cost less than a Spark job's own overhead
MAX_PROBES = 256
_FEWEST_PROBES, _FEWEST_QUESTIONS = 4, 150
# The shares of the questions with a match that each limit may leave without one.
_LOST_TO_CELLS, _LOST_TO_FLOOR, _LOST_TO_COUNT = 0.01, 0.008, 0.008


@dataclass(frozen=True)
class Reach:
    """The neighbours to score, the cells to probe (None for all), and the least cosine."""

    count: int
    probes: int | None = None
    floor: float = NO_FLOOR

    @classmethod
    def generous(cls, count: int, products: int, cells: int, least: int) -> "Reach":
        """No floor, and as many cells as come free, where brute force takes so many products."""
        probes = max(least, _FEWEST_PROBES, math.ceil(cells * FREE_PRODUCTS / max(products, 1)))
        return cls(count, None if probes >= cells / 2 else min(probes, MAX_PROBES))


@dataclass(frozen=True)
class Trial:
    """What brute force found for a sample: an entry a pair."""

    questions: Ints
    scores: Floats
    matches: Bools
    cosines: Floats
    places: Ints  # among the question's neighbours, from 1
    probes: Ints  # how many cells it takes to find the pair

    def reach(self, most: int) -> Reach:
        """Return the least reach with which nearly every question that has a match finds one."""
        if not len(self.questions):
            return Reach(most, _FEWEST_PROBES)
        count = self._needed(self.places, _LOST_TO_COUNT)
        probes = self._needed(self.probes, _LOST_TO_CELLS)
        floor = -self._needed(-np.minimum(self.cosines, 1), _LOST_TO_FLOOR)
        return Reach(
            int(np.clip(count, most // 2, most)),
            int(np.clip(probes, _FEWEST_PROBES, MAX_PROBES)),
            math.floor(100 * floor - 0.5) / 100,
        )

    def _needed(self, costs: Floats | Ints, lost: float) -> float:
        wanted = self._wanted()
        order = wanted[np.argsort(costs[wanted], kind="stable")]
        easiest = order[np.unique(self.questions[order], return_index=True)[1]]
        return float(np.quantile(costs[easiest], 1 - lost, method="higher"))

    def _wanted(self) -> Ints:
        """The matches and, where they are too few to go by, the pairs that came closest."""
        order = np.lexsort((-self.scores, ~self.matches))
        bests = np.sort(np.unique(self.questions[order], return_index=True)[1])
        return np.union1d(np.flatnonzero(self.matches), order[bests[:_FEWEST_QUESTIONS]])
