"""Place questions one after another in one task, each among those kept so far.

This is all that a small corpus needs. In a large one it settles a crowd of near-copies, which the
first search leaves in many groups, since a question's nearest there are mostly members.
"""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import BooleanType, DoubleType, LongType, StringType, StructType

from wed_core.arrays import Ints
from wed_spark.dedup.grouping import Grouping, Ties
from wed_spark.dedup.judging import Judge
from wed_spark.dedup.work import ONE_TASK_UNDER
from wed_spark.index.nearest import NO_FLOOR, Neighbours, Points, Search
from wed_spark.runtime.progress import Count

_BLOCK = 1_024
_MAX_KEPT = 2 * ONE_TASK_UNDER  # for a crowd this pass only saves searches, so it may give up
_NO_PAIRS = Neighbours(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))


def swept(
    judge: Judge, questions: DataFrame, ties: Callable[[], Ties], progress: Count
) -> DataFrame:
    """Return each question's best pair with a kept one: a, b, b_id, score, stop, and `joins`.

    The questions are in one partition, and the stored among them are surely kept.
    """
    wanted = dict.fromkeys([*judge.columns, *judge.index.vector_columns])
    settled, scope = (F.col("rank") < 0).alias("settled"), F.xxhash64("scope").alias("scope")
    rows = questions.select("rank", "id", settled, scope, "key", *wanted)

    def sweep(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        kept, tied = None, ties()
        for batch in batches:
            for start in range(0, len(batch), _BLOCK):
                block = pa.Table.from_batches([batch[start : start + _BLOCK]])
                if kept is None or len(kept) < _MAX_KEPT:
                    kept, best = _placed(judge, block[:0] if kept is None else kept, block, tied)
                    progress.add(len(block) - batch["settled"][start : start + _BLOCK].true_count)
                    yield from best.to_batches()

    schema = (
        StructType()
        .add("a", LongType())
        .add("b", LongType())
        .add("b_id", rows.schema["id"].dataType)
    )
    schema = schema.add("score", DoubleType()).add("stop", StringType()).add("joins", BooleanType())
    return rows.sortWithinPartitions("rank").mapInArrow(sweep, schema)


@dataclass(frozen=True)
class _Pairs:
    """Judged pairs, by question and then best first."""

    table: pa.Table

    def plus(self, other: "_Pairs") -> "_Pairs":
        both = pa.concat_tables([self.table, other.table])
        a, b, score = (both[name].to_numpy() for name in ("a", "b", "score"))
        return _Pairs(both.take(np.lexsort((b, -score.round(5), a))))

    def __getitem__(self, name: str) -> Any:
        return np.asarray(self.table[name].to_numpy())

    def joining(self, ties: Ties) -> Ints:
        """Return the rows that make members."""
        matches = np.flatnonzero(self["match"])
        return matches[Grouping(ties).chosen(self["a"][matches], self["b"][matches])]


def _placed(judge: Judge, kept: pa.Table, block: pa.Table, ties: Ties) -> tuple[pa.Table, pa.Table]:
    """Search those kept before the block, then the block's own until they stay the same."""
    count, ranks = judge.index.settings.nearest, block["rank"].to_numpy()
    asking = block.filter(pa.array(~block["settled"].to_numpy()))
    points, own = _points(judge, asking), _points(judge, block)
    found = _nearest(points, _points(judge, kept), count) if len(asking) else _NO_PAIRS
    floors = np.full(len(asking), NO_FLOOR)
    last = np.flatnonzero(found.places == count)
    floors[found.rows[last]] = found.cosines[last]
    pairs = _judged(judge, asking, kept, found.rows, found.ranks)
    pairs, seen = pairs.plus(_Pairs(pairs.table[:0])), np.zeros((len(asking), len(block)), bool)
    decided = any(rank in ties for rank in points.ranks.tolist())
    while True:
        members = pairs["a"][pairs.joining(deepcopy(ties) if decided else ties)]
        left = np.flatnonzero(~np.isin(ranks, members))
        found = _nearest(points, own.take(left), count)
        places = ranks.searchsorted(found.ranks)
        new = (found.cosines >= floors[found.rows]) & ~seen[found.rows, places]
        if not new.any():
            break
        seen[found.rows[new], places[new]] = True
        pairs = pairs.plus(_judged(judge, asking, block, found.rows[new], found.ranks[new]))
    return pa.concat_tables([kept, block.take(left)]).combine_chunks(), _best(judge, pairs, ties)


def _best(judge: Judge, pairs: _Pairs, ties: Ties) -> pa.Table:
    close = pairs["score"] >= judge.lowest
    rows, joins = Grouping(ties).best(pairs["a"], pairs["b"], pairs["match"], close)
    return pairs.table.drop_columns("match").take(rows).append_column("joins", pa.array(joins))


def _points(judge: Judge, rows: pa.Table) -> Points:
    ranks, scopes, keys = (rows[name].to_numpy() for name in ("rank", "scope", "key"))
    return Points(ranks, scopes, keys, judge.index.vectors(rows))


def _nearest(asking: Points, targets: Points, count: int) -> Neighbours:
    search = Search(asking, count)
    search.offer(targets)
    return search.found()


def _judged(judge: Judge, asking: pa.Table, targets: pa.Table, rows: Ints, ranks: Ints) -> _Pairs:
    left, right = asking.take(rows), targets.take(targets["rank"].to_numpy().searchsorted(ranks))
    score, stop = judge.verdicts(
        *([side[name] for name in judge.columns] for side in (left, right))
    )
    match = (score >= judge.threshold) & stop.is_null().to_numpy(zero_copy_only=False)
    cells = {"a": left["rank"], "b": right["rank"], "b_id": right["id"]}
    return _Pairs(pa.table(cells | {"score": score, "stop": stop, "match": match}))
