"""What tuning may do to merges, which are acted on unread. Only labels can make it merge more."""

from dataclasses import replace

import numpy as np

from wed_core.arrays import Bools, Floats
from wed_core.features import on_grid
from wed_core.metrics import wilson_interval
from wed_core.trees import Forest
from wed_spark.engine.duplicates import judged_pairs, originals, shortlists
from wed_spark.engine.judge import Judge, dedup_threshold, judge_of
from wed_spark.engine.ranking import NEAR_MISS, Aim
from wed_spark.model.judge import JudgeSpec
from wed_spark.model.loading import Model
from wed_spark.tuning import thresholds
from wed_spark.tuning.corrections import more_trees
from wed_spark.tuning.drawing import lacks_others
from wed_spark.tuning.examples import MIN_OF_A_CLASS
from wed_spark.tuning.history import History
from wed_spark.tuning.shelves import Shelved
from wed_spark.tuning.thresholds import Strict, precision_to_keep

_TREES, _MOST_PAIRS = 40, 20_000
_POSTS_COUNTED = 20_000  # the latest
_SURELY_RIGHT = 0.8  # the least share of the further merges, at the low end of its interval


def with_merge_rules(history: History, model: Model, seed: int) -> JudgeSpec:
    """Return the model's judge with more trees, which tell what the site does not merge.

    They only lower scores: people label what they come across, and that is no fair sample.
    """
    start, close = judge_of(model.spec), NEAR_MISS * dedup_threshold(model.spec)
    near = history.take(history.scores(model) >= close)
    near = near.take(np.argsort(np.argsort(-near.a)) < _MOST_PAIRS)
    if start.trees is None or lacks_others(near.same) or near.same.sum() < MIN_OF_A_CLASS:
        return start
    verdicts, forest = near.site.verdicts(Judge(model.scorer()), near.a, near.b), start.trees.forest
    # The judge takes the best of wordings for a bound on the score, so these trees read none.
    read = [verdicts.features[name] * ("wording" not in name) for name in start.trees.features]
    added = more_trees(
        on_grid(np.array(read, np.float32)), verdicts.features["score"], near.same * 1.0,
        np.where(verdicts.equal, 1e-6, 1), _TREES, seed, highest=0,
    )  # fmt: skip
    return replace(
        start, trees=replace(start.trees, forest=Forest(forest.bias, forest.trees + added))
    )


def careful_threshold(held: History, after: Floats, start: Model, tuned: Model) -> Strict:
    """Choose the dedup threshold of a model whose pair model has changed.

    `after` has the scores of the `held` pairs by a fit that did not see them. The threshold is
    never under the starting one, and lets no more posts merge unless those pairs speak for it.
    """
    least, before = dedup_threshold(start.spec), held.scores(start)
    aim = precision_to_keep(before >= least, held.same)
    if lacks_others(held.same):
        strict = Strict.at(least, after, held.same, aim)
    else:
        strict = thresholds.dedup_threshold(after, held.same, least, aim)
    if _supports_more(before, before < least, after >= strict.threshold, held.same):
        return strict
    allowed = len(_merge_scores(held.site, start, least))
    scores = _merge_scores(held.site, tuned, strict.threshold)
    if len(scores) <= allowed:
        return strict
    raised = min(round(float(scores[allowed]) + 1e-6, 6), 1.0)
    return replace(Strict.at(raised, after, held.same, aim), capped=True)


def _supports_more(before: Floats, apart: Bools, merged: Bools, same: Bools) -> bool:
    """The further merges must be right, and there must be noes as hard that could have failed."""
    if not (further := apart & merged).any():
        return False
    hard = ~same & apart & (before >= np.quantile(before[further], 0.25))
    right = wilson_interval(int(same[further].sum()), int(further.sum()))[0]
    return bool(right >= _SURELY_RIGHT and hard.sum() >= max(MIN_OF_A_CLASS, further.sum() / 4))


def _merge_scores(site: Shelved, model: Model, threshold: float) -> Floats:
    """Return the best score of each post that has an earlier duplicate, falling. Copies aside."""
    judge, posts = Judge(model.scorer()), site.posts
    own = (originals(posts) == np.arange(len(posts))) & np.array(posts["vector"].is_valid())
    aim = replace(Aim.to_merge(model.spec, threshold, site.typed.body.notna().any()), top=0)
    best = np.zeros(len(posts))
    for pairs in shortlists(judge, posts, np.flatnonzero(own)[-_POSTS_COUNTED:], site.tenants, aim):
        for rows in judged_pairs(judge, posts, pairs, aim):
            merges = rows.filter(rows["duplicate"])
            np.maximum.at(best, merges["a"].to_numpy(), merges["score"].to_numpy())
    return np.sort(best[best > 0])[::-1]
