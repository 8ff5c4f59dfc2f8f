"""A function from batches of two Arrow columns, as a UDF on any supported Spark."""

from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import DataType

Batches = Iterator[tuple[pa.Array, pa.Array]]


def pair_udf(
    spark: SparkSession, function: Callable[[Batches], Iterator[pa.Array]], returns: DataType
) -> Any:
    """From 4.1, Spark hands Arrow over as it is. Before that, it goes through pandas and back."""
    functions: Any = F
    if hasattr(F, "arrow_udf") and tuple(map(int, spark.version.split(".")[:2])) >= (4, 1):
        return functions.arrow_udf(function, returns)
    import pandas as pd

    def through_pandas(batches: Iterator[tuple[pd.Series, pd.Series]]) -> Iterator[pd.Series]:
        for result in function((_arrow(left), _arrow(right)) for left, right in batches):
            is_struct = isinstance(result, pa.StructArray)
            yield (pa.RecordBatch.from_struct_array(result) if is_struct else result).to_pandas()

    return functions.pandas_udf(through_pandas, returns)


def _arrow(series: Any) -> pa.Array:
    return pa.array(series, from_pandas=True)
