"""A query's neighbours from each task, as one packed row, and the best over all tasks.

Spark takes far longer to rank pairs in a window than NumPy takes to merge such rows.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from wed_core.arrays import Ints
from wed_spark.index.nearest import Neighbours
from wed_spark.index.vectors import packed, unpacked

LISTS = "a long, search tinyint, hits binary"
_PAIRS = "a long, search tinyint, b long, cosine float, place short, full boolean"
_HIT = np.dtype([("rank", "<i8"), ("cosine", "<f8")])


def as_lists(ranks: Ints, found: Neighbours, search: int) -> pa.RecordBatch:
    """Return a row for each query that found anything. `ranks` are those of all the queries."""
    hits = np.empty(len(found.rows), _HIT)
    hits["rank"], hits["cosine"] = found.ranks, found.cosines
    rows, counts = np.unique(found.rows, return_counts=True)
    column = packed(hits.view(np.uint8), counts * _HIT.itemsize, counts > 0)
    columns = [pa.array(ranks[rows]), pa.array(np.full(len(rows), search, np.int8)), column]
    return pa.RecordBatch.from_arrays(columns, ["a", "search", "hits"])


def best_of(lists: DataFrame, counts: Sequence[int]) -> DataFrame:
    """Return each query's best pairs, with their `place`, and whether the list is `full`."""

    def merge(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            parts, search = batch["hits"], batch["search"].to_numpy()
            raw, bounds = unpacked(parts.flatten(), np.uint8)
            rows = parts.value_parent_indices().to_numpy().repeat(np.diff(bounds) // _HIT.itemsize)
            ranks, cosines = (raw.view(_HIT)[name] for name in ("rank", "cosine"))
            order = np.lexsort((ranks, -cosines, rows))
            places = Neighbours(rows, ranks[order], cosines[order]).places
            most = np.take(counts, search)
            full, best = np.bincount(rows, minlength=len(batch)) >= most, places <= most[rows]
            rows, order = rows[best], order[best]
            columns = {
                "a": batch["a"].to_numpy()[rows],
                "search": search[rows],
                "b": ranks[order],
                "cosine": cosines[order].astype(np.float32),
                "place": places[best].astype(np.int16),
                "full": full[rows],
            }
            yield pa.RecordBatch.from_pydict(columns)

    gathered = lists.groupBy("a", "search").agg(F.collect_list("hits").alias("hits"))
    return gathered.mapInArrow(merge, _PAIRS)
