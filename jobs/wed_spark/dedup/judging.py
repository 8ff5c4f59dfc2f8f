"""The verdict on a pair of posts: the model's on the titles, then the rule on bodies."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DoubleType, StringType, StructField, StructType

from wed_core.arrays import Floats
from wed_core.byte_vectors import cosines
from wed_core.conflicts.screen import KINDS
from wed_spark.dedup.bands import Bands
from wed_spark.dedup.indexing import Index
from wed_spark.dedup.neighbours import Queries
from wed_spark.dedup.work import Work
from wed_spark.index.vectors import to_matrix
from wed_spark.model.encoder import as_arrow
from wed_spark.runtime.batches import chunks
from wed_spark.runtime.progress import Count
from wed_spark.runtime.shipping import Shipped

BODY = "body"  # a `stop`, beside the kinds of conflict
_STOPS = pa.array([None, *KINDS, BODY], pa.string())
_PAIRS_AT_ONCE, _BYTES_AT_ONCE = 60_000, 16 * 2**20  # fewer would not fill the kernel's blocks


@dataclass(frozen=True)
class Judge:
    """It goes to the workers, so it holds no session."""

    shipped: Shipped
    index: Index
    threshold: float

    @property
    def match(self) -> Column:
        """Whether a judged pair is a duplicate."""
        return (F.col("score") >= self.threshold) & F.col("stop").isNull()

    @property
    def lowest(self) -> float:
        """The score under which a pair is of no interest, even as a near miss."""
        return Bands.around(self.threshold).edges[0]

    @property
    def columns(self) -> list[str]:
        """What a verdict needs of each post."""
        return [
            "text",
            *["vector"] * bool(self.shipped.spec.sentences),
            *["body_vector"] * self.index.bodies,
        ]

    def verdicts(self, left: list[pa.Array], right: list[pa.Array]) -> tuple[Floats, pa.Array]:
        """In a worker, return the pairs' scores and what stops each, given their `columns`."""
        scorer, settings, near = self.shipped.scorer(), self.index.settings, None
        if scorer.sentences:
            near = cosines(*(to_matrix(side[1], settings.dimensions) for side in (left, right)))
        texts = as_arrow(left[0]), as_arrow(right[0])
        found = scorer.judge(
            *texts, self.lowest, scorer.spec.conflicts, alike_too=False, cosines=near
        )
        stops = found.conflict.astype(np.int64)
        if self.index.bodies:
            bodies = (to_matrix(side[-1], settings.dimensions) for side in (left, right))
            stops[settings.unrelated(*bodies) & (stops == 0)] = len(_STOPS) - 1
        return np.nan_to_num(found.score).astype(np.float64), _STOPS.take(stops)

    def judged(
        self, work: Work, pairs: DataFrame, queries: Queries, targets: DataFrame, progress: Count
    ) -> DataFrame:
        """Add `b_id`, `score` and `stop` to the pairs of ranks `a` and `b`.

        Only those that are near misses or better come back, and those marked as `watched`.
        """

        def side(posts: DataFrame, name: str, *more: Column) -> DataFrame:
            cells = (F.col(column).alias(f"{name}_{column}") for column in ["scope", *self.columns])
            return posts.select(F.col("rank").alias(name), *cells, *more)

        load, known = queries.load, side(targets, "b", F.col("id").alias("b_id"))
        with_targets = work.joined(pairs, queries.count * queries.reach.count, known, "b")
        asking = work.spread(side(queries.rows, "a"), load, "a").hint("shuffle_hash")
        both = work.spread(with_targets, load, "a").join(asking, "a")
        kept = [*pairs.columns, "b_id"]
        sides = [[f"{name}_{column}" for column in self.columns] for name in "ab"]

        def judge(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for table in chunks(batches, _PAIRS_AT_ONCE, _BYTES_AT_ONCE):
                score, stop = self.verdicts(*([table[name] for name in names] for names in sides))
                progress.add(int(np.count_nonzero(table["place"].to_numpy() == 1)))
                wanted = (score >= self.lowest) | table["watched"].to_numpy()
                judged = table.select(kept).append_column("score", pa.array(score))
                yield from judged.append_column("stop", stop).filter(wanted).to_batches()

        # The search knew the scopes only by their hashes.
        rows = both.where(F.col("a_scope") == F.col("b_scope")).select(*kept, *sides[0], *sides[1])
        added = StructField("score", DoubleType()), StructField("stop", StringType())
        rows = rows.coalesce(work.tasks(load))  # a join makes as many as Spark's setting says
        return rows.mapInArrow(judge, StructType([*rows.schema.fields[: len(kept)], *added]))
