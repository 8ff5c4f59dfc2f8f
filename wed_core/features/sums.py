"""Sums of word vectors, and the cosines between them."""

import numpy as np

from wed_core.arrays import Bools, Floats

_TINY = np.float32(1e-9)
SHARED_A, REST_A, SHARED_B, REST_B = np.eye(4, dtype=np.float32)
DIFFERENCE = SHARED_A + REST_A - SHARED_B - REST_B


class Sums:
    """Four summed vectors a pair: of each text's shared tokens, and of the rest of its tokens."""

    def __init__(self, norm_a: Floats, alone_a: Bools, norm_b: Floats, alone_b: Bools) -> None:
        len_a, batch = norm_a.shape
        self._mix = np.zeros((batch, 4, len_a + len(norm_b)), np.float32)
        self._mix[:, 0, :len_a], self._mix[:, 1, :len_a] = (
            (norm_a * ~alone_a).T,
            (norm_a * alone_a).T,
        )
        self._mix[:, 2, len_a:], self._mix[:, 3, len_a:] = (
            (norm_b * ~alone_b).T,
            (norm_b * alone_b).T,
        )
        self._products = np.zeros((batch, 4, 4), np.float32)

    def add(self, pairs: slice, units: Floats) -> None:
        sums = self._mix[pairs] @ units
        # NumPy sends a matrix times its own transpose to a BLAS routine that is slow when small.
        np.matmul(sums, sums.copy().transpose(0, 2, 1), out=self._products[pairs])

    def dot(self, x: Floats, y: Floats) -> Floats:
        return self._products.reshape(-1, 16) @ np.outer(x, y).ravel().astype(np.float64)

    def norm(self, x: Floats) -> Floats:
        return np.sqrt(np.maximum(self.dot(x, x), 0))

    def cosine(self, x: Floats, y: Floats) -> Floats:
        return self.dot(x, y) / (self.norm(x) * self.norm(y) + _TINY)

    def of_a_text(self, shared: Floats, rest: Floats, other: Floats) -> dict[str, Floats]:
        return {
            "rest_norm": self.norm(rest),
            "rest_to_shared": self.cosine(rest, shared),
            "rest_to_other": self.cosine(rest, other),
            "sum_norm": self.norm(shared + rest),
        }
