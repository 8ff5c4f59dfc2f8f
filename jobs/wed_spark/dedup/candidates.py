"""Step 2. Find each pending question's nearest earlier ones, judge them, and check the index.

A question's `rank` says what is earlier: the stored kept questions, then tonight's, each by age.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from wed_core.arrays import Ints
from wed_spark.dedup.grouping import STORED
from wed_spark.dedup.indexing import lottery
from wed_spark.dedup.judging import Judge
from wed_spark.dedup.lists import best_of
from wed_spark.dedup.neighbours import Queries, joined, scanned
from wed_spark.dedup.work import Work, collected
from wed_spark.index.cells import nearest_cells
from wed_spark.index.reach import DEEPEST, FREE_PRODUCTS, MAX_PROBES, Reach, Trial, aim_for
from wed_spark.runtime.progress import counting

FEW_QUESTIONS = 20_000
_TRIAL_QUESTIONS, _WATCHED_OF_MANY = 3_000, 4
_FEWEST_AUDITED, _MOST_AUDITED = 100, 1_000
_INDEXED, _AUDIT = 0, 1
_PRODUCTS_A_PAIR = 600  # so many cosines take as long as a pair's WED; trees triple that


@dataclass(frozen=True)
class Audit:
    """Of about `sample` questions, brute force `matched` some, and the index `found` of those."""

    sample: int
    matched: int
    found: int

    @property
    def recall(self) -> float | None:
        """The share that the index found; None if there was nothing to find."""
        return round(self.found / self.matched, 4) if self.matched else None


@dataclass(frozen=True)
class Candidates:
    """Searches for the `count` pending questions, among them and the `stored` `stored_count`."""

    work: Work
    judge: Judge
    pending: DataFrame
    count: int
    stored: DataFrame | None
    stored_count: int

    @property
    def many(self) -> bool:
        """Whether they are too many to score every neighbour, and so are worth a trial."""
        return self.count > FEW_QUESTIONS

    @property
    def queries(self) -> DataFrame:
        """The pending questions that can be scored, less the twins of others."""
        searched = (F.col("status") == 0) & (F.col("seq") == F.col("first"))
        return self.pending.where(searched).withColumn("rank", F.col("seq"))

    def targets(self, pending: DataFrame) -> DataFrame:
        """Return these pending questions and the stored kept ones."""
        names = ["rank", "id", "scope", "key", "cell", "text", *self.judge.index.vector_columns]
        pending = pending if "cell" in pending.columns else pending.withColumn("cell", F.lit(0))
        if self.stored is None:
            return pending.select(*names)
        kept = self.stored.where((F.col("status") == 0) & (F.col("seq") == F.col("anchor")))
        ranked = kept.withColumn("rank", F.col("seq") + F.lit(STORED))
        return self.work.union(ranked.select(*names), pending.select(*names))

    def generous(self, queries: int, targets: int) -> Reach:
        """Return the reach of few queries."""
        settings = self.judge.index.settings
        return Reach.generous(
            settings.nearest, queries * targets, settings.cells, 2 * settings.probes
        )

    def reach(self) -> tuple[Reach, list[int] | None]:
        """Decide how far to look. For many questions, brute force on a sample shows how far.

        Those of a second sample that it matched are returned too, to check the index by.
        """
        index = self.judge.index
        if not self.many:
            return self.generous(self.count, self.count + self.stored_count), None
        size, targets = _TRIAL_QUESTIONS + _MOST_AUDITED, self.targets(self.queries)
        drawn = self.queries.where(lottery(size, self.count, draw=1))
        audited = lottery(_MOST_AUDITED, self.count, draw=1).alias("audited")
        asked = collected(drawn.select("rank", audited, *index.vector_columns)).sort_by("rank")
        pairs = self.search([Queries(drawn, size, Reach(DEEPEST))], targets, every=True)
        found = collected(
            pairs.select("a", "score", self.judge.match.alias("match"), "cosine", "place", "b")
        ).sort_by([("a", "ascending"), ("place", "ascending")])
        checking = pc.is_in(found["a"], asked["rank"].filter(asked["audited"]).combine_chunks())
        matched = found["a"].filter(pc.and_(checking, found["match"])).unique().to_pylist()
        *columns, b = (column.to_numpy() for column in found.filter(pc.invert(checking)).columns)
        trial = Trial(*columns)
        wanted = trial.wanted()
        asking = asked.take(asked["rank"].to_numpy().searchsorted(trial.questions[wanted]))
        earlier_in_a_cell = (self.count / 2 + self.stored_count) / len(index.centroids)
        a_pair = _PRODUCTS_A_PAIR * (3 if self.judge.shipped.spec.boosted else 1)
        probes = self._probes_needed(asking, b[wanted], targets)
        return trial.reach(probes, earlier_in_a_cell / a_pair, aim_for(self.count)), matched

    def _probes_needed(self, asking: pa.Table, ranks: Ints, targets: DataFrame) -> Ints:
        """Return how many cells each question must probe to meet the target of that rank."""
        index, listed = self.judge.index, [(rank,) for rank in np.unique(ranks).tolist()]
        met = targets.join(self.work.listed(listed, "rank long"), "rank")
        found = collected(met.select("rank", *index.vector_columns)).sort_by("rank")
        homes = nearest_cells(index.vectors(found), index.centroids, 1)
        probed = nearest_cells(index.vectors(asking), index.centroids, MAX_PROBES)
        meets = probed == homes[found["rank"].to_numpy().searchsorted(ranks)]
        return np.where(meets.any(axis=1), meets.argmax(axis=1) + 1, MAX_PROBES + 1)

    def by_cell(self, reach: Reach, refitting: bool) -> bool:
        """Tell whether the questions are too many to broadcast, and may be shuffled."""
        many = Queries(self.pending, self.count, reach).broadcasts(self.judge.index) > 1
        return many and reach.probes is not None and (refitting or self.stored is None)

    def first_search(
        self, reach: Reach, by_cell: bool, matched: list[int] | None
    ) -> tuple[DataFrame, Audit | None]:
        """Return the judged pairs and, unless the search was brute force, what it missed."""
        searches, size = [Queries(self.queries, self.count, reach)], _MOST_AUDITED
        if reach.probes and matched is None:  # the sample shares the one pass over the corpus
            free = FREE_PRODUCTS // (self.count + self.stored_count)
            size = min(max(free, _FEWEST_AUDITED), size, self.count)
            drawn = self.queries.where(lottery(size, self.count, draw=1))
            searches.append(Queries(drawn, size, Reach(DEEPEST)))
        pairs = self.search(searches, self.targets(self.queries), by_cell)
        if not reach.probes:
            return pairs, None
        matches = pairs.where(self.judge.match)
        if matched is None:
            rows = matches.select("search", "a").collect()
            found, wanted = ({row.a for row in rows if row.search == n} for n in (_INDEXED, _AUDIT))
        else:
            listed = self.work.listed([(rank,) for rank in matched], "a long")
            found, wanted = (
                {row.a for row in matches.join(listed, "a").select("a").collect()},
                set(matched),
            )
        return pairs.where(F.col("search") == _INDEXED), Audit(
            size, len(wanted), len(found & wanted)
        )

    def stride(self, reach: Reach) -> int:
        """Every so many pairs of a full list are watched, to see whether members crowd it."""
        return reach.count // _WATCHED_OF_MANY if self.many else 1

    def search(
        self,
        searches: list[Queries],
        targets: DataFrame,
        by_cell: bool = False,
        every: bool = False,
    ) -> DataFrame:
        """Return `every` judged pair, or the near misses and better, and those `watched`."""
        work, index, first = self.work, self.judge.index, searches[0]
        total = self.count + self.stored_count
        if by_cell:
            lists = joined(work, index, first, targets, total)
        else:
            lists = scanned(work, index, searches, targets, total)
        pairs = best_of(lists, [queries.reach.count for queries in searches])
        watched = F.lit(every) | (F.col("full") & (F.col("place") % self.stride(first.reach) == 0))
        # Kept, or one task would run two Python workers; and a broadcast may not take long.
        pairs = work.keep(pairs.withColumn("watched", watched).drop("full"))
        with counting(work.spark, first.count, "questions") as progress:
            return work.keep(self.judge.judged(work, pairs, first, targets, progress))
