"""What differs between a classic session and one of Spark Connect."""

from typing import Any

from pyspark.sql import SparkSession


def is_connect(spark: Any) -> bool:
    """Tell whether a session or a DataFrame belongs to Spark Connect."""
    return type(spark).__module__.startswith("pyspark.sql.connect")


def is_local(spark: SparkSession) -> bool:
    """Tell whether the tasks run in the driver's own JVM."""
    return not is_connect(spark) and str(spark.sparkContext.master).partition("[")[0] == "local"


def application(spark: SparkSession) -> Any:
    """Return the object that lives as long as the executors do."""
    return spark if is_connect(spark) else spark.sparkContext


def cores(spark: SparkSession) -> int:
    """Return how many tasks can run at once. Connect does not say, so there it is a guess."""
    return 8 if is_connect(spark) else spark.sparkContext.defaultParallelism
