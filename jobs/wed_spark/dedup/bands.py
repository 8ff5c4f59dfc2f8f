"""Bands of scores on both sides of a threshold, whatever the model's scale."""

import math
from bisect import bisect_right
from dataclasses import dataclass

ABOVE, BELOW = 3, 4
BINS_PER_BAND = 5


@dataclass(frozen=True)
class Bands:
    """Band n has the scores from `edges[n]` up to the next edge. The threshold is an edge."""

    threshold: float
    edges: tuple[float, ...]

    @classmethod
    def around(cls, threshold: float) -> "Bands":
        """Split the room above the threshold, and go as far below it in steps as wide."""
        above = (1 - threshold) / ABOVE
        below = min(max(above, 0.005), threshold / (BELOW + 1))
        digits = max(2, math.ceil(-math.log10(max(min(above, below), 1e-3) / 2)))
        steps = [-below * n for n in range(1, BELOW + 1)] + [above * n for n in range(1, ABOVE)]
        rounded = (round(threshold + step, digits) for step in steps)
        return cls(threshold, tuple(sorted({threshold, *(e for e in rounded if 0 <= e < 1)})))

    @property
    def spans(self) -> list[tuple[float, float]]:
        """Each band's two ends."""
        return list(zip(self.edges, [*self.edges[1:], 1.0], strict=True))

    @property
    def bins(self) -> list[float]:
        """Where each bar of a histogram starts. A band is `BINS_PER_BAND` of them."""
        steps = range(BINS_PER_BAND)
        return [low + (high - low) * n / BINS_PER_BAND for low, high in self.spans for n in steps]

    def of(self, score: float) -> int:
        """Return a score's band; -1 under the lowest."""
        return bisect_right(self.edges, score) - 1
