"""Groups against labelled pairs."""

from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from wed_core.metrics import Confusion, wilson_interval
from wed_spark.questions.given import unguarded
from wed_spark.questions.names import key_of


def evaluate(questions: DataFrame, pairs: DataFrame, by: str) -> dict[str, Any]:
    """A pair counts as found if its questions share a group. Merges with no label go unjudged."""
    kind, sides = questions.schema["id"].dataType, ("left", "right")

    def named(column: str) -> Column:
        return key_of(unguarded(column), kind) if by == "id" else unguarded(column)

    pairs = pairs.withColumns({side: named(side) for side in sides})
    groups = questions.groupBy(named(by).alias("named")).agg(F.min("cluster"))
    joined = pairs.join(groups.toDF("left", "a"), "left", "left").join(
        groups.toDF("right", "b"), "right", "left"
    )
    counts = {
        (row[0], row[1]): row[2]
        for row in joined.groupBy(F.col("a") == F.col("b"), "label").count().collect()
    }
    confusion = Confusion(
        *(counts.get((found, label), 0) for found in (True, False) for label in (True, False))
    )
    unknown = sum(count for (found, _), count in counts.items() if found is None)
    counted = {"pairs": sum(counts.values()) - unknown, "pairs_not_in_corpus": unknown}
    if confusion.why_no_precision:
        return counted | confusion.summary() | dict.fromkeys(("accuracy", "f1"))
    merged = confusion.true_positives + confusion.false_positives
    interval = wilson_interval(confusion.true_positives, merged)
    return counted | confusion.summary() | {"pairs_merged": merged, "precision_interval": interval}
