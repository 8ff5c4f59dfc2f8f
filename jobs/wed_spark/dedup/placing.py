"""Steps 2 and 4 in a row, from embedded questions to their anchors."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from pyspark.sql import DataFrame

from wed_spark.dedup.candidates import Audit, Candidates
from wed_spark.dedup.grouping import Ties
from wed_spark.dedup.groups import best_pairs, with_places
from wed_spark.dedup.indexing import Index
from wed_spark.dedup.sweeping import swept
from wed_spark.dedup.trial import learnt_reach
from wed_spark.index.nearest import NO_FLOOR
from wed_spark.index.reach import Reach
from wed_spark.index.settings import IndexSettings
from wed_spark.runtime.progress import counting

_LOW_RECALL, _TELLING_MATCHES = 0.9, 30
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Placement:
    """The pending questions with their anchors, if there were any, and how they were found."""

    questions: DataFrame | None
    index: Index
    reach: Reach | None = None
    audit: Audit | None = None

    def summary(self) -> dict[str, Any]:
        """Say how the index searched, and what it missed."""
        settings, reach, audit = self.index.settings, self.reach, self.audit
        fitted = {"cells": settings.cells, "fitted_on": settings.fitted_on}
        if self.index.bodies:
            fitted["body_floor"] = settings.body_floor  # type: ignore[assignment]
        if reach is None:
            return fitted
        return fitted | {
            "probes": reach.probes or settings.cells,
            "nearest": reach.count,
            "cosine_floor": None if reach.floor == NO_FLOOR else reach.floor,
            "recall": audit.recall if audit else 1.0,
            "recall_sample": audit and vars(audit),
        }


def place(found: Candidates, refitting: bool, ties: Callable[[], Ties]) -> Placement:
    """Fill the cells, search them, and group what matches."""
    work, index = found.work, found.judge.index
    if work.small:
        return _in_one_task(found, ties)
    reach, matched = learnt_reach(found) if found.many else (found.generous(found.count), None)
    by_cell = found.by_cell(reach, refitting)
    with counting(work.spark, found.count, "questions") as progress:
        pending = index.located(work, found.pending, reach.probes or 1 if by_cell else 1, progress)
    if found.many and reach.probes:
        learnt = {"probes": reach.probes, "nearest": max(reach.count, IndexSettings.nearest)}
        index = replace(index, settings=replace(index.settings, **learnt))
    found = replace(found, pending=pending, judge=replace(found.judge, index=index))
    pairs, audit = found.first_search(reach, by_cell, matched)
    if audit and audit.matched >= _TELLING_MATCHES and audit.found < _LOW_RECALL * audit.matched:
        log.warning(
            "In a sample, the index found a match for only %d of the %d questions that have one. "
            "--rebuild fits it to the corpus again.", audit.found, audit.matched,
        )  # fmt: skip
    best = best_pairs(found, pairs, reach, by_cell, ties)
    return Placement(with_places(found, best), index, reach, audit)


def _in_one_task(found: Candidates, ties: Callable[[], Ties]) -> Placement:
    """Brute force misses nothing. The cells are still filled, for searches and later nights."""
    work, index = found.work, found.judge.index
    rows = work.fitted(found.targets(found.queries))
    with counting(work.spark, found.count, "questions") as progress:
        best = work.keep(swept(found.judge, rows, ties, progress))
        found = replace(found, pending=index.located(work, found.pending, 1, progress))
    return Placement(with_places(found, best), index, Reach(index.settings.nearest))
