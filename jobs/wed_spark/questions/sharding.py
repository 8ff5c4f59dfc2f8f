"""Which task a stored post goes to, and which a query visits, when both sides are shuffled.

A shard is a region of a large tenant, or several small tenants. Where there are fewer shards than
the queries deserve tasks, each comes in several copies, and a query visits one of them.
"""

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from wed_spark.engine.cells import REGION_BYTES, regions_of
from wed_spark.engine.statistics import Tenants
from wed_spark.questions.work import Work


def sharded(
    work: Work, stored: DataFrame, queries: DataFrame, count: int, tenants: Tenants, post_bytes: int
) -> DataFrame:
    """Return a partition for each `task`: its stored posts, and then the queries, which `ask`."""
    dealt, shards, room = [], 0, 0
    for scope, tenant in tenants.items():
        if tenant.regions > 1 or tenant.posts * post_bytes > room:
            shards, room = shards + tenant.regions, REGION_BYTES * (tenant.regions == 1)
        room -= tenant.posts * post_bytes
        regions = regions_of(np.arange(len(tenant.centroids)), tenant).tolist()
        dealt.append((scope, shards - tenant.regions, tenant.regions - 1, regions))
    table = work.listed(dealt, "scope string, first int, last int, region_of array<int>")
    copies = max(1, work.tasks(count) // max(shards, 1))
    keys = _one_key_each(work, max(shards, 1) * copies)

    def routed(rows: DataFrame, asks: bool, region: str, copy: str) -> DataFrame:
        both = rows.join(table, "scope").withColumn("region", F.expr(region))
        task = F.get(F.array(*map(F.lit, keys)), F.expr(f"int((first + region) * {copies} + n)"))
        both = both.withColumn("n", F.expr(copy)).withColumns({"task": task, "ask": F.lit(asks)})
        return both.select(*rows.drop("regions").columns, "task", "ask")

    rows = work.union(
        routed(stored, False, "region_of[cell]", f"explode(sequence(0, {copies - 1}))"),
        routed(queries, True, "explode(if(exact, sequence(0, last), regions))", f"seq % {copies}"),
    )
    return rows.repartition(len(keys), "task").sortWithinPartitions("task", "ask")


def _one_key_each(work: Work, partitions: int) -> list[int]:
    """Return, for each partition, an int that Spark's `repartition` hashes to it.

    With 0, 1, 2… two tasks would share a core as often as not, and another would idle.
    """
    keys = work.spark.range(40 * partitions, numPartitions=1).select(F.col("id").cast("int"))
    found = keys.groupBy(F.pmod(F.hash("id"), F.lit(partitions))).min("id").collect()
    return [key for _, (_, key) in zip(range(partitions), found, strict=True)]
