"""Every setting of an index. A state stores them, so that an upgrade changes none."""

from dataclasses import dataclass

import numpy as np

from wed_core.arrays import Bools, Ints
from wed_core.byte_vectors import cosines

_BODY_FLOOR, _LOWEST_FLOOR, _HIGHEST_FLOOR = 0.33, 0.2, 0.6
_UNRELATED_SHARE, _FEWEST_BODIES, _BODY_PAIRS = 0.69, 50, 20_000


@dataclass(frozen=True)
class IndexSettings:
    """`cells`, `probes` and `body_floor` were fitted when the corpus held `fitted_on` questions."""

    dimensions: int
    cells: int = 1
    fitted_on: int = 0
    probes: int = 1  # the cells to search, at the least, for a duplicate
    nearest: int = 16  # the neighbours that go to the scorer
    body_weight: float = 0.5  # of a body's vector, beside its title's
    body_floor: float = _BODY_FLOOR  # two bodies at a lower cosine are unrelated

    def unrelated(self, left: Ints, right: Ints) -> Bools:
        """The rule on bodies: tell which pairs it stops. A row of zeros is no body."""
        return left.any(axis=1) & right.any(axis=1) & (cosines(left, right) < self.body_floor)


def fit_body_floor(bodies: Ints) -> float:
    """Return the cosine that most random pairs of these bodies stay under.

    No one number will do: all the posts of a forum on one subject are somewhat alike.
    """
    bodies = bodies[bodies.any(axis=1)]
    if len(bodies) < _FEWEST_BODIES:
        return _BODY_FLOOR
    a, b = np.random.default_rng(0).integers(len(bodies), size=(2, _BODY_PAIRS))
    floor = np.quantile(cosines(bodies[a], bodies[b])[a != b], _UNRELATED_SHARE)
    return round(float(np.clip(floor, _LOWEST_FLOOR, _HIGHEST_FLOOR)), 4)
