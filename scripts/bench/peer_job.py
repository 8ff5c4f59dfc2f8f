"""The peers in Spark, Parquet to Parquet: `spark-submit peer_job.py levenshtein|floor IN OUT`."""

import sys
from collections.abc import Iterator

import pandas as pd
from pyspark.sql import SparkSession
from pyspark.sql import functions as F


def nothing(batches: Iterator[tuple[pd.Series, pd.Series]]) -> Iterator[pd.Series]:
    """Receive both texts, and do nothing with them."""
    for left, _ in batches:
        yield pd.Series(0.0, index=left.index)


if __name__ == "__main__":
    peer, source, output = sys.argv[1:]
    pairs = SparkSession.builder.getOrCreate().read.parquet(source)
    if peer == "levenshtein":
        longer = F.greatest(F.length("question1"), F.length("question2"), F.lit(1))
        score = 1 - F.levenshtein("question1", "question2") / longer
    else:
        score = F.pandas_udf(nothing, "double")("question1", "question2")  # type: ignore[call-overload]
    pairs.withColumn("score", score).write.mode("overwrite").parquet(output)
