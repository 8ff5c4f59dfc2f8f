"""Spark properties that hold for one step only."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pyspark.sql import SparkSession


@contextmanager
def with_properties(spark: SparkSession, properties: Mapping[str, str]) -> Iterator[None]:
    """Set these while the block runs, and then leave the session as it was."""
    before = {name: spark.conf.get(name, None) for name in properties}
    try:
        for name, value in properties.items():
            spark.conf.set(name, value)
        yield
    finally:
        for name, old in before.items():
            spark.conf.unset(name) if old is None else spark.conf.set(name, old)
