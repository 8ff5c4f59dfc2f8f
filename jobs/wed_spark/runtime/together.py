"""Run Spark actions side by side: while the driver plans one, the executors work on another."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from pyspark.sql import SparkSession


@contextmanager
def together(spark: SparkSession) -> Iterator[Callable[..., None]]:
    """Yield what starts a function with its arguments. All have ended when the block has."""
    context: Any = spark.sparkContext._jsc.sc()
    properties = context.getLocalProperties()  # the caller's job group and scheduler pool
    started: list[Future[Any]] = []
    with ThreadPoolExecutor(
        4, "wed", lambda: context.setLocalProperties(properties.clone())
    ) as pool:
        yield lambda *call: started.append(pool.submit(*call))
    for future in started:
        future.result()
