"""Features of word order, among the words that mean the same in both texts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wed_core.arrays import Bools, Ints
from wed_core.relations import classes as c
from wed_core.relations.matching import Side
from wed_core.scans import count, places, preceding, running, tally

_PIVOTS = {
    "link": c.AND | c.OR, "stop": c.STOP, "marker": c.MARKER, "thing": c.THING,
    "verb": c.AUXILIARY,
}  # fmt: skip
OF_A_TEXT = (
    "pairs_kept", "triples_kept", "thing_pairs_broken", "steps_back", "things_back", "drift",
    "largest_drift", "roles_changed", "roles_lost", "neighbours_swapped", "moved_in_place",
    "moved_at_link", *(f"turns_on_{name}" for name in _PIVOTS),
)  # fmt: skip


def counts(prefix: str, named: dict[str, int], classes: Ints) -> dict[str, NDArray[Any]]:
    """Count down each column the entries that have any of the bits, for each name's bits."""
    bits = np.array(list(named.values()), np.uint32)[:, None, None]
    found = count((classes & bits).astype(bool), axis=1)
    return {prefix + name: row for name, row in zip(named, found, strict=True)}


def partners(alike: Bools) -> Ints:
    """Give each token the place, from 1, of its like in the other text; 0 unless there is one."""
    last = (alike.view(np.uint8) * places(alike.shape[1])).max(axis=1)
    return (last * (tally(alike, 1) == 1)).astype(np.int16)


def pivots(of_things: Ints, alike: Bools) -> Bools:
    """Find the words with a thing before them and one after them that have changed sides."""
    place = places(alike.shape[1])
    of_things = of_things.astype(place.dtype)
    latest = running(np.maximum, of_things)
    earliest = running(np.minimum, (of_things + (of_things == 0) * place[-1])[::-1])[::-1]
    return np.asarray((alike & (latest[:, None] > place) & (earliest[:, None] < place)).any(axis=1))


def order_of(own: Side, other: Side, alike: Bools) -> dict[str, NDArray[Any]]:
    """Describe one text against the other. `alike` is (own, other, batch)."""
    length, other_length = count(own.ids > 0), count(other.ids > 0)
    partner = partners(alike)
    once = partner > 0
    fixed = once & own.has(c.THING | c.OTHERS | c.SPEAKER)
    of_things = partner * fixed
    latest, pivot = running(np.maximum, of_things), pivots(of_things, alike)

    pairs = alike[1:, 1:] & alike[:-1, :-1]
    in_pair, shared = pairs.any(axis=1), own.has(c.THING) & ~own.open
    position = np.arange(1, len(own.ids) + 1, dtype=np.float32)[:, None]
    drift = np.rint(np.abs(partner / other_length - position / length) * 256) / 256 * fixed

    there = np.maximum(partner - 1, 0).astype(np.intp) * len(length) + np.arange(len(length))
    role, other_role = _roles(own), _roles(other).take(there)
    back = fixed & (partner < latest)
    # A thing that stands between the same two words as another thing does in the other text.
    framed = (alike[:-2, :-2] & alike[2:, 2:] & ~alike[1:-1, 1:-1]).any(axis=1) & shared[1:-1]
    linked = own.has(c.AND | c.OR | c.STOP)
    return {
        "pairs_kept": count(in_pair) / length,
        "triples_kept": count((pairs[1:, 1:] & alike[:-2, :-2]).any(axis=1)) / length,
        "thing_pairs_broken": count(~in_pair & shared[1:] & shared[:-1]),
        "steps_back": count(once & (partner < running(np.maximum, partner))),
        "things_back": count(back),
        "drift": drift.sum(axis=0),
        "largest_drift": drift.max(axis=0),
        "roles_changed": count(fixed & (role != other_role) & (role > 0) & (other_role > 0)),
        "roles_lost": count(fixed & (role > 0) & (other_role == 0)),
        "neighbours_swapped": count(fixed[1:] & (of_things[:-1] == of_things[1:] + 1)),
        "moved_in_place": count(framed),
        "moved_at_link": count(back & preceding(linked)),
    } | counts("turns_on_", _PIVOTS, own.classes * pivot)


def _roles(side: Side) -> Ints:
    """Give each token the id of the marker that governs it, or 0: "to" in "to my old phone"."""
    roles = side.ids.astype(np.int32) * side.has(c.MARKER)
    carried = side.has(c.THING | c.DETERMINER)
    for _ in range(3):
        roles[1:] += roles[:-1] * (carried[1:] & (roles[1:] == 0))
    return roles
