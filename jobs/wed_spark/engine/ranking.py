"""From a query's candidates to its matches: a shortlist, the verdicts, and the groups' order."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from wed_core.arrays import Bools, Floats, Ints
from wed_core.trees import sigmoid
from wed_spark.engine.candidates import Candidates, Depth
from wed_spark.engine.evidence import Features
from wed_spark.engine.judge import EQUAL, STOPS, Judge, Verdicts, judge_of, weighed
from wed_spark.engine.reasons import reasons
from wed_spark.engine.sorting import best_first, places_in, starts_of
from wed_spark.errors import WedError
from wed_spark.model.spec import ModelSpec

NEAR_MISS = 0.7  # of the threshold
_RARE_CODE = 0.55  # two titles that share such an error code are always worth showing
MAX_TOP = 1_000
SUGGESTIONS = 3  # for a post that is not merged
RANKED = pa.schema(
    [
        ("a", pa.int64()),
        ("b", pa.int64()),
        ("anchor", pa.int64()),
        ("rank", pa.int32()),  # of b's group, from 1
        ("relevance", pa.float64()),
        ("score", pa.float64()),
        ("stop", pa.string()),
        ("equal", pa.bool_()),
        ("duplicate", pa.bool_()),
        ("suggested", pa.bool_()),
        ("days", pa.float64()),
        ("reasons", pa.list_(pa.string())),
    ]
)


@dataclass(frozen=True)
class Aim:
    """What a search is for. It judges a few `members` of a few `groups`, and explains the `top`."""

    threshold: float
    top: int
    depth: Depth
    groups: int
    members: int
    merging: bool
    window: float = np.inf  # in days

    @classmethod
    def to_merge(cls, spec: ModelSpec, threshold: float, bodies: bool) -> "Aim":
        """Dedup's. Without trees the score is the titles' alone, which nearness foretells less."""
        groups = SUGGESTIONS if spec.judge else 12
        depth = Depth(24, 0.45, 0.05) if bodies else Depth(max(8, groups), 0.6, 0.25)
        return cls(threshold, SUGGESTIONS, depth, groups, 1, True)

    @classmethod
    def to_rank(cls, threshold: float, top: object, name: str) -> "Aim":
        """That of a search for the `top` groups. `name` is what the user calls that number."""
        if isinstance(top, bool) or not isinstance(top, int | np.integer) or not 0 < top <= MAX_TOP:
            raise WedError(
                f"{name} is {top!r}. Ask for a whole number of matches, 1 to {MAX_TOP:,}."
            )
        return cls(
            threshold, int(top), Depth(max(48, 2 * int(top))), max(14, int(top) + 4), 3, False
        )


def best_few(pairs: Candidates, aim: Aim) -> Candidates:
    """Keep the nearest members of each query's nearest groups, by query."""
    pairs = pairs[pairs["nearness"] >= 0] if aim.merging else pairs
    order, group_place, member_place = _standing(pairs, pairs["nearness"])
    return pairs[order[(group_place < aim.groups) & (member_place < aim.members)]]


def shortlist(pairs: Candidates, aim: Aim) -> Candidates:
    """Return the pairs to judge: the `best_few`, and the posts that those have joined."""
    pairs = best_few(pairs, aim)
    anchors = pairs[pairs["b"] != pairs["anchor"]]
    anchors["b"] = anchors["anchor"]
    anchors["nearness"] = np.where(anchors["nearness"] == EQUAL, EQUAL, -np.inf)
    pairs = np.concatenate([pairs, anchors])
    pairs = pairs[np.lexsort((-pairs["nearness"], pairs["b"], pairs["a"]))]
    return pairs[starts_of(pairs["a"]) | starts_of(pairs["b"])]


def ranked(judge: Judge, pairs: Candidates, left: pa.Table, right: pa.Table, aim: Aim) -> pa.Table:
    """Judge whole queries' shortlists, given each pair's two rows, and return `RANKED`.

    For merging it has every pair that comes close. Otherwise it has the best member of each of
    the top groups.
    """
    close = aim.threshold * NEAR_MISS
    verdicts = judge.verdicts(left, right, close, aim.window, not aim.merging)
    duplicate, inherited = _merges(pairs, verdicts, aim.threshold)
    score = np.where(inherited, np.maximum(verdicts.score, aim.threshold), verdicts.score)
    features = standing_features(judge, pairs, verdicts)
    relevance = sigmoid(weighed(judge_of(judge.scorer.spec).relevance, features))
    by_code = (features["shared_faults"] >= _RARE_CODE) & ~verdicts.pairs.with_rests
    relevance = np.where(by_code, np.maximum(relevance, 0.5), relevance)
    relevance = np.where(duplicate | verdicts.equal, np.maximum(relevance, score), relevance)
    order, group_place, member_place = _standing(pairs, relevance := relevance.round(6))
    suggested, shown = duplicate | (relevance >= 0.5), (group_place < aim.top) & (member_place == 0)
    shown = (suggested | (score >= close))[order] if aim.merging else shown
    rows, stop = order[shown], verdicts.stop * ~inherited
    explained = (suggested & ~duplicate)[rows] & (aim.top > 0) | (not aim.merging)
    columns = [
        pairs["a"][rows], pairs["b"][rows], pairs["anchor"][rows], group_place[shown] + 1,
        relevance[rows], score[rows], pa.array(STOPS).take(stop[rows]),
        (verdicts.equal | inherited)[rows], duplicate[rows], suggested[rows],
        verdicts.pairs.days[rows],
        reasons(judge.scorer.spec, verdicts, left, right, rows, explained),
    ]  # fmt: skip
    return pa.table(columns, RANKED.names).cast(RANKED)


def standing_features(judge: Judge, pairs: Candidates, verdicts: Verdicts) -> Features:
    """Add what a group's other members say for it, and how few of the candidates have any."""
    nearness = judge.nearness(verdicts.pairs)
    support, own = np.exp(np.clip(nearness, -30, 30) / 2), _lists(pairs["a"], pairs["group"])
    seconded = np.log(np.bincount(own, support)[own] / support) if len(own) else support
    query = np.unique(pairs["a"], return_inverse=True)[1]
    linked, keys = judge_of(judge.scorer.spec).linked, verdicts.pairs.right.keys
    counts = [linked.get(key, 0) for key in keys.tolist()] if linked else np.zeros(len(keys))
    return verdicts.features | {
        "known_duplicates": np.log1p(counts),
        "ungrouped": (np.bincount(query, seconded == 0) / np.bincount(query))[query],
        "nearness": nearness,
        "seconded": np.minimum(seconded, np.log(3)),
        "with_a_body": verdicts.pairs.left.with_rest,
    }


def _merges(pairs: Candidates, verdicts: Verdicts, threshold: float) -> tuple[Bools, Bools]:
    """Groups do not chain: a member's duplicate must be its anchor's too, as its copy always is.

    Return the duplicates, and those among them that are so by a copy.
    """
    inherited = (pairs["nearness"] == EQUAL) & (verdicts.stop != STOPS.index("window"))
    own, lists = verdicts.duplicate(threshold) | inherited, _lists(pairs["a"], pairs["anchor"])
    return own & np.isin(lists, lists[own & (pairs["b"] == pairs["anchor"])]), inherited


def _lists(queries: Ints, groups: Ints) -> Ints:
    """Number the distinct pairs of a query and a group."""
    a, b = (np.unique(values, return_inverse=True)[1] for values in (queries, groups))
    return np.unique(a.astype(np.int64) << 32 | b, return_inverse=True)[1]


def _standing(pairs: Candidates, values: Floats) -> tuple[Ints, Ints, Ints]:
    """Return the order by query and best first; in it, each one's group's place, and its own."""
    queries = np.unique(pairs["a"], return_inverse=True)[1]
    order = best_first(queries, values.astype(np.float32), pairs["b"])
    own = _lists(queries[order], pairs["group"][order])
    by_group = np.argsort(own, kind="stable")
    within = places_in(own[by_group])
    member_place, best, group_place = np.zeros((3, len(own)), np.int64)
    member_place[by_group], best[by_group] = within, by_group[np.arange(len(own)) - within]
    group_place[member_place == 0] = places_in(queries[order][member_place == 0])
    return order, group_place[best], member_place
