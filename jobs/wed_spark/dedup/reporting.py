"""review.csv and report.html."""

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from wed_spark.corpus.decisions import Decisions
from wed_spark.dedup.review import review_csv
from wed_spark.dedup.rules import Rule
from wed_spark.dedup.work import Work
from wed_spark.report.dedup import dedup_report
from wed_spark.storage.location import Location


def write_pages(
    folder: Location,
    work: Work,
    questions: DataFrame,
    rule: Rule,
    decisions: Decisions,
    summary: dict[str, Any],
) -> None:
    """Write the pages of a run."""
    others = questions.select(F.col("seq").alias("near"), F.col("id").alias("a"))
    judged = questions.join(others, "near").select(
        "a",
        F.col("id").alias("b"),
        F.col("score").alias("wed_score"),
        (F.col("seq") != F.col("anchor")).alias("match"),
    )
    (folder / "review.csv").write(review_csv(judged, questions, rule.threshold))
    (folder / "report.html").write(dedup_report(summary, [], [], rule.model))
