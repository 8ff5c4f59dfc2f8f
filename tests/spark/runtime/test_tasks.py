import os
import sys
from pathlib import Path

import pytest

from wed_spark.runtime.progress import counting, current_count
from wed_spark.runtime.tasks import task_count


def test_tasks_follow_the_size_of_the_data_beyond_the_cores(spark):
    rows = [0, 30, 2_000, 1_000_000, 1_000_001, 100_000_000]
    assert [task_count(spark, n) for n in rows] == [1, 1, 2, 2, 4, 200]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux needs them")
def test_local_workers_have_sockets_in_a_private_folder_and_no_tcp(spark):
    def way(_):
        yield os.environ["PYTHON_UNIX_DOMAIN_ENABLED"], os.environ["PYTHON_WORKER_FACTORY_SOCK_DIR"]

    [(enabled, folder)] = spark.sparkContext.parallelize([0], 1).mapPartitions(way).collect()
    assert enabled.lower() == "true" and not Path(folder).stat().st_mode & 0o077


def test_workers_move_the_count_that_the_display_reads(spark):
    with counting(spark, 10, "questions") as count:
        spark.sparkContext.parallelize([3, 4], 2).foreach(count.add)
        assert (current_count().done, current_count().unit) == (7, "questions")
    assert current_count() is None
