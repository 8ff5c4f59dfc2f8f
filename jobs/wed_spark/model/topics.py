"""What an adapted model knows of its users' subjects.

Each pair that they called duplicates is a *topic*, the direction of its summed word vectors, and
each other pair is two. A text's *profile* is its nearness to every topic. Two texts may share most
of their words, and still lie nearest to different topics. A text far from all topics has a
profile of zeros, so other subjects keep their scores.
"""

from base64 import b64decode, b64encode
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wed_core.arrays import Bools, Floats
from wed_core.baselines import text_directions
from wed_core.lexicon import Lexicon
from wed_core.texts import Texts
from wed_spark.errors import WedError
from wed_spark.model.fields import fields, number, typed

# At the cosine `_NEAR`, a topic counts as much as belonging to none. At `_FAMILIAR`, a text is
# half-way to being of the users' subjects.
_SHARPNESS, _NEAR, _FAMILIAR = 12.0, 0.65, 0.55
_ITSELF = 0.999
_PAIRS_AT_ONCE = 1_000


@dataclass(frozen=True)
class Topics:
    """`vectors` have a byte a dimension. The two weights are those of the two `measures`."""

    vectors: tuple[bytes, ...]
    familiar: float = 0.0
    apart: float = 0.0

    def logits(self, left: Floats, right: Floats) -> Floats:
        """Return what the topics add to each pair's logit, given the texts' `directions`."""
        return self.measures(left, right) @ np.array([self.familiar, self.apart])

    def measures(self, left: Floats, right: Floats, unseen: bool = False) -> Floats:
        """Return (pairs, 2): how near the texts are to any topic, and how their profiles differ.

        Both lie between 0 and 1. With `unseen`, a pair's own topics are left out.
        """
        found = np.zeros((len(left), 2))
        for start in range(0, len(left), _PAIRS_AT_ONCE):
            rows = slice(start, start + _PAIRS_AT_ONCE)
            a, b = left[rows] @ self._units, right[rows] @ self._units  # (pairs, topics)
            if unseen:
                length = np.linalg.norm(left[rows] + right[rows], axis=1, keepdims=True)
                own = (a + b > _ITSELF * length) | (a > _ITSELF) | (b > _ITSELF)
                a[own] = b[own] = -1
            (familiar_a, of_a), (familiar_b, of_b) = _profiles(a), _profiles(b)
            found[rows] = np.c_[familiar_a + familiar_b, _squares(of_a - of_b)] / 2
        return found

    def require(self, dimensions: int) -> None:
        """Refuse word vectors of another length."""
        if (own := len(self.vectors[0])) != dimensions:
            raise WedError(
                f"The model's topics have {own} dimensions, and its word vectors {dimensions}. "
                'Restore its "vectors" and "dimensions", or adapt it again.'
            )

    @cached_property
    def _units(self) -> Floats:
        """In double precision, so that no score depends on the batch that it was in."""
        rows = np.array([np.frombuffer(vector, np.int8) for vector in self.vectors], np.float64)
        return (rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1)).T

    def to_json(self) -> dict[str, Any]:
        """Return the `topics` of a model file's `boosted`."""
        vectors = [b64encode(vector).decode() for vector in self.vectors]
        return {"familiar": self.familiar, "apart": self.apart, "vectors": vectors}

    @classmethod
    def from_json(cls, value: Any) -> "Topics":
        """Check and read them."""
        given = fields(value, "topics", ("familiar", "apart", "vectors"), ())
        listed = typed(given["vectors"], list, "the topics' vectors")
        vectors = tuple(b64decode(typed(text, str, "a topic"), validate=True) for text in listed)
        if len(set(map(len, vectors))) != 1:
            raise ValueError("topics need one or more vectors, all of one length")
        return cls(vectors, number(given["familiar"], "familiar"), number(given["apart"], "apart"))


def directions(texts: Texts, lexicon: Lexicon) -> Floats:
    """Return the unit vector of each text's summed word vectors."""
    return text_directions(texts, lexicon.units, lexicon.norms)


def topic_vectors(left: Floats, right: Floats, duplicate: Bools) -> list[bytes]:
    """Return the topics of labelled pairs, in their order, as they are stored."""
    both = np.stack([left + right * duplicate[:, None], right * ~duplicate[:, None]], axis=1)
    sums = both.reshape(-1, left.shape[1])
    peaks = np.maximum(np.abs(sums).max(axis=1, keepdims=True), 1e-30)
    return [row.tobytes() for row in np.rint(sums / peaks * 127).astype(np.int8) if row.any()]


def _profiles(cosines: Floats) -> tuple[Floats, Floats]:
    """Return how familiar each text is, and its profile, whose length nears 1 close to a topic."""
    nearness = np.exp(_SHARPNESS * (cosines - _NEAR))
    mass = _squares(nearness)
    familiar = mass / (mass + np.exp(2 * _SHARPNESS * (_FAMILIAR - _NEAR)))
    return familiar, nearness / np.sqrt(mass + 1)[:, None]


def _squares(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)
