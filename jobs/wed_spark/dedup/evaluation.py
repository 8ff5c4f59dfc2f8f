"""Groups against labelled pairs."""

from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from wed_core.metrics import Confusion
from wed_spark.tables.columns import PairColumns, key
from wed_spark.tables.options import Source
from wed_spark.tables.pairs import labelled
from wed_spark.tables.reading import open_input


def read_labelled_pairs(spark: SparkSession, path: str, id_column: str) -> tuple[DataFrame, str]:
    """Return left, right and label, and whether the two sides are an `id` or a `text`."""
    id_names = [(f"{key(id_column)}1", f"{key(id_column)}2"), ("qid1", "qid2"), ("id1", "id2")]
    found = open_input(spark, Source((path,)), [*id_names, *PairColumns().expected()])
    names = {key(name) for frame, _ in found.shapes() for name in frame.columns}
    ids = next((pair for pair in id_names if names.issuperset(pair)), None)
    return labelled(found, PairColumns(*ids) if ids else PairColumns())[0], "id" if ids else "text"


def evaluate(questions: DataFrame, pairs: DataFrame, by: str) -> dict[str, Any]:
    """A pair counts as found if its questions share a group. Merges with no label go unjudged."""
    groups = questions.groupBy(F.col(by).cast("string").alias("named")).agg(F.min("cluster_id"))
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
    return {
        "pairs": sum(counts.values()) - unknown,
        "pairs_not_in_corpus": unknown,
        **confusion.metrics(),
    }
