"""Sums of word vectors, and the cosines between them."""

from functools import cached_property

import numpy as np

from wed_core.arrays import Bools, Floats

_TINY = np.float32(1e-9)
# The vectors that features compare, as mixtures of the four that are summed.
SHARED_A, REST_A, SHARED_B, REST_B, ALL_A, ALL_B, SHARED, DIFFERENCE = range(8)
_MIXTURES = np.vstack([np.eye(4), [[1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 1, 0], [1, 1, -1, -1]]])
_OF_TWO = np.einsum("ik,jl->ijkl", _MIXTURES, _MIXTURES).reshape(8, 8, 16)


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

    def dot(self, x: int, y: int) -> Floats:
        return _OF_TWO[x, y] @ self._doubles

    def norm(self, x: int) -> Floats:
        return self._norms[x]

    def cosine(self, x: int, y: int) -> Floats:
        return self.dot(x, y) / (self._norms[x] * self._norms[y] + _TINY)

    def of_a_text(self, shared: int, rest: int, whole: int, other: int) -> dict[str, Floats]:
        return {
            "rest_norm": self.norm(rest),
            "rest_to_shared": self.cosine(rest, shared),
            "rest_to_other": self.cosine(rest, other),
            "sum_norm": self.norm(whole),
        }

    @cached_property
    def _doubles(self) -> Floats:
        return self._products.reshape(-1, 16).astype(np.float64).T

    @cached_property
    def _norms(self) -> Floats:
        return np.sqrt(np.maximum(_OF_TWO.diagonal().T @ self._doubles, 0))
