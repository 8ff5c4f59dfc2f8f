"""Pairs of about the same two lengths, padded into rectangles for the kernel."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wed_core.arrays import Ints
from wed_core.texts import Texts

# Bounds the kernel's memory. One pair at the limit of 1,000 tokens is a block by itself.
CELLS_PER_BLOCK = 500_000

# A text is padded to the next of these. Its padding depends on its own length alone, so its
# arithmetic is the same in any batch. Multiples of 4 suit the matrix product.
_WIDTHS = np.unique(np.r_[4:28:4, 8 * np.ceil(4 * 1.25 ** np.arange(48))]).astype(np.int64)


@dataclass(frozen=True)
class Block:
    """Some pairs, the shorter text of each as `a`, with the batch on the last axis."""

    rows: Ints  # (batch,) where each pair stands in the input
    a: Ints  # (len_a, batch) token ids
    b: Ints  # (len_b, batch)
    length_a: Ints  # (batch,) before padding
    length_b: Ints


def blocks(left: Texts, right: Texts, cells: int = CELLS_PER_BLOCK) -> Iterator[Block]:
    """Cut pairs of texts, which share one array of ids, into blocks."""
    if not len(left):
        return
    swap = left.lengths > right.lengths
    a = Texts(
        left.ids, np.where(swap, right.starts, left.starts), np.minimum(left.lengths, right.lengths)
    )
    b = Texts(
        left.ids, np.where(swap, left.starts, right.starts), np.maximum(left.lengths, right.lengths)
    )
    shapes = np.searchsorted(_WIDTHS, a.lengths) * len(_WIDTHS) + np.searchsorted(
        _WIDTHS, b.lengths
    )
    order = np.argsort(shapes.astype(np.int16), kind="stable")
    for bucket in np.split(order, np.flatnonzero(np.diff(shapes[order])) + 1):
        len_a, len_b = _WIDTHS[list(divmod(shapes[bucket[0]], len(_WIDTHS)))]
        fit = max(1, cells // ((len_a + 1) * (len_b + 1)))
        for rows in np.array_split(bucket, -(-len(bucket) // fit)):
            yield Block(
                rows,
                _pad(a.take(rows), len_a),
                _pad(b.take(rows), len_b),
                a.lengths[rows],
                b.lengths[rows],
            )


def _pad(texts: Texts, width: int) -> Ints:
    position = np.arange(width)[:, None]
    padded: Ints = texts.ids.take(texts.starts + position, mode="clip") * (position < texts.lengths)
    return padded
