"""Step 2. Find each pending question's nearest earlier ones, judge them, and check the index.

A question's `rank` says what is earlier: the stored kept questions, then tonight's, each by age.
"""

from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from wed_spark.dedup.grouping import STORED
from wed_spark.dedup.indexing import lottery
from wed_spark.dedup.judging import Judge
from wed_spark.dedup.lists import best_of
from wed_spark.dedup.neighbours import Queries, joined, scanned
from wed_spark.dedup.work import Work
from wed_spark.index.reach import DEEPEST, FREE_PRODUCTS, Reach
from wed_spark.runtime.progress import counting

FEW_QUESTIONS = 20_000
_WATCHED_OF_MANY = 4
_FEWEST_AUDITED, MOST_AUDITED = 100, 1_000
_INDEXED, _AUDIT = 0, 1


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

    def generous(self, queries: int) -> Reach:
        """Return the reach of few queries."""
        settings, products = self.judge.index.settings, queries * (self.count + self.stored_count)
        return Reach.generous(settings.nearest, products, settings.cells, 2 * settings.probes)

    def by_cell(self, reach: Reach, refitting: bool) -> bool:
        """Tell whether the questions are too many to broadcast, and may be shuffled."""
        many = Queries(self.pending, self.count, reach).broadcasts(self.judge.index) > 1
        return many and reach.probes is not None and (refitting or self.stored is None)

    def first_search(
        self, reach: Reach, by_cell: bool, matched: list[int] | None
    ) -> tuple[DataFrame, Audit | None]:
        """Return the judged pairs and, unless the search was brute force, what it missed."""
        searches, size = [Queries(self.queries, self.count, reach)], MOST_AUDITED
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
        with work.narrow_rows(), counting(work.spark, total, "questions") as progress:
            if by_cell:
                lists = joined(work, index, first, targets, progress)
            else:
                lists = scanned(work, index, searches, targets, progress)
            lists = work.spread(lists, first.load, "a")
            pairs = best_of(lists, [queries.reach.count for queries in searches])
            sampled = F.col("full") & (F.col("place") % self.stride(first.reach) == 0)
            # Kept, or one task would run two Python workers; and a broadcast may not take long.
            pairs = work.keep(pairs.withColumn("watched", F.lit(every) | sampled).drop("full"))
        with work.narrow_rows(), counting(work.spark, first.count, "questions") as progress:
            return work.keep(self.judge.judged(work, pairs, first, targets, progress))
