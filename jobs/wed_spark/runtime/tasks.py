"""How many tasks some rows deserve."""

from pyspark.sql import SparkSession

from wed_spark.runtime.shipping import cores


def task_count(spark: SparkSession, rows: int, *, least: int = 1_000, most: int = 500_000) -> int:
    """Use each core that can get `least` rows, and give no task over `most`.

    The cores alone will not do: under dynamic allocation a job starts with few, and the cluster
    adds executors only for tasks that wait.
    """
    present = cores(spark)
    needed = -(-rows // most)
    if needed <= present:
        return max(1, needed, min(present, rows // least))
    return present * -(-needed // present)  # whole waves, so that no core idles in the last
