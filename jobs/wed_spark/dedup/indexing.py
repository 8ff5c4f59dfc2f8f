"""Embed tonight's questions, fit the cells when the corpus has outgrown them, and fill them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, IntegerType, StructField, StructType

from wed_core.arrays import Ints
from wed_spark.corpus.manifest import Columns
from wed_spark.dedup.stored import DESCRIBED
from wed_spark.dedup.work import Work, collected
from wed_spark.index.cells import cell_count, fit_cells, nearest_cells, sample_size
from wed_spark.index.embedding import BODY_CHARACTERS, describe, dimensions
from wed_spark.index.settings import IndexSettings, fit_body_floor
from wed_spark.index.vectors import blended, to_matrix
from wed_spark.model.language import Languages
from wed_spark.model.loading import Model
from wed_spark.runtime.progress import Count
from wed_spark.runtime.shipping import Shipped
from wed_spark.tables.markup import html_to_text


@dataclass(frozen=True)
class Index:
    """The settings and the centroids. `bodies` says whether any question can have a body."""

    settings: IndexSettings
    centroids: Ints
    bodies: bool

    @classmethod
    def empty(cls, model: Model, bodies: bool) -> "Index":
        """Return an index of one cell, fitted on nothing."""
        size = dimensions(model.scorer())
        return cls(IndexSettings(size), np.zeros((1, size), np.int8), bodies)

    @property
    def vector_columns(self) -> list[str]:
        """The columns that `vectors` reads."""
        return ["vector", "body_vector"] if self.bodies else ["vector"]

    def vectors(self, rows: pa.Table | pa.RecordBatch) -> Ints:
        """Return the vectors that these questions are indexed by."""
        titles, *bodies = (
            to_matrix(rows[name], self.settings.dimensions) for name in self.vector_columns
        )
        return blended(titles, bodies[0], self.settings.body_weight) if bodies else titles

    def refitted(self, questions: DataFrame, count: int) -> "Index":
        """Fit on a sample chosen by hash, which does not depend on the partitioning."""
        cells = cell_count(count)
        if cells == 1 and not self.bodies:
            settings = replace(self.settings, cells=1, fitted_on=count)
            return Index(settings, np.zeros((1, settings.dimensions), np.int8), False)
        drawn = questions.where(F.col("status") == 0).where(lottery(sample_size(cells), count))
        sample = collected(drawn.select(_ticket().alias("ticket"), *self.vector_columns)).sort_by(
            "ticket"
        )
        centroids = fit_cells(self.vectors(sample), cells)
        settings = replace(self.settings, cells=len(centroids), fitted_on=count)
        if self.bodies:
            bodies = to_matrix(sample["body_vector"], settings.dimensions)
            settings = replace(settings, body_floor=fit_body_floor(bodies))
        return Index(settings, centroids, self.bodies)

    def located(self, work: Work, questions: DataFrame, probes: int, progress: Count) -> DataFrame:
        """Add `cells`, the nearest so many, and `cell`, the first of them."""
        questions = questions.drop("cell")
        if len(self.centroids) == 1:
            return questions.withColumns({"cell": F.lit(0), "cells": F.array(F.lit(0))})

        def locate(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                cells = nearest_cells(self.vectors(batch), self.centroids, probes)
                offsets = np.arange(len(batch) + 1, dtype=np.int32) * cells.shape[1]
                progress.add(len(batch))
                yield batch.append_column("cells", pa.ListArray.from_arrays(offsets, cells.ravel()))

        schema = StructType([*questions.schema, StructField("cells", ArrayType(IntegerType()))])
        return work.keep(questions.mapInArrow(locate, schema).withColumn("cell", F.col("cells")[0]))


def _ticket() -> Column:
    return F.xxhash64(F.col("id").cast("string"))


def lottery(wanted: int, count: int, draw: int = 0) -> Column:
    """Choose about `wanted` of `count` questions by their ids. Each `draw` is independent."""
    return F.pmod(F.xxhash64(_ticket(), F.lit(draw)), F.lit(max(count, 1))) < wanted


def described(
    questions: DataFrame,
    shipped: Shipped,
    columns: Columns,
    progress: Count,
    seen: Sequence[Any] = (),
) -> DataFrame:
    """Parse the HTML of the `raw` questions, and embed those that have no `status` yet.

    `seen` may have an accumulator for each field of `Languages`.
    """
    markup = ("body" if columns.body else "text") if columns.html else None

    def embed(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            cells = dict(zip(batch.schema.names, batch.columns, strict=True))
            if markup:
                cells[markup] = _parsed(cells[markup], cells["raw"], markup == "body")
            fresh = cells["status"].is_null()
            texts = (pc.if_else(fresh, cells[name], None) for name in ("text", "body"))
            found = describe(shipped.scorer(), *texts)
            for name in DESCRIBED:
                cells[name] = pc.if_else(
                    fresh, found[name].combine_chunks().cast(cells[name].type), cells[name]
                )
            for total, more in zip(seen, Languages.of(cells["text"]) if seen else (), strict=True):
                total.add(more)
            progress.add(len(batch))
            yield pa.RecordBatch.from_arrays(list(cells.values()), schema=batch.schema)

    return questions.mapInArrow(embed, questions.schema).drop("raw")


def _parsed(texts: pa.Array, raw: pa.Array, cut: bool) -> pa.Array:
    limit = BODY_CHARACTERS if cut else None
    pairs = zip(texts.to_pylist(), raw.to_pylist(), strict=True)
    return pa.array(
        [html_to_text(t)[:limit] if t and is_raw else t for t, is_raw in pairs], texts.type
    )


def with_twins(questions: DataFrame, apart: Column) -> DataFrame:
    """Add `first` and `first_id`, of the oldest question with the same tokens.

    Only that one is searched for, and the others go where it goes. Those `apart` have no twin.
    """
    alone = F.when((F.col("status") != 0) | apart, F.col("seq"))
    same = Window.partitionBy("key", F.xxhash64("scope", "words", "body_words", alone)).orderBy(
        "seq"
    )
    so_far = same.rowsBetween(Window.unboundedPreceding, Window.currentRow)
    return questions.withColumns(
        {"first": F.first("seq").over(so_far), "first_id": F.first("id").over(so_far)}
    )
