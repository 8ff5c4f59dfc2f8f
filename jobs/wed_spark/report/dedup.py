"""The report of `wed dedup`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from wed_spark.model.explaining import explain
from wed_spark.model.loading import Model
from wed_spark.report.page import BLUE, chart, render

_BANDS = {2: "2", 3: "3", 4: "4", 5: "5–9", 10: "10–19", 20: "20–49", 50: "50–99", 100: "100+"}


def dedup_report(
    summary: dict[str, Any],
    groups: list[dict[str, Any]],
    examples: Sequence[tuple[str, str]],
    model: Model,
) -> str:
    """Render the page."""
    charts: dict[str, Markup] = {}
    if summary["groups"]:
        banded = Counter[int]()
        for size, count in summary["group_sizes"].items():
            banded[max(start for start in _BANDS if start <= int(size))] += count
        with chart(charts, "sizes", (8, 3)) as axes:
            bars = axes.bar(list(_BANDS.values()), [banded[start] for start in _BANDS], color=BLUE)
            axes.bar_label(bars, fmt="{:,.0f}")
            axes.set(xlabel="questions in the group", ylabel="groups")
            axes.locator_params(axis="y", integer=True)
    return render(
        "dedup.html",
        summary=summary,
        charts=charts,
        groups=groups,
        examples=[explain(model, *pair) for pair in examples],
    )
