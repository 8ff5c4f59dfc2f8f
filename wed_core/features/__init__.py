"""What boosted trees see of a pair. Every feature is the same with the texts swapped.

A model lists its features by name, so a released feature never changes its meaning.
"""

import numpy as np

from wed_core.arrays import Floats


def on_grid(features: Floats) -> Floats:
    """Round in place, so that no tree learns to split values that differ only by rounding."""
    features *= np.float32(1024)
    return np.multiply(np.rint(features, out=features), np.float32(1 / 1024), out=features)
