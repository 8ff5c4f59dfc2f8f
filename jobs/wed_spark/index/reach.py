"""How far a search must look, learnt from what brute force finds for a sample.

Where matches lie depends on the model, the threshold and the texts, so nothing here is a fixed
cosine or a fixed number of cells.
"""

import math
from dataclasses import dataclass

import numpy as np

from wed_core.arrays import Bools, Floats, Ints
from wed_spark.index.cells import nearest_cells
from wed_spark.index.nearest import NO_FLOOR

FREE_PRODUCTS = 3 * 10**8  # so many comparisons cost less than a Spark job's own overhead
MAX_PROBES, DEEPEST = 256, 64  # brute force scores a question's DEEPEST nearest
_COUNTS = np.array([8, 12, 16, 24, 32, 48, DEEPEST])
_PROBES = np.array([4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, MAX_PROBES])
_FLOORS = np.r_[NO_FLOOR, np.arange(96) / 100]
_FEWEST_QUESTIONS = 150
# Where most matches are near-copies, a trial sees no need for the cells that rewordings fall into.
_CELLS_A_PROBE = 700
# Matches that lie all along a trial's lists go on past them unseen, so little else may be lost.
_LONG_LISTS, _AIM_OF_LONG_LISTS = 0.75 * DEEPEST, 0.995


def aim_for(questions: int) -> float:
    """Return the recall to ask of a trial's sample. Other questions fare about a point worse.

    The last point adds half to the time of the search, so a large run does without it.
    """
    return 0.97 if questions <= 500_000 else 0.96


def probes_to_meet(queries: Ints, targets: Ints, a: Ints, b: Ints, centroids: Ints) -> Ints:
    """Return how many cells `queries[a]` must probe to meet `targets[b]`, or `MAX_PROBES` + 1."""
    probed, homes = (
        nearest_cells(queries, centroids, MAX_PROBES),
        nearest_cells(targets, centroids, 1),
    )
    probes = np.full(len(a), MAX_PROBES + 1)
    for number, cells in enumerate(probed.T, 1):
        probes[cells[a] == homes[b, 0]] = number
    return probes


@dataclass(frozen=True)
class Reach:
    """The neighbours to score, the cells to probe (None for all), and the least cosine."""

    count: int
    probes: int | None = None
    floor: float = NO_FLOOR

    @classmethod
    def generous(cls, count: int, products: int, cells: int, least: int) -> "Reach":
        """No floor, and as many cells as come free, where brute force takes so many products."""
        probes = max(least, int(_PROBES[0]), math.ceil(cells * FREE_PRODUCTS / max(products, 1)))
        return cls(count, None if probes >= cells / 2 else min(probes, MAX_PROBES))


@dataclass(frozen=True)
class Trial:
    """What brute force found for a sample: an entry a pair."""

    questions: Ints
    scores: Floats
    matches: Bools
    cosines: Floats
    places: Ints  # among the question's neighbours, from 1

    def wanted(self) -> Ints:
        """Return the matches and, where they are too few to go by, the pairs that came closest."""
        order = np.lexsort((-self.scores, ~self.matches))
        bests = np.sort(np.unique(self.questions[order], return_index=True)[1])
        return np.union1d(np.flatnonzero(self.matches), order[bests[:_FEWEST_QUESTIONS]])

    def reach(self, probes: Ints, cells: int, probe_cost: float, aim: float) -> Reach:
        """Return the cheapest reach with which `aim` of the questions with a match find one.

        `probes` says how many cells it takes to find each `wanted` pair, and one cell costs as much
        as scoring `probe_cost` pairs. The three limits are chosen together, because it is mostly
        the same distant pairs that each would lose.
        """
        if not len(wanted := self.wanted()):
            return Reach(int(_COUNTS[0]), int(_PROBES[0]))
        questions = np.unique(self.questions[wanted], return_inverse=True)[1]
        best = np.full((questions.max() + 1, len(_COUNTS), len(_PROBES) + 1), -np.inf)
        at = questions, _COUNTS.searchsorted(self.places[wanted]), _PROBES.searchsorted(probes)
        np.maximum.at(best, at, np.minimum(self.cosines[wanted], 1))
        best = np.maximum.accumulate(np.maximum.accumulate(best, axis=1), axis=2)[:, :, :-1]
        lost = max(math.floor((1 - aim) * len(best)), np.isinf(best[:, -1, -1]).sum())
        # The highest floor that each count and number of probes can afford: (counts, probes).
        spared = np.sort(best, axis=0)[min(lost, len(best) - 1)]
        floors = _FLOORS.searchsorted(spared) - 1
        pairs = np.take_along_axis(self._pairs_a_question(), floors, axis=1)
        unfit = (floors < 0) | (min(cells // _CELLS_A_PROBE, MAX_PROBES) > _PROBES)
        cost = np.where(unfit, np.inf, pairs + probe_cost * _PROBES)
        count, probe = np.unravel_index(cost.argmin(), cost.shape)
        if pairs[count, probe] > _LONG_LISTS and aim < _AIM_OF_LONG_LISTS:
            return self.reach(probes, cells, probe_cost, _AIM_OF_LONG_LISTS)
        return Reach(int(_COUNTS[count]), int(_PROBES[probe]), float(_FLOORS[floors[count, probe]]))

    def _pairs_a_question(self) -> Floats:
        """Return how many go to the scorer: (counts, floors)."""
        lists = (np.sort(self.cosines[self.places <= count]) for count in _COUNTS)
        pairs = np.array([len(cosines) - cosines.searchsorted(_FLOORS) for cosines in lists])
        return pairs / len(np.unique(self.questions))
