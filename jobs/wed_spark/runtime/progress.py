"""Let a step count its progress in questions or rows, where the display would count tasks."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pyspark.sql import SparkSession

from wed_spark.runtime.sessions import is_connect, is_local


@dataclass(frozen=True)
class Count:
    """A step's rows. It may go into a UDF's closure.

    Spark brings an accumulator home only when a task ends, and one machine has few, long tasks.
    So there the workers also note each batch in a file.
    """

    total: int
    unit: str
    accumulator: Any
    notes: Path | None

    def add(self, rows: int) -> None:
        """In a worker or on the driver, count these rows as done."""
        if self.accumulator is not None:
            self.accumulator.add(rows)
        if self.notes:
            with suppress(OSError), self.notes.open("a") as file:
                file.write(f"{rows}\n")

    @property
    def done(self) -> int:
        """On the driver, the rows done. A task that ran twice was counted twice."""
        counts = [0 if self.accumulator is None else self.accumulator.value]
        if self.notes:
            with suppress(OSError):
                counts.append(sum(map(int, self.notes.read_text().split())))
        return min(max(counts), self.total)


_open: list[Count] = []


@contextmanager
def counting(spark: SparkSession, total: int, unit: str) -> Iterator[Count]:
    """Show "N of `total` `unit`" while the block runs. Connect has no accumulators to count in."""
    accumulator = None if is_connect(spark) else spark.sparkContext.accumulator(0)
    with TemporaryDirectory(prefix="wed-", ignore_cleanup_errors=True) as folder:
        count = Count(total, unit, accumulator, Path(folder, "rows") if is_local(spark) else None)
        _open.append(count)
        try:
            yield count
        finally:
            _open.remove(count)


def current_count() -> Count | None:
    """Return the innermost count that is open."""
    return next(iter(_open[-1:]), None)
