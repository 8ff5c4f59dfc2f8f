"""A pair as a report shows it: the two texts, the verdict and its reasons."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from wed_spark.model.explaining import Explanation
from wed_spark.model.loading import Model
from wed_spark.report.marking import Piece, marked

Samples = Mapping[str, Sequence[tuple[str, str]]]


@dataclass(frozen=True)
class Example:
    """The model's explanation, and its two texts with their differences marked."""

    why: Explanation
    texts: tuple[list[Piece], list[Piece]]

    @classmethod
    def of(cls, model: Model, left: str, right: str) -> "Example":
        """Ask the model."""
        return cls(model.explain(left, right), marked(left, right))


def explained(samples: Samples, model: Model) -> dict[str, list[Example]]:
    """Explain each sampled pair, once however many lists have it."""
    distinct = {pair for pairs in samples.values() for pair in pairs}
    examples = {pair: Example.of(model, *pair) for pair in sorted(distinct)}
    return {name: [examples[pair] for pair in pairs] for name, pairs in samples.items()}
