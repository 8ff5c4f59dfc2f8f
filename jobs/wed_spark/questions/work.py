"""How one run spreads its rows over Spark, and where it keeps them between steps."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from wed_spark.runtime.sessions import is_local
from wed_spark.runtime.tasks import task_count
from wed_spark.storage.properties import with_properties
from wed_spark.tables.reading import Keep

# Rows in a single partition need no exchange, so each step of a small run is one task.
ONE_TASK_UNDER = 5_000
_IN_MEMORY_UNDER = 300_000
_MAX_BROADCAST_ROWS = 2_000_000
_BATCH_BYTES = 64 * 2**20
# Compiling a plan takes longer than running it on a few rows.
_INTERPRETED = {
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.maxSinglePartitionBytes": str(2**63 - 1),  # or a join's estimate brings a shuffle
}


@dataclass(frozen=True)
class Work:
    """`size` counts the rows of input and state."""

    spark: SparkSession
    store: Keep
    size: int

    @classmethod
    def of(cls, spark: SparkSession, store: Keep, size: int) -> "Work":
        """Keep rows in Spark's own memory where they are few, and no executor can be lost."""
        nearby = is_local(spark) and size < _IN_MEMORY_UNDER
        return cls(spark, (lambda frame: frame.localCheckpoint()) if nearby else store, size)

    @property
    def small(self) -> bool:
        """Whether one task does each step."""
        return self.size < ONE_TASK_UNDER

    def planned(self) -> AbstractContextManager[None]:
        """Enclose a job's steps. They size their own tasks, so replanning would only cost time."""
        own = {
            "spark.sql.adaptive.enabled": "false",
            "spark.sql.shuffle.partitions": str(self.tasks(self.size)),
            "spark.sql.broadcastTimeout": "-1",
            "spark.sql.constraintPropagation.enabled": "false",
            "spark.sql.ui.explainMode": "simple",
        }
        return with_properties(self.spark, own | (_INTERPRETED if self.small else {}))

    def batches_of(self, most_row_bytes: int) -> AbstractContextManager[None]:
        """Enclose a step whose rows have a bound, so that Python's batches can go by their number.

        Spark 4 would weigh a batch again after each row, at a third of the cost of sending it.
        """
        limits = {
            "spark.sql.execution.arrow.maxRecordsPerBatch": max(_BATCH_BYTES // most_row_bytes, 1),
            "spark.sql.execution.arrow.maxBytesPerBatch": 2**31 - 1,
        }
        theirs = any(self.spark.conf.get(name, None) for name in limits)  # the user's own stand
        return with_properties(self.spark, {} if theirs else {n: str(v) for n, v in limits.items()})

    def keep(self, frame: DataFrame) -> DataFrame:
        """Compute a frame now, since it is read more than once."""
        return self.fitted(self.store(frame))

    def fitted(self, frame: DataFrame) -> DataFrame:
        """Put a small run's frame into one partition."""
        return frame.coalesce(1) if self.small else frame

    def union(self, *frames: DataFrame | None) -> DataFrame:
        """Stack the frames that are there, by column name."""
        first, *others = (frame for frame in frames if frame is not None)
        for other in others:
            first = first.unionByName(other, allowMissingColumns=True)
        return self.fitted(first) if others else first

    def tasks(self, rows: int) -> int:
        """Return how many tasks so many questions deserve."""
        return 1 if self.small else task_count(self.spark, rows, least=500, most=125_000)

    def spread(self, frame: DataFrame, rows: int, by: Column | str) -> DataFrame:
        """Share rows out. Spark goes by bytes, and would give few but costly ones to one core."""
        return self.fitted(frame) if self.small else frame.repartition(self.tasks(rows), by)

    def lookup(self, frame: DataFrame, rows: int) -> DataFrame:
        """Mark the narrow side of a join, of at most `rows`, so that the other is not shuffled."""
        if self.small:
            return frame.coalesce(1).hint("merge")
        return F.broadcast(frame) if rows <= _MAX_BROADCAST_ROWS else frame

    def listed(self, rows: Iterable[Sequence[Any]], schema: str) -> DataFrame:
        """Make a lookup of the driver's rows. `createDataFrame` would start a Python worker."""
        names = [field.split()[0] for field in schema.split(",")]
        text = json.dumps([dict(zip(names, row, strict=True)) for row in rows])
        parsed = F.from_json(F.lit(text), f"array<struct<{schema}>>")
        return self.lookup(self.spark.range(1, numPartitions=1).select(F.inline(parsed)), 0)


def nullable(schema: StructType) -> StructType:
    """Return a schema as Spark reads it back from Parquet."""
    text = re.sub(r'"(nullable|containsNull|valueContainsNull)":false', r'"\1":true', schema.json())
    return StructType.fromJson(json.loads(text))


def collected(frame: DataFrame) -> pa.Table:
    """Bring rows to the driver. Spark 3.5 has no public way to do so in Arrow."""
    if hasattr(type(frame), "toArrow"):
        return frame.toArrow()
    rows = [row.asDict() for row in frame.collect()]
    return pa.Table.from_pylist(rows, to_arrow_schema(frame.schema))
