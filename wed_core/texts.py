"""Many tokenised texts as one array of ids."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wed_core.arrays import Bools, Ints


@dataclass(frozen=True)
class Texts:
    """Text n is `ids[starts[n] : starts[n] + lengths[n]]`."""

    ids: Ints
    starts: Ints
    lengths: Ints

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]]) -> "Texts":
        """Pack lists of ids."""
        lengths = np.array([len(ids) for ids in lists], dtype=np.int64)
        flat = np.array([i for ids in lists for i in ids], dtype=np.int32)
        return cls(flat, np.cumsum(lengths) - lengths, lengths)

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, rows: Ints | Bools | slice) -> "Texts":
        """Choose texts without copying their ids."""
        return Texts(self.ids, self.starts[rows], self.lengths[rows])

    def flat(self) -> tuple[Ints, Ints]:
        """Return every token's text number and id, in order."""
        owner = np.repeat(np.arange(len(self)), self.lengths)
        shift = self.starts - (np.cumsum(self.lengths) - self.lengths)
        return owner, self.ids[np.arange(len(owner)) + shift[owner]]

    def words(self, row: int, names: Sequence[str]) -> list[str]:
        """Spell one text out."""
        start = self.starts[row]
        return [names[i] for i in self.ids[start : start + self.lengths[row]].tolist()]
