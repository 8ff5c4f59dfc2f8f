"""Pairs that are probably different, for labels that are nearly all duplicates.

Most of a site's duplicates were never linked, and they are among a post's very nearest. So a pair
is drawn from those that come next, and never one that the model takes for a duplicate.
"""

import numpy as np

from wed_core.arrays import Bools
from wed_spark.engine.candidates import Depth
from wed_spark.engine.judge import Judge, dedup_threshold
from wed_spark.engine.sorting import places_in, starts_of
from wed_spark.model.loading import Model
from wed_spark.tuning.examples import MIN_OF_A_CLASS
from wed_spark.tuning.history import History

_PASSED_OVER, _DRAWN_FROM, _TRIES = 3, 12, 3
_MOST = 20_000


def lacks_others(same: Bools) -> bool:
    """Tell whether too few pairs are labelled as different to learn from."""
    return int((~same).sum()) < MIN_OF_A_CLASS


def with_others(history: History, model: Model, seed: int, ordered: bool = True) -> History:
    """Add a different pair for each post with a duplicate: an earlier one, on an `ordered` site."""
    site, random = history.site, np.random.default_rng(seed)
    rows = history.askers[np.array(site.posts["vector"].is_valid())[history.askers]]
    rows = np.sort(random.permutation(rows)[:_MOST])
    limits = rows if ordered else rows + len(site.typed)
    pairs = site.candidates(Judge(model.scorer()), rows, limits, Depth(_PASSED_OVER + _DRAWN_FROM))
    pairs = pairs[history.groups[pairs["a"]] != history.groups[pairs["b"]]]
    pairs = pairs[np.lexsort((pairs["b"], -pairs["nearness"], pairs["a"]))]
    places = places_in(pairs["a"]) - _PASSED_OVER
    pairs = pairs[(places >= 0) & (places < _DRAWN_FROM)]
    pairs = pairs[np.lexsort((random.random(len(pairs)), pairs["a"]))]
    pairs = pairs[places_in(pairs["a"]) < _TRIES]
    tried = History(site, pairs["a"].copy(), pairs["b"].copy(), np.zeros(len(pairs), bool))
    doubtful = model.judge(*tried.texts("subject")).duplicate(model.threshold)
    tried = tried.take(~doubtful & (tried.scores(model) < dedup_threshold(model.spec)))
    drawn = tried.take(starts_of(tried.a))
    return History(
        site, np.r_[history.a, drawn.a], np.r_[history.b, drawn.b], np.r_[history.same, drawn.same]
    )
