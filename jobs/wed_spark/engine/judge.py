"""Evidence to verdicts. A pair is judged from its two rows alone.

A model without a `judge` gets the simplest one: its own score for the two titles, and a veto if the
bodies are unrelated.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wed_core.arrays import Bools, Floats, Ints
from wed_core.byte_vectors import cosines
from wed_core.conflicts.screen import KINDS
from wed_core.features import on_grid
from wed_core.trees import sigmoid
from wed_spark.engine import evidence
from wed_spark.engine.evidence import Features, Pairs, Posts
from wed_spark.engine.terms import SUMS
from wed_spark.engine.vectors import blended, some_matrix
from wed_spark.errors import WedError
from wed_spark.model.boosted import Boosted
from wed_spark.model.encoder import as_arrow
from wed_spark.model.judge import JudgeSpec
from wed_spark.model.scorer import Scorer
from wed_spark.model.spec import ModelSpec

COLUMNS = [*evidence.COLUMNS, "gist", "subject", "lead", "text"]
# What keeps a pair apart, whatever its score.
STOPS = (None, *KINDS, "body", "error", "tag", "recurring", "window")
DECISION = "decision"  # the stored `stop` of a match that a moderator's no forbade
DOUBTED = "doubted"  # that of an earlier model's merge which the newest would not make
EQUAL = 100.0  # the nearness of equal posts
_PLAIN = JudgeSpec(
    {
        "bias": -3.0,
        "subject_meaning": 9.0,
        "all_words": 5.0,
        "body_meaning": 2.0,
        "embedded_meaning": 16.0,
    },
    None,
    {"bias": -4.0, "nearness": 0.6, "score": 0.25},
    {},
)
_VETOES = {"error": "lone_faults_least", "tag": "lone_tags_most", "recurring": "recurring_title"}
_UNREAD = 0.1  # what stands in for the pair model's score where it is spared
_UNRELATED_BODIES = 0.33  # the cosine that they are under, as seven in ten on a forum are
_MOSTLY = 0.8
_SUREST = 0.999  # only equal posts score 1


def judge_of(spec: ModelSpec) -> JudgeSpec:
    """Return a model's judge."""
    return spec.judge or _PLAIN


def dedup_threshold(spec: ModelSpec) -> float:
    """Return the score from which two posts of a corpus are duplicates."""
    return spec.threshold if spec.dedup_threshold is None else spec.dedup_threshold


@dataclass(frozen=True)
class Verdicts:
    """An entry a pair."""

    pairs: Pairs
    score: Floats
    stop: Ints  # in `STOPS`
    equal: Bools
    features: Features
    conflicts: Mapping[int, str]  # the pair model's words for them, by row

    def duplicate(self, threshold: float) -> Bools:
        """Tell which pairs are the same."""
        return (self.score >= threshold) & (self.stop == 0)


@dataclass(frozen=True)
class Judge:
    """A model at work on posts. For one thread at a time, as its scorer is."""

    scorer: Scorer

    def nearness(self, pairs: Pairs) -> Floats:
        """Return what orders candidates, from cheap evidence alone."""
        equal = pairs.left.keys[pairs.a] == pairs.right.keys[pairs.b]
        found = weighed(judge_of(self.scorer.spec).nearness, pairs.likeness)
        # A crowd's words weigh next to nothing, so one rare word more would hide it.
        in_crowd = pairs.sum("crowd")[1] * pairs.likeness["match_covered"] > _MOSTLY
        return np.where(equal, EQUAL, np.where(in_crowd, np.maximum(found, 0), found))

    def verdicts(
        self,
        left: pa.Table,
        right: pa.Table,
        hopeless: float = 0,
        window: float = np.inf,
        thorough: bool = False,
    ) -> Verdicts:
        """Judge each row against the same row of the other table. Both have the `COLUMNS`.

        The pair model is the slow part. It is spared the pairs that score under `hopeless` with
        the best of wordings. To be `thorough`, it reads their subjects all the same.
        """
        pairs = Pairs.of(left, right)
        equal = np.any([left[n].to_numpy() == right[n].to_numpy() for n in ("key", "gist")], axis=0)
        if trees := self.scorer.spec.judge and self.scorer.spec.judge.trees:
            score, stop, features, conflicts = self._by_trees(
                trees, pairs, left, right, hopeless, thorough
            )
        else:
            titles = _title(left), _title(right), _near(left, right, "embedding")
            score, stop, conflicts = self._wording(*titles, ~equal, 0 if thorough else hopeless)
            stop[(stop == 0) & _unrelated(pairs)] = STOPS.index("body")
            features = pairs.likeness | {"wording": logits(score)}
        score = np.where(equal, 1, score.round(6))  # a sum's last bits may depend on its batch
        features["score"] = logits(score)
        stop = np.where(np.abs(pairs.days) > window, STOPS.index("window"), stop * ~equal)
        return Verdicts(pairs, score, stop, equal, features, conflicts)

    def _by_trees(
        self,
        trees: Boosted,
        pairs: Pairs,
        left: pa.Table,
        right: pa.Table,
        hopeless: float,
        thorough: bool,
    ) -> tuple[Floats, Ints, Features, dict[int, str]]:
        features, both = pairs.likeness | pairs.differences, pairs.with_rests

        def scores(wording: Floats, of_bodies: Floats) -> Floats:
            """Where there are no bodies, the subjects' wording stands in."""
            of_bodies = np.where(both, of_bodies, wording)
            features.update(wording=logits(wording), body_wording=logits(of_bodies))
            features["weaker_wording"] = logits(np.minimum(wording, of_bodies))
            read = [_feature(features, name) for name in trees.features]
            found = features["trees"] = trees.forest.logits(on_grid(np.array(read, np.float32)))
            alone = weighed(judge_of(self.scorer.spec).lone_pair, features)
            return sigmoid(found + features["lone_pair"] * (alone - found))

        best = np.ones(len(both))
        level = 0 if thorough else hopeless
        hopeful = scores(best, best) >= level if level else best > 0
        subjects = left["subject"], right["subject"], _near(left, right, "embedding")
        wording, stop, conflicts = self._wording(*subjects, hopeful, level)
        if (hopeful := hopeful & both).any():
            hopeful &= scores(wording, best) >= hopeless
        leads = left["lead"], right["lead"], _near(left, right, "body_embedding")
        score = np.minimum(scores(wording, self._wording(*leads, hopeful, None)[0]), _SUREST)
        # The same words in another order are suggested, and only a conflict says how they differ.
        shown = (score >= hopeless) | (features["lone_words_most"] == 0)
        _, more, words = self._wording(*subjects, (wording < level) & shown, 0)
        stop, conflicts = stop + more, conflicts | words
        for name, feature in _VETOES.items():
            stop[(stop == 0) & (features[feature] > 0)] = STOPS.index(name)
        return score, stop, features, conflicts

    def _wording(
        self, left: pa.Array, right: pa.Array, near: Floats, wanted: Bools, level: float | None
    ) -> tuple[Floats, Ints, dict[int, str]]:
        """The pair model's score, and its conflicts from a `level` up. `near` spares an encoder."""
        rows, kinds = (
            np.flatnonzero(wanted),
            self.scorer.spec.conflicts if level is not None else (),
        )
        score, stop = np.full(len(wanted), _UNREAD), np.zeros(len(wanted), np.int8)
        if not len(rows):
            return score, stop, {}
        texts = as_arrow(left.take(rows)), as_arrow(right.take(rows))
        found = self.scorer.judge(*texts, level or 0, kinds, False, cosines=near[rows])
        score[rows], stop[rows] = np.nan_to_num(found.score), found.conflict
        return score, stop, {int(rows[row]): words for row, words in found.reasons.items()}


def weighed(weights: Mapping[str, float], features: Features) -> Floats:
    """Return a bias plus the weighted features."""
    terms = (w * _feature(features, name) for name, w in weights.items() if name != "bias")
    return np.round(sum(terms, np.float64(weights.get("bias", 0))), 4)


def logits(scores: Floats) -> Floats:
    """Undo a sigmoid."""
    bounded = np.clip(scores, 1 - _SUREST, _SUREST)
    return np.log(bounded / (1 - bounded))


def _feature(features: Features, name: str) -> Floats:
    if name not in features:
        raise WedError(
            f'The model\'s judge reads "{name}", which this release lacks. Upgrade wed-spark.'
        )
    return features[name]


def _near(left: pa.Table, right: pa.Table, name: str) -> Floats:
    a, b = some_matrix(left[name]), some_matrix(right[name])
    return np.zeros(len(left)) if a is None or b is None else cosines(a, b)


def _title(posts: pa.Table) -> pa.Array:
    """A blank title leaves the body to speak."""
    title = as_arrow(posts["text"])
    return pc.if_else(
        pc.equal(pc.utf8_trim_whitespace(title), ""), as_arrow(posts["subject"]), title
    )


def _unrelated(pairs: Pairs) -> Bools:
    a, b = _bodies(pairs.left), _bodies(pairs.right)
    return a.any(axis=1) & b.any(axis=1) & (cosines(a, b) < _UNRELATED_BODIES)


def _bodies(posts: Posts) -> Ints:
    """Under a vague title, the body's opening is part of the subject."""
    borrowed = posts.sums[:, SUMS.index("borrowed"), None] > 0
    rests = np.zeros_like(posts.subjects) if posts.rests is None else posts.rests
    return np.where(borrowed, blended(posts.subjects, posts.rests, posts.with_rest), rests)
