"""The plain Spark job: `spark-submit peer_job.py IN OUT` writes each pair's `levenshtein`."""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

if __name__ == "__main__":
    source, output = sys.argv[1:]
    reader = SparkSession.builder.getOrCreate().read
    pairs = reader.csv(source, header=True) if source.endswith(".csv") else reader.parquet(source)
    longer = F.greatest(F.length("question1"), F.length("question2"), F.lit(1))
    score = 1 - F.levenshtein("question1", "question2") / longer
    pairs.withColumn("score", score).write.mode("overwrite").parquet(output)
