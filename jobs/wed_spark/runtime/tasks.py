"""How many tasks some rows deserve."""

import re

from pyspark.sql import DataFrame, SparkSession

from wed_spark.runtime.sessions import cores, is_connect

_BYTES_A_ROW = 100
_UNKNOWN_BYTES = 2**62  # Spark's estimate for a table without statistics is larger still
_ARRANGED = re.compile(r"^[ :+-]*(Sort|Repartition|RebalancePartitions)", re.MULTILINE)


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


def on_every_core(frame: DataFrame) -> DataFrame:
    """One task reads a whole row group, so rows from fewer files than cores are spread out.

    A frame that the user has sorted or partitioned is left as it is.
    """
    if frame.isStreaming or is_connect(frame):
        return frame
    spark, files = frame.sparkSession, frame.inputFiles()
    if not 0 < len(files) < cores(spark):
        return frame
    if _ARRANGED.search(frame._jdf.queryExecution().analyzed().treeString()):
        return frame
    leaves = frame._jdf.queryExecution().optimizedPlan().collectLeaves()
    sizes = [int(str(leaves.apply(n).stats().sizeInBytes())) for n in range(leaves.size())]
    size = sum(size for size in sizes if size < _UNKNOWN_BYTES)
    return frame.repartition(max(cores(spark), task_count(spark, size // _BYTES_A_ROW)))
