"""The features that need no relations: WED at three settings, unmatched weight, word order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wed_core import kernel
from wed_core.arrays import Bools, Floats, Ints
from wed_core.blocks import Block
from wed_core.conflicts.word_classes import NEGATOR, NUMBER, THING
from wed_core.features import sums as s
from wed_core.lexicon import Lexicon
from wed_core.measure import EXACT_MATCH_BIAS, Measure
from wed_core.scratch import Scratch

_ORDERED = Measure(12.0, -7.0)
_EXACT = Measure(0.0, EXACT_MATCH_BIAS)
_TINY = np.float32(1e-9)

# Measured on each text, then given to the trees as the lesser and the greater of the two.
_OF_A_TEXT = (
    "length", "mass", "alone_count", "alone_things", "alone_share", "alone_mass", "gap_mean",
    "gap_weighted", "gap_mass", "gap_largest", "gap_worst", "gap_of_heaviest", "gap_of_first",
    "gap_early", "far_things", "alone_numbers", "negators", "alone_runs", "bigram_share",
    "trigram_share", "thing_bigrams_broken", "backward_steps", "backward_things", "displacement",
    "stops", "rest_norm", "rest_to_shared", "rest_to_other", "sum_norm",
)  # fmt: skip
_OF_THE_PAIR = (
    "wed", "wed_distance", "wed_ordered", "wed_ordered_distance", "edit_distance", "order_loss",
    "cosine", "rest_cosine", "difference", "shared_norm", "shared_heaviest", "shared_count",
    "same_first", "same_second", "length_gap",
)  # fmt: skip
NAMES = (*_OF_THE_PAIR, *(f"{name}_{end}" for name in _OF_A_TEXT for end in ("min", "max")))


def describe(
    block: Block, lexicon: Lexicon, measure: Measure, scratch: Scratch
) -> tuple[Floats, Floats]:
    """Return the distances at the model's own setting, and the features: (NAMES, batch)."""
    weights = lexicon.weights
    same = (block.a[:, None] == block.b) & (block.a > 0)[:, None]
    alone_a, alone_b = ~same.any(axis=1) & (block.a > 0), ~same.any(axis=0) & (block.b > 0)
    norm_a, norm_b = lexicon.norms.take(block.a), lexicon.norms.take(block.b)
    sums = s.Sums(norm_a, alone_a, norm_b, alone_b)
    comparison = kernel.compare(block, lexicon, scratch, sums.add)

    distance, score = kernel.wed(comparison, weights, measure, scratch)
    ordered_distance, ordered = kernel.wed(comparison, weights, _ORDERED, scratch)
    edits, _ = kernel.wed(comparison, None, _EXACT, scratch)

    closeness = np.multiply(
        comparison.cosines, comparison.directed_a[:, None], out=comparison.cosines
    )
    closeness *= comparison.directed_b
    np.maximum(closeness, same, out=closeness)
    bigrams = same[1:, 1:] & same[:-1, :-1]
    trigrams = bigrams[1:, 1:] & same[:-2, :-2]
    a = _of_a_text(block.a, block.length_b, lexicon, weights, closeness, same, bigrams, trigrams)
    mirrored = (cells.swapaxes(0, 1) for cells in (closeness, same, bigrams, trigrams))
    b = _of_a_text(block.b, block.length_a, lexicon, weights, *mirrored)
    a |= sums.of_a_text(s.SHARED_A, s.REST_A, s.ALL_A, s.ALL_B)
    b |= sums.of_a_text(s.SHARED_B, s.REST_B, s.ALL_B, s.ALL_A)

    length, alone = block.length_a + block.length_b, a["alone_count"] + b["alone_count"]
    pair = {
        "wed": score,
        "wed_distance": distance,
        "wed_ordered": ordered,
        "wed_ordered_distance": ordered_distance,
        "edit_distance": edits / length,
        "order_loss": edits - alone,
        "cosine": sums.cosine(s.ALL_A, s.ALL_B),
        "rest_cosine": sums.cosine(s.REST_A, s.REST_B),
        "difference": sums.dot(s.DIFFERENCE, s.DIFFERENCE),
        "shared_norm": sums.norm(s.SHARED),
        "shared_heaviest": (norm_a * ~alone_a).max(axis=0),
        "shared_count": length - alone,
        "same_first": same[0, 0],
        "same_second": same[1, 1],
        "length_gap": block.length_b - block.length_a,
    }
    rows = [pair[name] for name in _OF_THE_PAIR]
    rows += [end(a[name], b[name]) for name in _OF_A_TEXT for end in (np.minimum, np.maximum)]
    return distance, np.array(rows, np.float32)


def _of_a_text(
    ids: Ints,  # (len, batch)
    other_length: Ints,
    lexicon: Lexicon,
    weights: Floats,
    closeness: Floats,  # (len, other len, batch), as are the three masks
    same: Bools,
    bigrams: Bools,
    trigrams: Bools,
) -> dict[str, NDArray[Any]]:
    """A token is `alone` if the other text lacks it; its `gap` is 1 less its best cosine there."""
    real, weight, classes = ids > 0, weights.take(ids), lexicon.classes.take(ids)
    thing, alone = classes & THING > 0, ~same.any(axis=1) & real
    length, mass = _count(real), weight.sum(axis=0)
    gap = (1 - closeness.max(axis=1).clip(0, 1)) * real
    weighted_gap = weight * gap
    position = np.arange(len(ids), dtype=np.float32)[:, None]
    in_bigram = bigrams.any(axis=1)

    place = np.arange(1, same.shape[1] + 1, dtype=np.int16)[:, None]
    once = same.sum(axis=1, dtype=np.int16) == 1
    partner = (same * place).max(axis=1) * once  # from 1; 0 unless there is exactly one
    thing_partner = partner * thing
    drift = np.abs(partner / other_length.astype(np.float32) - (position + 1) / length) * once
    return {
        "length": length,
        "mass": mass,
        "alone_count": _count(alone),
        "alone_things": _count(alone & thing),
        "alone_share": (weight * alone).sum(axis=0) / mass,
        "alone_mass": (weight * alone).sum(axis=0),
        "gap_mean": gap.sum(axis=0) / length,
        "gap_weighted": weighted_gap.sum(axis=0) / mass,
        "gap_mass": weighted_gap.sum(axis=0),
        "gap_largest": weighted_gap.max(axis=0),
        "gap_worst": (gap * thing).max(axis=0),
        "gap_of_heaviest": (gap * (weight == weight.max(axis=0))).max(axis=0),
        "gap_of_first": gap[0],
        "gap_early": (weighted_gap * position).sum(axis=0)
        / length
        / (weighted_gap.sum(axis=0) + _TINY),
        "far_things": _count(thing & (gap > 0.65)),
        "alone_numbers": _count(alone & (classes & NUMBER > 0)),
        "negators": _count(classes & NEGATOR > 0),
        "alone_runs": _count(alone[1:] & ~alone[:-1]) + alone[0],
        "bigram_share": _count(in_bigram) / length,
        "trigram_share": _count(trigrams.any(axis=1)) / length,
        "thing_bigrams_broken": _count(~in_bigram & (thing & ~alone)[1:] & (thing & ~alone)[:-1]),
        "backward_steps": _count(once & (partner < np.maximum.accumulate(partner))),
        "backward_things": _count(once & thing & (partner < np.maximum.accumulate(thing_partner))),
        "displacement": (drift * weight).sum(axis=0) / mass,
        "stops": _count(real & (classes == 0)),
    }


def _count(mask: Bools | np.bool_) -> Floats:
    return mask.sum(axis=0, dtype=np.int16).astype(np.float32)
