"""How much each token counts."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from wed_core.arrays import Floats

MAX_POWER = 8.0


@dataclass(frozen=True)
class Weights:
    """`none`: all 1. `norm`: by the vector's length. `idf`: by rarity among `documents` texts."""

    kind: Literal["none", "norm", "idf"] = "none"
    power: float = 1.0
    documents: int = 0
    counts: Mapping[str, int] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if self.kind not in ("none", "norm", "idf"):
            raise ValueError(f'the weights\' kind is "{self.kind}", but must be none, norm or idf')
        if not 0 <= self.power <= MAX_POWER:
            raise ValueError(f"power is {self.power}, but must lie between 0 and {MAX_POWER:g}")
        if self.kind == "idf" and not (
            self.counts and all(0 < n <= self.documents for n in self.counts.values())
        ):
            raise ValueError("idf weights need counts, each between 1 and documents")

    @classmethod
    def idf(cls, texts: Iterable[Sequence[str]]) -> "Weights":
        """Count in how many of the tokenised texts each word occurs."""
        counts: Counter[str] = Counter()
        documents = 0
        for tokens in texts:
            counts.update(set(tokens))
            documents += 1
        return cls("idf", 1.0, documents, dict(sorted(counts.items())))

    def of(self, words: Sequence[str], relative_norms: Floats) -> Floats:
        """Weigh words, given their vectors' lengths over the median (0 for no vector)."""
        if self.kind == "norm":
            base = np.where(relative_norms > 0, relative_norms, 1.0)
        elif self.kind == "idf":
            seen = np.array([self.counts.get(word, 0) for word in words], dtype=np.float64)
            scale = 1 + math.log(1 + self.documents)
            base = (scale - np.log1p(seen)) / scale
        else:
            base = np.ones(len(words))
        # The bounds keep the sum of a pair's weights finite and above 0 in float32.
        return np.clip(base.astype(np.float64) ** self.power, 1e-30, 1e30).astype(np.float32)
