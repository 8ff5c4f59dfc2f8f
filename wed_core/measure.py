"""The four parameters of WED, and the scale from distance to score."""

import math
from dataclasses import dataclass

import numpy as np

from wed_core.arrays import Floats


@dataclass(frozen=True)
class Measure:
    """`w` and `b` shape the sigmoid; `lam` (λ) and `mu` (μ) discount insertion and deletion."""

    w: float
    b: float
    lam: float = 0.0
    mu: float = 0.0

    def __post_init__(self) -> None:
        if not all(math.isfinite(x) and abs(x) <= 1e6 for x in (self.w, self.b, self.lam, self.mu)):
            raise ValueError("w, b, lambda and mu must lie between -1,000,000 and 1,000,000")
        if self.lam < 0:
            raise ValueError(f"lambda is {self.lam}, but must be 0 or more")
        if self.high == self.low:
            raise ValueError("mu = 1 with lambda = 0 gives every pair the same distance")

    @property
    def high(self) -> float:
        """The greatest distance per unit of weight."""
        return max(1.0 - self.mu, 0.0)

    @property
    def low(self) -> float:
        """The least distance per unit of weight."""
        return min(0.0, 1.0 - self.mu - self.lam)

    def score(self, distance: Floats, total_weight: Floats) -> Floats:
        """Map distances into [0, 1], where higher is more alike."""
        return np.clip((self.high - distance / total_weight) / (self.high - self.low), 0.0, 1.0)


# A bias at which the sigmoid is 0 for any cosine, so that only equal tokens match.
EXACT_MATCH_BIAS = -1000.0
