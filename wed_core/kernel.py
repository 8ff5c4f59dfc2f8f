"""WED for a block of pairs at once: cosines, similarities, edit costs, then the recurrence."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from wed_core.arrays import Bools, Floats, Ints
from wed_core.blocks import Block
from wed_core.measure import EXACT_MATCH_BIAS, Measure
from wed_core.scratch import Scratch

_GATHER_FLOATS = 128 * 1024  # the vectors multiplied at a time stay in a core's own cache


class Directions(Protocol):
    """Arrays by token id, as a `Lexicon` has them."""

    units: Floats
    directed: Floats


@dataclass(frozen=True)
class Comparison:
    """What is known of a block before any parameter is: tuning computes it once."""

    block: Block
    cosines: Floats  # (len_a, len_b, batch)
    same: Bools  # (len_a, len_b, batch)
    directed_a: Floats  # (len_a, batch)
    directed_b: Floats  # (len_b, batch)


def gather(
    a: Ints, b: Ints, lexicon: Directions, scratch: Scratch
) -> Iterator[tuple[slice, Floats]]:
    """Yield the unit vectors of a few pairs at a time: (pairs, len_a + len_b, dimensions)."""
    ids = np.concatenate([a, b]).T.astype(np.intp, order="C")
    dimensions = lexicon.units.shape[1]
    step = max(1, _GATHER_FLOATS // (ids.shape[1] * dimensions))
    buffer = scratch("vectors", step, ids.shape[1], dimensions)
    for start in range(0, len(ids), step):
        some = ids[start : start + step]
        yield slice(start, start + step), lexicon.units.take(some, 0, buffer[: len(some)], "clip")


def compare(
    block: Block,
    lexicon: Directions,
    scratch: Scratch,
    visit: Callable[[slice, Floats], None] | None = None,
) -> Comparison:
    """Compare every token of `a` with every token of `b`. `visit` sees the vectors of one shape."""
    (len_a, batch), len_b = block.a.shape, len(block.b)
    products = scratch("products", batch, len_a, len_b)
    if block.runs:
        products.fill(0)
    # A product's rounding depends on its shape, so each pair is multiplied at its own.
    for columns, height, width in block.runs or [(slice(None), len_a, len_b)]:
        a, b = block.a[:height, columns], block.b[:width, columns]
        out = products[columns, :height, :width]
        for pairs, units in gather(a, b, lexicon, scratch):
            np.matmul(units[:, :height], units[:, height:].transpose(0, 2, 1), out=out[pairs])
            if visit:
                visit(pairs, units)
    cosines = scratch("cosines", len_a, len_b, batch)
    np.copyto(cosines, products.transpose(1, 2, 0))
    same = block.a[:, None] == block.b
    return Comparison(
        block, cosines, same, lexicon.directed.take(block.a), lexicon.directed.take(block.b)
    )


def wed(
    comparison: Comparison, weights: Floats | None, measure: Measure, scratch: Scratch
) -> tuple[Floats, Floats]:
    """Return each pair's distance and score. `weights` is indexed by token id; None is all 1."""
    block = comparison.block
    weight_a, weight_b = (
        (ids > 0).astype(np.float32) if weights is None else weights.take(ids)
        for ids in (block.a, block.b)
    )
    sim = similarities(comparison, measure, scratch)
    table = recurrence(*edit_costs(sim, weight_a, weight_b, measure, scratch), scratch)
    # Padding lies below and to the right of a pair's last cell, so it never reaches it.
    last = block.length_a + block.length_b, block.length_a, np.arange(len(block.rows))
    distance = table[last].astype(np.float64)
    total = weight_a.sum(axis=0, dtype=np.float64) + weight_b.sum(axis=0, dtype=np.float64)
    return distance, measure.score(distance, total)


def similarities(comparison: Comparison, measure: Measure, scratch: Scratch) -> Floats:
    """Return sim: (len_a, len_b, batch)."""
    sim = scratch("products", *comparison.cosines.shape)
    if measure.b == EXACT_MATCH_BIAS and measure.w == 0:
        np.copyto(sim, comparison.same)
        return sim
    np.multiply(comparison.cosines, np.float32(-measure.w), out=sim)
    sim -= np.float32(measure.b)
    with np.errstate(over="ignore", under="ignore"):
        np.exp(sim, out=sim)
        sim += 1
        np.divide(comparison.directed_a[:, None], sim, out=sim)
    sim *= comparison.directed_b
    np.maximum(sim, comparison.same, out=sim)
    return sim


def edit_costs(
    sim: Floats, weight_a: Floats, weight_b: Floats, measure: Measure, scratch: Scratch
) -> tuple[Floats, Floats, Floats]:
    """Return the three costs of entering each cell: (len_a + 1, len_b + 1, batch). Spoils `sim`."""
    len_a, len_b, batch = sim.shape
    insert, delete, substitute = (
        scratch(name, len_a + 1, len_b + 1, batch) for name in ("insert", "delete", "substitute")
    )
    unlike = np.subtract(1, sim, out=sim)
    np.add(weight_a[:, None], weight_b, out=substitute[1:, 1:])
    substitute[1:, 1:] *= unlike

    alone = np.float32(1 - measure.mu)
    if measure.lam == 0:
        insert[:, 1:] = alone * weight_b
        delete[1:] = (alone * weight_a)[:, None]
        return insert, delete, substitute
    # 1 - λ·sim - μ falls as sim rises, so the greatest similarity is the least of these.
    unlike *= np.float32(measure.lam)
    unlike += np.float32(1 - measure.mu - measure.lam)
    _least_but_one(unlike, alone, weight_b, insert[:, 1:])
    _least_but_one(unlike.swapaxes(0, 1), alone, weight_a, delete[1:].swapaxes(0, 1))
    return insert, delete, substitute


def _least_but_one(values: Floats, ceiling: np.float32, weight: Floats, out: Floats) -> None:
    """Set out[i] to weight times the least of `values` but for its row i, counted from 1."""
    rows, results = list(values), list(out)
    results[1].fill(ceiling)
    for i in range(1, len(rows)):  # the least of the rows before
        np.minimum(results[i], rows[i - 1], out=results[i + 1])
    after = results[0]  # the least of the rows after; in the end, of all
    after[...] = rows[-1]
    for i in range(len(rows) - 1, 0, -1):
        np.minimum(results[i], after, out=results[i])
        np.minimum(after, rows[i - 1], out=after)
    out *= weight


def recurrence(insert: Floats, delete: Floats, substitute: Floats, scratch: Scratch) -> Floats:
    """Fill the table an anti-diagonal at a time. c(i, j) is at [i + j, i]."""
    height, width, batch = substitute.shape
    inserts, deletes, substitutes = (x.reshape(-1, batch) for x in (insert, delete, substitute))
    c, spare = scratch("table", height + width - 1, height, batch), scratch("spare", height, batch)
    c[0, 0] = 0
    step = width - 1  # in the costs, from a cell to the next on its anti-diagonal
    for d in range(1, height + width - 1):
        if d < width:
            np.add(c[d - 1, 0], inserts[d], out=c[d, 0])
        if d < height:
            np.add(c[d - 1, d - 1], deletes[d * width], out=c[d, d])
        first, stop = max(1, d - step), min(height, d)
        if first < stop:
            cells = slice(d + first * step, d + (stop - 1) * step + 1, step)
            best, other = c[d, first:stop], spare[: stop - first]
            np.add(c[d - 2, first - 1 : stop - 1], substitutes[cells], out=best)
            np.minimum(best, np.add(c[d - 1, first:stop], inserts[cells], out=other), out=best)
            np.add(c[d - 1, first - 1 : stop - 1], deletes[cells], out=other)
            np.minimum(best, other, out=best)
    return c
