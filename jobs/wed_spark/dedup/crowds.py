"""Place a crowd of near-copies one after another, each among those kept so far.

Within a crowd, a question's nearest are mostly members, so the first search leaves it in many
groups. Searching again would merge them a few at a time. This finds the matches in one pass.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DoubleType, LongType, StructField, StructType

from wed_core.arrays import Bools, Ints
from wed_spark.dedup.grouping import Grouping, Ties
from wed_spark.dedup.judging import Judge
from wed_spark.index.nearest import Points, Search

_BLOCK = 256
_MAX_KEPT = 20_000  # this pass only saves searches, so it may give up on a crowd with more


def swept(judge: Judge, crowd: DataFrame) -> DataFrame:
    """Return matches as a, b, b_id and score. The rows that are `settled` are surely kept."""
    wanted = dict.fromkeys([*judge.columns, *judge.index.vector_columns])
    rows = crowd.select("rank", "id", "settled", F.xxhash64("scope").alias("scope"), "key", *wanted)

    def sweep(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        kept = None
        for batch in batches:
            for start in range(0, len(batch), _BLOCK):
                block = pa.Table.from_batches([batch[start : start + _BLOCK]])
                if kept is None or len(kept) < _MAX_KEPT:
                    kept, matches = _placed(judge, block[:0] if kept is None else kept, block)
                    yield from matches.to_batches()

    fields = [("a", LongType()), ("b", LongType()), ("b_id", crowd.schema["id"].dataType)]
    schema = StructType([*(StructField(*f) for f in fields), StructField("score", DoubleType())])
    return rows.repartition(1).sortWithinPartitions("rank").mapInArrow(sweep, schema)


def _placed(judge: Judge, kept: pa.Table, block: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Match a block against the kept, and what is left of it against itself."""
    found = [_matches(judge, block.filter(pa.array(~_settled(block))), kept)]
    left = _without(block, found[0]["a"].to_numpy())
    found.append(_matches(judge, left.filter(pa.array(~_settled(left))), left, _BLOCK))
    among = found[1].sort_by([("a", "ascending"), ("score", "descending")])
    a, b = among["a"].to_numpy(), among["b"].to_numpy()
    left = _without(left, a[Grouping(Ties((), (), {})).chosen(a, b)])
    kept = pa.concat_tables([kept, left]).combine_chunks() if len(left) else kept
    return kept, pa.concat_tables(found)


def _settled(rows: pa.Table) -> Bools:
    return np.array(rows["settled"].to_pylist(), bool)


def _without(rows: pa.Table, ranks: Ints) -> pa.Table:
    return rows.filter(pa.array(~np.isin(rows["rank"].to_numpy(), ranks)))


def _matches(judge: Judge, queries: pa.Table, targets: pa.Table, count: int = 0) -> pa.Table:
    asking, held = (
        Points(
            *(rows[name].to_numpy() for name in ("rank", "scope", "key")), judge.index.vectors(rows)
        )
        for rows in (queries, targets)
    )
    search = Search(asking, count or judge.index.settings.nearest)
    search.offer(held)
    found = search.found()
    left, right = queries.take(found.rows), targets.take(held.ranks.searchsorted(found.ranks))
    score, stop = judge.verdicts(
        *([rows[name] for name in judge.columns] for rows in (left, right))
    )
    match = (score >= judge.threshold) & stop.is_null().to_numpy(zero_copy_only=False)
    pairs = pa.table({"a": left["rank"], "b": right["rank"], "b_id": right["id"], "score": score})
    return pairs.filter(pa.array(match))
