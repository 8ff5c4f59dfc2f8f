from wed_spark.runtime.progress import counting, current_count
from wed_spark.runtime.tasks import task_count


def test_tasks_follow_the_size_of_the_data_beyond_the_cores(spark):
    rows = [0, 30, 2_000, 1_000_000, 1_000_001, 100_000_000]
    assert [task_count(spark, n) for n in rows] == [1, 1, 2, 2, 4, 200]


def test_workers_move_the_count_that_the_display_reads(spark):
    with counting(spark, 10, "questions") as count:
        spark.sparkContext.parallelize([3, 4], 2).foreach(count.add)
        assert (current_count().done, current_count().unit) == (7, "questions")
    assert current_count() is None
