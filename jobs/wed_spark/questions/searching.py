"""Bring queries and stored posts together: their candidates, and then the verdicts on a few.

Few queries are broadcast, so that no stored post is shuffled. Otherwise both sides are shuffled by
shard. The same function searches either way, and `merged` makes the result that of one shelf.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from wed_spark.engine import judge as verdicts
from wed_spark.engine.candidates import (
    ASKING,
    CANDIDATE,
    STORED,
    WAYS,
    Candidates,
    Queries,
    Shelf,
    candidates_of,
    merged,
)
from wed_spark.engine.cells import BODY_BYTES, REGION_BYTES, TITLE_BYTES
from wed_spark.engine.duplicates import PAIRS_AT_ONCE, QUERIES_AT_ONCE
from wed_spark.engine.judge import Judge
from wed_spark.engine.ranking import RANKED, Aim, best_few, ranked, shortlist
from wed_spark.engine.sorting import starts_of
from wed_spark.engine.statistics import Tenants
from wed_spark.engine.vectors import packed, unpacked
from wed_spark.questions.describing import Describer, cells_alone
from wed_spark.questions.sharding import sharded
from wed_spark.questions.work import collected, nullable
from wed_spark.runtime.batches import Batches, broadcast, chunks, runs_of
from wed_spark.runtime.progress import counting

BROADCAST_BYTES = 16 * 2**20
_MOST_TERM_BYTES = 20_000  # of the longest post that is read
_FOUND = "a long, pairs binary"  # a row a query, since rows cost Spark dear
_SHORTLISTED = "a long, b long, group long, anchor long, nearness float"
_FIELDS = [field.split()[0] for field in _SHORTLISTED.split(",")]


@dataclass(frozen=True)
class Search:
    """`queries` have `ASKING`, `LOCATED` and `exact` as columns; `stored` have `STORED`."""

    describer: Describer
    tenants: Tenants
    aim: Aim
    queries: DataFrame
    count: int
    stored: DataFrame
    bodies: bool

    @property
    def broadcasts(self) -> bool:
        """Whether the queries are few enough to be sent to every task."""
        return self.count * self._post_bytes <= BROADCAST_BYTES

    @property
    def _post_bytes(self) -> int:
        return TITLE_BYTES + BODY_BYTES * self.bodies + self.describer.embedded

    def shortlists(self) -> DataFrame:
        """Return the pairs to judge: a query's `seq` as `a`, and a stored post's as `b`."""
        work, aim = self.describer.work, self.aim

        def choose(batches: Batches) -> Iterator[pa.RecordBatch]:
            for rows in runs_of(batches, "a", PAIRS_AT_ONCE):
                pairs = unpacked(rows["pairs"], np.uint8)[0].copy().view(CANDIDATE)
                pairs = shortlist(merged(pairs, aim.depth), aim)
                yield pa.record_batch([pairs[name].copy() for name in _FIELDS], _FIELDS)

        found = self._broadcast() if self.broadcasts else self._shuffled()
        found = work.spread(found, self.count, "a").sortWithinPartitions("a")
        lists = 2 * len(WAYS) * aim.depth.most * CANDIDATE.itemsize  # of kept posts, and members
        with work.batches_of(max(lists, _MOST_TERM_BYTES + self._post_bytes)):
            return work.keep(found.mapInArrow(choose, _SHORTLISTED))

    def about(self, pairs: DataFrame, count: int) -> "Search":
        """Return the search of only the queries that are `a` in so many pairs."""
        asked = self.describer.work.lookup(pairs.select(F.col("a").alias("seq")), count)
        return replace(self, queries=self.queries.join(asked, "seq", "left_semi"), count=count)

    def judged(self, pairs: DataFrame, *more: str) -> DataFrame:
        """Return `RANKED` for the queries' pairs, with `more` columns of each `b`."""
        work, shipped, aim = self.describer.work, self.describer.shipped, self.aim
        names = [name for name in verdicts.COLUMNS if name != "text" or not shipped.spec.judge]
        theirs = (F.col(name).alias(f"b_{name}") for name in more)
        rows = self.stored.select(F.col("seq").alias("b"), *names, *theirs)
        rows = rows.join(work.lookup(pairs, self.count * aim.groups * aim.members), "b")
        # A query is a row without `b`, and travels once however many pairs it has.
        rows = work.union(rows, self.queries.select(F.col("seq").alias("a"), *names))
        rows = work.spread(rows, self.count * aim.groups, "a")
        with counting(work.spark, self.count, "questions") as progress:

            def judge(batches: Batches) -> Iterator[pa.RecordBatch]:
                for both in runs_of(batches, "a", PAIRS_AT_ONCE):
                    asking, table = (
                        both.filter(both["b"].is_null()),
                        both.filter(both["b"].is_valid()),
                    )
                    progress.add(len(asking))
                    if not len(table):
                        continue
                    left = asking.take(pc.index_in(table["a"], asking["a"].combine_chunks()))
                    found = ranked(Judge(shipped.scorer()), candidates_of(table), left, table, aim)
                    at = pc.index_in(found["b"], table["b"].combine_chunks())
                    for name in more:
                        found = found.append_column(f"b_{name}", table[f"b_{name}"].take(at))
                    yield from found.combine_chunks().to_batches()

            added = [rows.schema[f"b_{name}"] for name in more]
            schema = nullable(StructType([*from_arrow_schema(RANKED), *added]))
            return work.keep(rows.sortWithinPartitions("a").mapInArrow(judge, schema))

    def _broadcast(self) -> DataFrame:
        work, shipped = self.describer.work, self.describer.shipped
        asking, aim = collected(self.queries.select(*ASKING, "exact", "cells")), self.aim
        scopes = set(asking["scope"].to_pylist()) & set(self.tenants)
        known = cells_alone(work, {scope: self.tenants[scope] for scope in scopes})
        queries = broadcast(work.spark, list(_prepared(asking, self.tenants, aim)))

        def scan(batches: Batches) -> Iterator[pa.RecordBatch]:
            for posts in chunks(batches, 2**31, REGION_BYTES):
                shelf = Shelf(posts, known())
                yield from _found(shelf, queries(), Judge(shipped.scorer()), None)

        some = (
            self.stored.where(F.col("scope").isin(list(scopes)))
            if len(scopes) < len(self.tenants)
            else self.stored
        )
        return some.select(*STORED).mapInArrow(scan, _FOUND)

    def _shuffled(self) -> DataFrame:
        work, shipped = self.describer.work, self.describer.shipped
        known, aim = cells_alone(work, self.tenants), self.aim

        def meet(batches: Batches) -> Iterator[pa.RecordBatch]:
            shelf, held, whole = None, None, False
            for (task, asks), pieces in groupby(_pieces(batches), lambda piece: piece[0]):
                rows = (batch for _, batch in pieces)
                if not asks:
                    posts = pa.Table.from_batches(rows).select(STORED).combine_chunks()
                    shelf, held = Shelf(posts, known()), task
                    whole = known()[posts["scope"][0].as_py()].regions == 1
                    del posts
                for asking in chunks(rows, QUERIES_AT_ONCE, REGION_BYTES) if held == task else ():
                    assert shelf
                    queries = _prepared(asking, known(), aim)
                    yield from _found(
                        shelf, queries, Judge(shipped.scorer()), aim if whole else None
                    )

        sides = (
            self.stored.select(*STORED),
            self.queries.select(*ASKING, "exact", "cells", "regions"),
        )
        both = sharded(work, *sides, self.count, self.tenants, self._post_bytes)
        return both.mapInArrow(meet, _FOUND)


def _prepared(asking: pa.Table, tenants: Tenants, aim: Aim) -> Iterator[Queries]:
    for exact in (False, True):
        if len(some := asking.filter(pc.equal(asking["exact"], exact))):
            yield Queries.of(some.sort_by("seq"), tenants, aim.depth, exact)


def _found(
    shelf: Shelf, queries: Iterable[Queries], judge: Judge, final: Aim | None
) -> Iterator[pa.RecordBatch]:
    """Yield `_FOUND`. A shelf of whole tenants knows the `final` choice, and sends no more."""
    for some in queries:
        for pairs in shelf.candidates(some, judge.nearness):
            yield _by_query(best_few(pairs, final) if final else pairs)


def _by_query(pairs: Candidates) -> pa.RecordBatch:
    firsts = np.flatnonzero(starts_of(pairs["a"]))
    sizes = np.diff(firsts, append=len(pairs)) * CANDIDATE.itemsize
    return pa.record_batch(
        [pairs["a"][firsts], packed(pairs.view(np.uint8), sizes, sizes > 0)], ["a", "pairs"]
    )


def _pieces(batches: Batches) -> Iterator[tuple[tuple[int, bool], pa.RecordBatch]]:
    """Cut sorted batches wherever `task` or `ask` changes, and name each piece by those."""
    for batch in filter(len, batches):
        tasks, asks = batch["task"].to_numpy(), np.array(batch["ask"])
        bounds = [*np.flatnonzero(starts_of(2 * tasks + asks)).tolist(), len(batch)]
        for start, stop in zip(bounds, bounds[1:], strict=False):
            yield (int(tasks[start]), bool(asks[start])), batch[start:stop]
