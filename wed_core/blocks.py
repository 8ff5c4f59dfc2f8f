"""Pairs of about the same two lengths, padded into rectangles for the kernel."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, starmap

import numpy as np

from wed_core.arrays import Ints
from wed_core.texts import Texts

# Bounds the kernel's memory. One pair at the limit of 1,000 tokens is a block by itself.
CELLS_PER_BLOCK = 500_000
_CELLS_WORTH_A_BLOCK = 60_000  # of padding cost as much as the calls of one more block

# A text is padded to the next of these. Its padding depends on its own length alone, so its
# arithmetic is the same in any batch. Multiples of 4 suit the matrix product.
_WIDTHS = np.unique(np.r_[4:28:4, 8 * np.ceil(4 * 1.25 ** np.arange(48))]).astype(np.int64)

_Bucket = tuple[Ints, int, int]  # the rows of one shape, and its two lengths


@dataclass(frozen=True)
class Block:
    """Some pairs, the shorter text of each as `a`, with the batch on the last axis."""

    rows: Ints  # (batch,) where each pair stands in the input
    a: Ints  # (len_a, batch) token ids
    b: Ints  # (len_b, batch)
    length_a: Ints  # (batch,) before padding
    length_b: Ints
    # Of a block of several shapes: the columns of each, and its own two lengths.
    runs: tuple[tuple[slice, int, int], ...] = ()


def blocks(
    left: Texts, right: Texts, cells: int = CELLS_PER_BLOCK, *, mixed: bool = False
) -> Iterator[Block]:
    """Cut pairs of texts, which share one array of ids, into blocks.

    A block costs hundreds of calls however small it is. With `mixed`, rare shapes share one.
    """
    if not len(left):
        return
    a, b = _shorter_first(left, right)
    shapes = _WIDTHS.searchsorted(b.lengths) * len(_WIDTHS) + _WIDTHS.searchsorted(a.lengths)
    order = np.argsort(shapes.astype(np.int16), kind="stable")
    starts = np.r_[0, np.flatnonzero(np.diff(shapes[order])) + 1]
    len_b, len_a = _WIDTHS[np.stack(np.divmod(shapes[order[starts]], len(_WIDTHS)))].tolist()
    buckets: list[tuple[Ints, int, int]]
    buckets = list(zip(np.split(order, starts[1:]), len_a, len_b, strict=True))
    for group in _sharing(buckets, cells) if mixed else ([bucket] for bucket in buckets):
        parts, lens_a, lens_b = zip(*group, strict=True)
        rows, shape = np.concatenate(parts), (max(lens_a), max(lens_b))
        if len(group) > 1:
            columns = starmap(slice, pairwise(accumulate(map(len, parts), initial=0)))
            runs = tuple(zip(columns, lens_a, lens_b, strict=True))
            yield replace(_block(a, b, rows, *shape), runs=runs)
        else:
            fit = max(1, cells // ((shape[0] + 1) * (shape[1] + 1)))
            for some in np.array_split(rows, -(-len(rows) // fit)):
                yield _block(a, b, some, *shape)


def _sharing(buckets: list[_Bucket], cells: int) -> Iterator[list[_Bucket]]:
    """Join neighbouring buckets, whose `len_b` rises, while the padding costs less than a block."""
    group: list[_Bucket] = []
    count = own_cells = height = 0
    for rows, len_a, len_b in buckets:
        padded = (count + len(rows)) * max(height, len_a) * len_b
        waste = padded - own_cells - len(rows) * len_a * len_b
        if group and (padded > cells // 2 or waste > _CELLS_WORTH_A_BLOCK):
            yield group
            group, count, own_cells, height = [], 0, 0, 0
        group.append((rows, len_a, len_b))
        count, height = count + len(rows), max(height, len_a)
        own_cells += len(rows) * len_a * len_b
    yield group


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
