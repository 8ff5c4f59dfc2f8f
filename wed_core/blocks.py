"""Pairs of about the same two lengths, padded into rectangles for the kernel."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wed_core.arrays import Ints
from wed_core.texts import Texts

# Bounds the kernel's memory. One pair at the limit of 1,000 tokens is a block by itself.
CELLS_PER_BLOCK = 500_000
_CELLS_WORTH_A_BLOCK = 60_000  # of padding cost as much as the calls of one more block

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
    a, b = _shorter_first(left, right)
    shapes = np.searchsorted(_WIDTHS, a.lengths) * len(_WIDTHS) + np.searchsorted(
        _WIDTHS, b.lengths
    )
    order = np.argsort(shapes.astype(np.int16), kind="stable")
    for bucket in np.split(order, np.flatnonzero(np.diff(shapes[order])) + 1):
        len_a, len_b = _WIDTHS[list(divmod(shapes[bucket[0]], len(_WIDTHS)))]
        fit = max(1, cells // ((len_a + 1) * (len_b + 1)))
        for rows in np.array_split(bucket, -(-len(bucket) // fit)):
            yield _block(a, b, rows, len_a, len_b)


def few_blocks(left: Texts, right: Texts, cells: int = CELLS_PER_BLOCK) -> Iterator[Block]:
    """Cut pairs into fewer blocks, for exact arithmetic, which no padding can change."""
    a, b = _shorter_first(left, right)
    order = np.argsort((b.lengths + 3) // 4 * 2**11 + a.lengths, kind="stable")
    while len(order):
        some = order[: cells // 64]
        len_a, len_b = (np.maximum.accumulate(x.lengths[some]).clip(min=3) for x in (a, b))
        padded = len_a * len_b * np.arange(1, len(some) + 1)
        waste = padded - np.cumsum(a.lengths[some] * b.lengths[some])
        count = max(int(np.count_nonzero((padded <= cells) & (waste <= _CELLS_WORTH_A_BLOCK))), 1)
        yield _block(a, b, order[:count], len_a[count - 1], len_b[count - 1])
        order = order[count:]


def _shorter_first(left: Texts, right: Texts) -> tuple[Texts, Texts]:
    swap = left.lengths > right.lengths
    a = Texts(
        left.ids, np.where(swap, right.starts, left.starts), np.minimum(left.lengths, right.lengths)
    )
    b = Texts(
        left.ids, np.where(swap, left.starts, right.starts), np.maximum(left.lengths, right.lengths)
    )
    return a, b


def _block(a: Texts, b: Texts, rows: Ints, len_a: int, len_b: int) -> Block:
    a, b = a.take(rows), b.take(rows)
    return Block(rows, _pad(a, len_a), _pad(b, len_b), a.lengths, b.lengths)


def _pad(texts: Texts, width: int) -> Ints:
    position = np.arange(width)[:, None]
    padded: Ints = texts.ids.take(texts.starts + position, mode="clip") * (position < texts.lengths)
    return padded
