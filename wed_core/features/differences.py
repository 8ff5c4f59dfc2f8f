"""The features that need relations: what one text says that nothing in the other explains."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wed_core import kernel
from wed_core.arrays import Bools, Floats
from wed_core.blocks import Block
from wed_core.features import order
from wed_core.features import sums as s
from wed_core.features.order import counts, order_of
from wed_core.measure import Measure
from wed_core.relations import classes as c
from wed_core.relations import kinds as k
from wed_core.relations.asking import YES_OR_NO, Asking
from wed_core.relations.facts import Facts
from wed_core.relations.matching import Matching, Side
from wed_core.scans import count, following, preceding, running
from wed_core.scratch import Scratch

Features = dict[str, NDArray[Any]]
_IN_ORDER = Measure(12.0, -7.0)
_TINY = np.float32(1e-3)

_THINGS = {
    "nouns": c.NOUN, "verbs": c.VERB, "adjectives": c.ADJECTIVE, "adverbs": c.ADVERB,
    "names": c.NAME | c.CODE, "unknowns": c.UNKNOWN, "numbers": c.NUMBER, "objects": c.CONCRETE,
}  # fmt: skip
_FUNCTIONS = {
    "markers": c.MARKER, "particles": c.PARTICLE, "quantifiers": c.QUANTIFIER, "others": c.OTHERS,
}  # fmt: skip
# How many of the two texts have such a word.
_PRESENT = {
    "past": c.PAST, "future": c.FUTURE, "may": c.MAY, "must": c.MUST, "and": c.AND, "or": c.OR,
    "degree": c.DEGREE, "speaker": c.SPEAKER, "condition": c.CONDITION, "by": c.BY,
    "negator": c.NEGATOR, "chatter": c.CHATTER,
}  # fmt: skip
_ASKED = {
    "who": c.WHO, "when": c.WHEN, "where": c.WHERE, "why": c.WHY, "how": c.HOW, "what": c.WHAT,
    "amount": c.AMOUNT | c.MEASURE, "duration": c.DURATION | c.FREQUENCY, "whether": YES_OR_NO,
}  # fmt: skip
_RELATED = {
    "forms": k.FORM, "slips": k.SLIP | k.JOINED, "derived": k.DERIVED, "synonyms": k.SYNONYM,
    "listed": k.LISTED,
}  # fmt: skip
_BETWEEN_OPEN = {
    "loose": k.LOOSE, "broader": k.BROADER, "rivals": k.RIVAL, "siblings": k.SIBLING,
    "two_names": k.NAMES, "near": k.NEAR, "kin": k.KIN, "contraries": k.CONTRARY,
}  # fmt: skip
# Measured on each text, then given to the trees as the lesser and the greater of the two.
_OF_A_TEXT = (
    "words", "weight", "things", "clauses", "open_words", "open_things", "open_weight",
    "open_share", "inner_things", "inner_weight", "inner_heaviest", "aside_weight", "open_runs",
    "modifiers", "heads", "complements", "last_open", "first_open", "distant", "distant_weight",
    "distant_share", "distant_heaviest", "distant_inner", "distant_worst", "unrelated_weight",
    "heaviest_open", "open_nearest", "rest_length", "rest_near_shared", "rest_near_other",
    "sum_length",
    *(f"open_{name}" for name in _THINGS | _FUNCTIONS), *order.OF_A_TEXT,
)  # fmt: skip
_OF_THE_PAIR = (
    "wed", "wed_in_order", "cost_in_order", "cost_of_order", "sum_cosine", "open_cosine",
    "sum_difference", "alike_length", "alike_heaviest", "alike_things", "same_opening",
    "negator_gap", "polarity", "reversals", "asks_alike", "asks_apart", "replaced",
    "replaced_cosine", "replaced_topic", "replaced_part", "replaced_commonness",
    "replaced_function", "synonym_cosine", "synonyms_in_place", *_RELATED, *_BETWEEN_OPEN,
    *(f"with_{name}" for name in _PRESENT), *(f"asking_{name}" for name in _ASKED),
)  # fmt: skip
NAMES = (*_OF_THE_PAIR, *(f"{name}_{end}" for name in _OF_A_TEXT for end in ("least", "most")))


def describe(
    block: Block,
    matching: Matching,
    asks: tuple[Asking, Asking],
    wed: Floats,
    facts: Facts,
    scratch: Scratch,
) -> Floats:
    """Return (NAMES, batch). `wed` is each pair's score at the model's own setting."""
    a, b, alike = matching.a, matching.b, matching.alike
    weight_a, weight_b = facts.weights.take(a.ids), facts.weights.take(b.ids)
    norm_a, norm_b = (
        facts.norms.take(a.ids) * (weight_a > 0),
        facts.norms.take(b.ids) * (weight_b > 0),
    )
    sums = s.Sums(norm_a, a.open, norm_b, b.open)
    comparison = replace(kernel.compare(block, facts, scratch, sums.add), same=alike)
    with np.errstate(invalid="ignore"):  # two texts of nothing but greetings weigh nothing
        cost, in_order = kernel.wed(comparison, facts.weights, _IN_ORDER, scratch)
    cosines = np.multiply(
        comparison.cosines, comparison.directed_a[:, None], out=comparison.cosines
    )
    cosines *= comparison.directed_b

    pair = _of_related_words(matching, cosines, facts)
    related_a, related_b = matching.marked(matching.bits & (k.LOOSE | k.BROADER | k.KIN) > 0)
    of_a = _of_a_text(a, weight_a, related_a, cosines.max(axis=1)) | order_of(a, b, alike)
    of_b = _of_a_text(b, weight_b, related_b, cosines.max(axis=0))
    of_b |= order_of(b, a, alike.swapaxes(0, 1))
    for of, *vectors in (
        (of_a, s.SHARED_A, s.REST_A, s.ALL_A, s.ALL_B),
        (of_b, s.SHARED_B, s.REST_B, s.ALL_B, s.ALL_A),
    ):
        names = ("rest_length", "rest_near_shared", "rest_near_other", "sum_length")
        of |= zip(names, sums.of_a_text(*vectors).values(), strict=True)
    negator_gap = np.abs(a.negators - b.negators)
    pair |= _of_classes(a, b, *asks) | {
        "wed": wed,
        "wed_in_order": np.nan_to_num(in_order),
        "cost_in_order": cost,
        "cost_of_order": cost - of_a["open_weight"] - of_b["open_weight"],
        "sum_cosine": sums.cosine(s.ALL_A, s.ALL_B),
        "open_cosine": sums.cosine(s.REST_A, s.REST_B),
        "sum_difference": sums.norm(s.DIFFERENCE),
        "alike_length": sums.norm(s.SHARED),
        "alike_heaviest": np.minimum(
            (weight_a * ~a.open).max(axis=0), (weight_b * ~b.open).max(axis=0)
        ),
        "alike_things": count(a.has(c.THING) & ~a.open) + count(b.has(c.THING) & ~b.open),
        "same_opening": alike[0, 0] * (1 + alike[1, 1]),
        "negator_gap": negator_gap,
        "polarity": (negator_gap + matching.reversals) % 2,
        "reversals": matching.reversals,
    }
    own_a, own_b = (np.array([of[name] for name in _OF_A_TEXT], np.float32) for of in (of_a, of_b))
    features, first = np.empty((len(NAMES), len(wed)), np.float32), len(_OF_THE_PAIR)
    features[:first] = [pair[name] for name in _OF_THE_PAIR]
    np.minimum(own_a, own_b, out=features[first::2])
    np.maximum(own_a, own_b, out=features[first + 1 :: 2])
    return features


def _of_a_text(side: Side, weight: Floats, related: Bools, nearest: Floats) -> Features:
    """An open word's `gap` is 1 less its best cosine in the other text."""
    thing, stop = side.has(c.THING), side.has(c.STOP)
    open_thing, shared = side.open & thing, thing & ~side.open
    inner, is_open = side.inner, side.open.astype(np.float32)
    gap = np.rint((1 - nearest.clip(0, 1)) * 256) / 256 * is_open
    total, open_weight, distant = weight.sum(axis=0) + _TINY, weight * is_open, weight * gap
    inner_weight, things = weight * inner, running(np.add, thing.astype(np.int16))
    after_marker = preceding(side.has(c.MARKER | c.CONDITION) & side.open)
    after_marker |= preceding(after_marker & side.has(c.DETERMINER))
    open_total, distant_total = open_weight.sum(axis=0), distant.sum(axis=0)
    return {
        "words": count(weight > 0),
        "weight": total,
        "things": things[-1],
        "clauses": count(stop & following(side.has(c.WORD))),
        "open_words": count(side.open),
        "open_things": count(open_thing),
        "open_weight": open_total,
        "open_share": open_total / total,
        "inner_things": count(inner),
        "inner_weight": inner_weight.sum(axis=0),
        "inner_heaviest": inner_weight.max(axis=0),
        "aside_weight": (weight * (open_thing & ~inner)).sum(axis=0),
        "open_runs": count(open_thing & ~preceding(side.open)),
        "modifiers": (inner_weight * following(shared)).sum(axis=0),
        "heads": (inner_weight * preceding(shared)).sum(axis=0),
        "complements": (inner_weight * after_marker).sum(axis=0),
        "last_open": (distant * (thing & (things == things[-1]))).sum(axis=0),
        "first_open": (distant * (thing & (things == 1))).sum(axis=0),
        "distant": count(open_thing & (gap > 0.7)),
        "distant_weight": distant_total,
        "distant_share": distant_total / total,
        "distant_heaviest": distant.max(axis=0),
        "distant_inner": (distant * inner).sum(axis=0),
        "distant_worst": (gap * inner).max(axis=0),
        "unrelated_weight": (inner_weight * ~related).sum(axis=0),
        "heaviest_open": (gap * (weight == weight.max(axis=0))).max(axis=0),
        "open_nearest": ((1 - gap) * open_thing).max(axis=0),
        **counts("open_", _THINGS, side.classes * inner),
        **counts("open_", _FUNCTIONS, side.classes * side.open),
    }


def _of_related_words(matching: Matching, cosines: Floats, facts: Facts) -> Features:
    """Count the relations, and describe the words that stand in each other's place."""
    column, bits, both_open = matching.cells[2], matching.bits, matching.both_open
    things, in_place, in_phrase = matching.both_things, matching.in_place, matching.in_phrase
    cosine = matching.of_cells(cosines)
    id_a, id_b = matching.of_words(matching.a.ids, matching.b.ids)
    batch = cosines.shape[2]

    def total(mask: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(column[mask], minlength=batch)

    def greatest(mask: NDArray[Any], values: NDArray[Any]) -> Floats:
        best = np.full(batch, -1, np.float32)
        np.maximum.at(best, column[mask], values.astype(np.float32))
        return best

    replaced = both_open & ~in_phrase & in_place
    swapped = replaced & things
    x, y = facts.base.take(id_a[swapped]), facts.base.take(id_b[swapped])
    words, known = facts.dictionary, (x > 0) & (y > 0)
    synonyms = (bits & (k.SYNONYM | k.LISTED) > 0) & ~in_phrase
    return {
        "replaced": total(swapped),
        "replaced_function": total(replaced & ~things),
        "replaced_cosine": greatest(swapped, cosine[swapped]),
        "replaced_topic": greatest(swapped, known & (words.topic[x] == words.topic[y])),
        "replaced_part": greatest(swapped, words.part[x] & words.part[y]),
        "replaced_commonness": greatest(
            swapped, np.minimum(words.commonness[x], words.commonness[y])
        ),
        "synonym_cosine": greatest(synonyms, 1 - cosine[synonyms]),
        "synonyms_in_place": total(synonyms & in_place),
        **{name: total(bits & bit > 0) for name, bit in _RELATED.items()},
        **{name: total((bits & bit > 0) & both_open) for name, bit in _BETWEEN_OPEN.items()},
    }


def _of_classes(a: Side, b: Side, asks_a: Asking, asks_b: Asking) -> Features:
    in_a, in_b = np.bitwise_or.reduce(a.classes), np.bitwise_or.reduce(b.classes)

    def unanswered(own: Asking, other: Asking) -> NDArray[Any]:
        return (own.asked & ~other.mentioned & (c.WHAT - 1) > 0).astype(np.int8)

    return {
        "asks_alike": asks_a.asked == asks_b.asked,
        "asks_apart": unanswered(asks_a, asks_b) + unanswered(asks_b, asks_a),
        **counts("with_", _PRESENT, np.array([in_a, in_b])),
        **counts("asking_", _ASKED, np.array([asks_a.asked, asks_b.asked])),
    }
