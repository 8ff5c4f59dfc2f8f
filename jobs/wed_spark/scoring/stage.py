"""`WedScorer`, the scorer as a stage of a pyspark.ml Pipeline."""

import json
import os
from typing import Any

from pyspark.ml import Transformer
from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from wed_spark.model.loading import Model, read_spec, with_vectors
from wed_spark.model.spec import ModelSpec
from wed_spark.scoring.pairs import score_pairs


def _param(name: str, doc: str, converter: Any = TypeConverters.toString) -> "Param[Any]":
    return Param(Params._dummy(), name, doc, converter)  # type: ignore[attr-defined]


class WedScorer(Transformer, DefaultParamsReadable["WedScorer"], DefaultParamsWritable):
    """Adds the columns of `score_pairs`, and two doubles without nulls for Spark's evaluators.

    The stage keeps the model's whole JSON, so a saved pipeline does not change when `default`
    does, and needs only the vectors to stay where they are.
    """

    leftCol = _param("leftCol", "the column of the first text")
    rightCol = _param("rightCol", "the column of the second text")
    modelJson = _param("modelJson", "the content of the model file")
    threshold = _param("threshold", "overrules the model's threshold", TypeConverters.toFloat)
    predictionCol = _param("predictionCol", "1.0 for a duplicate, else 0.0")
    rawPredictionCol = _param("rawPredictionCol", "the score, or 0.0 where there is none")

    def __init__(
        self,
        *,
        leftCol: str = "question1",
        rightCol: str = "question2",
        model: "Model | str | os.PathLike[str]" = "default",
        threshold: float | None = None,
        predictionCol: str = "prediction",
        rawPredictionCol: str = "rawPrediction",
    ) -> None:
        super().__init__()
        spec = model.spec if isinstance(model, Model) else read_spec(os.fspath(model))
        self._set(leftCol=leftCol, rightCol=rightCol, modelJson=spec.to_text())
        self._set(predictionCol=predictionCol, rawPredictionCol=rawPredictionCol)
        if threshold is not None:
            self._set(threshold=threshold)
        self._opened = {spec.to_text(): model} if isinstance(model, Model) else {}

    def _transform(self, dataset: DataFrame) -> DataFrame:
        text = self.getOrDefault(self.modelJson)
        if text not in self._opened:
            self._opened = {text: with_vectors(ModelSpec.from_json(json.loads(text)))}
        threshold = self.getOrDefault(self.threshold) if self.isSet(self.threshold) else None
        left, right = self.getOrDefault(self.leftCol), self.getOrDefault(self.rightCol)
        return score_pairs(
            dataset, left, right, self._opened[text], threshold=threshold
        ).withColumns(
            {
                self.getOrDefault(self.predictionCol): F.coalesce(
                    F.col("wed_duplicate").cast("double"), F.lit(0.0)
                ),
                self.getOrDefault(self.rawPredictionCol): F.coalesce("wed_score", F.lit(0.0)),
            }
        )
