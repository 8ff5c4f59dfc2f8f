"""An inverted-file index over summed vectors: a question has a home cell and probes a few."""

import warnings
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import (
    ArrayType,
    DoubleType,
    IntegerType,
    StringType,
    StructField,
    StructType,
)

from wed_core.arrays import Floats, Ints
from wed_core.baselines import text_directions
from wed_core.lexicon import Lexicon
from wed_core.texts import Texts
from wed_spark.model.encoder import OK, Encoder, as_arrow
from wed_spark.model.loading import Model
from wed_spark.model.spec import synonym_heads
from wed_spark.runtime.columns import as_text
from wed_spark.runtime.shipping import Shipped

# Directions are rounded to whole numbers on this scale. Their dot products are then exact in
# float32, so no choice of cell or neighbour depends on how the rows were batched.
SCALE = 2_048
PROBES = 3
_QUESTIONS_PER_CELL, _MAX_CELLS = 400, 4_096
_SAMPLE_PER_CELL, _MAX_SAMPLE = 40, 100_000
_ROWS_AT_ONCE = 4_096


def directions(texts: Texts, lexicon: Lexicon) -> Floats:
    """Return each text's direction. Texts without any known word share one, so that they meet."""
    units = text_directions(texts, lexicon.units, lexicon.norms)
    units[~units.any(axis=1)] = units.shape[1] ** -0.5
    return np.rint(units * SCALE)


def embed(encoder: Encoder, texts: pa.Array) -> Floats:
    """Return the directions of the texts that can be scored."""
    parts = [
        directions(side.take(status == OK), encoder.lexicon)
        for _, (side,), status in encoder.batches(texts)
    ]
    return (
        np.concatenate(parts)
        if parts
        else np.zeros((0, encoder.lexicon.units.shape[1]), np.float32)
    )


def fit_centroids(questions: DataFrame, count: int, model: Model) -> Ints:
    """Cluster a sample chosen by hash. Spark's own KMeans varies with the partitioning."""
    cells = min(count // _QUESTIONS_PER_CELL, _MAX_CELLS)
    single = np.zeros((1, model.table.dimensions), np.int16)
    if cells <= PROBES:
        return single
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    size = min(cells * _SAMPLE_PER_CELL, _MAX_SAMPLE)
    texts = questions.select(F.substring("text", 1, 500).alias("text")).where("text is not null")
    lottery = F.pmod(F.xxhash64("text"), F.lit(count))
    rows = texts.where(lottery < size).distinct().orderBy(lottery, "text").limit(size).collect()
    encoder = Encoder(model.table, model.spec.weights, synonym_heads(model.spec.synonyms))
    sample = embed(encoder, as_arrow([row[0] for row in rows])) / SCALE
    if len(sample) <= PROBES:
        return single
    # With several threads the order of the sums, and so the result, would vary between runs.
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # fewer distinct points than cells does no harm
        means = KMeans(
            min(cells, len(sample)), init="random", n_init=1, max_iter=10, random_state=0
        ).fit(sample)
    centres = means.cluster_centers_
    return np.rint(
        centres * SCALE / np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-9)
    ).astype(np.int16)


def located(questions: DataFrame, centroids: Ints, shipped: Shipped) -> DataFrame:
    """Add `key`, equal for equal tokens in one scope; `cells`, nearest first; and `place`.

    `place` is the position along one fixed direction, by which an oversized cell is cut up.
    The key is null for a text that is empty or too long.
    """
    added = [
        StructField("tokens", StringType()),
        StructField("cells", ArrayType(IntegerType())),
        StructField("place", DoubleType()),
    ]

    def locate(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        encoder = shipped.scorer().encoder
        for batch in batches:
            for rows, (texts,), status in encoder.batches(as_arrow(batch.column("cut"))):
                part = batch.slice(rows.start, len(texts))
                texts = Texts(texts.ids, texts.starts, texts.lengths * (status == OK))
                columns = [
                    _spelled(texts, encoder.lexicon),
                    *_cells(texts, encoder.lexicon, centroids),
                ]
                names = part.schema.names[:-1] + [field.name for field in added]
                yield pa.RecordBatch.from_arrays(part.columns[:-1] + columns, names)

    schema = StructType([*questions.schema, *added])
    found = questions.withColumn("cut", as_text("text")).mapInArrow(locate, schema)
    key = F.when(F.col("tokens") != "", F.unhex(F.md5(F.concat_ws("\n", "scope", "tokens"))))
    return found.withColumn("key", key).drop("tokens")


def _spelled(texts: Texts, lexicon: Lexicon) -> pa.Array:
    tokens = pa.array(lexicon.words, pa.string()).take(texts.flat()[1])
    offsets = np.r_[0, np.cumsum(texts.lengths)].astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, tokens), " ")


def _cells(texts: Texts, lexicon: Lexicon, centroids: Ints) -> list[pa.Array]:
    centres, probes = centroids.astype(np.float32).T, min(PROBES, len(centroids))
    axis = (np.arange(len(centres)) ** 2 * 7_919 % 17 - 8).astype(np.float32)
    cells, place = np.zeros((len(texts), probes), np.int32), np.zeros(len(texts))
    for start in range(0, len(texts), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        vectors = directions(texts.take(rows), lexicon)
        cells[rows], place[rows] = best_columns(vectors @ centres, probes)[0], vectors @ axis
    offsets = np.arange(len(texts) + 1, dtype=np.int32) * probes
    return [pa.ListArray.from_arrays(offsets, cells.ravel()), pa.array(place)]


def best_columns(values: Floats, count: int) -> tuple[Ints, Floats]:
    """Return each row's greatest columns and values. Ties go to the first. Spoils `values`."""
    rows = np.arange(len(values))
    columns, best = (
        np.zeros((len(values), count), np.int64),
        np.zeros((len(values), count), np.float32),
    )
    for rank in range(count):
        columns[:, rank] = values.argmax(axis=1)
        best[:, rank] = values[rows, columns[:, rank]]
        values[rows, columns[:, rank]] = -np.inf
    return columns, best
