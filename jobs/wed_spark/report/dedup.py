"""The report of `wed dedup`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from wed_spark.model.loading import Model
from wed_spark.report.examples import Example
from wed_spark.report.page import render

_BANDS = {2: "2", 3: "3", 4: "4", 5: "5–9", 10: "10–19", 20: "20–49", 50: "50–99", 100: "100+"}


def dedup_report(
    summary: dict[str, Any],
    groups: list[dict[str, Any]],
    examples: Sequence[tuple[str, str]],
    model: Model,
) -> str:
    """Render the page."""
    banded = Counter[int]()
    for size, count in summary["group_sizes"].items():
        banded[max(start for start in _BANDS if start <= int(size))] += count
    return render(
        "dedup.html",
        summary=summary,
        sizes={_BANDS[start]: banded[start] for start in sorted(banded)},
        groups=groups,
        examples=[Example.of(model, *pair) for pair in examples],
    )
