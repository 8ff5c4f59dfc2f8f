"""Arrow batches in a worker, cut to the sizes that a step needs, and values sent along."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import pyarrow as pa
from pyspark.sql import SparkSession

from wed_spark.runtime.sessions import is_connect

Batches = Iterable[pa.RecordBatch]
Value = TypeVar("Value")


def chunks(batches: Batches, rows: int, size: float = math.inf) -> Iterator[pa.Table]:
    """Gather batches until they have so many rows, or so many bytes."""
    held: list[pa.RecordBatch] = []
    held_rows = held_bytes = 0
    for batch in batches:
        held.append(batch)
        held_rows, held_bytes = held_rows + len(batch), held_bytes + batch.nbytes
        if held_rows >= rows or held_bytes >= size:
            yield pa.Table.from_batches(held)
            held, held_rows, held_bytes = [], 0, 0
    if held:
        yield pa.Table.from_batches(held)


def runs_of(batches: Batches, name: str, rows: int) -> Iterator[pa.Table]:
    """Gather about so many sorted rows at a time. Those with one value of `name` stay together."""
    held: list[pa.RecordBatch] = []
    for batch in filter(len, batches):
        values = batch[name].to_numpy()
        last = int(values.searchsorted(values[-1]))
        if last and sum(map(len, held)) + last >= rows:
            yield pa.Table.from_batches([*held, batch[:last]])
            held, batch = [], batch[last:]
        held.append(batch)
    if held:
        yield pa.Table.from_batches(held)


def broadcast(spark: SparkSession, value: Value) -> Callable[[], Value]:
    """Return what gives a worker the value. Connect has no broadcast, so there it is a closure."""
    if is_connect(spark):
        return lambda: value
    sent = spark.sparkContext.broadcast(value)
    return lambda: sent.value
