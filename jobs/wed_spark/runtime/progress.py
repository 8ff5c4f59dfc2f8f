"""Let a step count its progress in questions or rows, where the display would count tasks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pyspark.sql import SparkSession

from wed_spark.runtime.shipping import is_connect


@dataclass(frozen=True)
class Count:
    """A step's rows. It may go into a UDF's closure; Spark brings the sum home as tasks end."""

    total: int
    unit: str
    accumulator: Any

    def add(self, rows: int) -> None:
        """In a worker or on the driver, count these rows as done."""
        if self.accumulator is not None:
            self.accumulator.add(rows)

    @property
    def done(self) -> int:
        """On the driver, the rows done. A task that ran twice was counted twice."""
        return 0 if self.accumulator is None else min(self.accumulator.value, self.total)


_open: list[Count] = []


@contextmanager
def counting(spark: SparkSession, total: int, unit: str) -> Iterator[Count]:
    """Show "N of `total` `unit`" while the block runs. Connect has no accumulators to count in."""
    count = Count(total, unit, None if is_connect(spark) else spark.sparkContext.accumulator(0))
    _open.append(count)
    try:
        yield count
    finally:
        _open.remove(count)


def current_count() -> Count | None:
    """Return the innermost count that is open."""
    return next(iter(_open[-1:]), None)
