"""The report of `wed score`, and the charts that `wed compare` shares with it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from wed_spark.model.explaining import Explanation, explain
from wed_spark.model.loading import Model
from wed_spark.report.page import BLUE, GREY, ORANGE, chart, legend_above, render

Samples = Mapping[str, Sequence[tuple[str, str]]]


def score_report(
    summary: dict[str, Any], cells: pd.DataFrame, samples: Samples, model: Model
) -> str:
    """Render the page. `cells` has score, label (-1 for none), conflict and rows."""
    return render(
        "score.html",
        summary=summary,
        charts=score_charts(cells, model.threshold),
        examples=explained(samples, model),
    )


def explained(samples: Samples, model: Model) -> dict[str, list[Explanation]]:
    """Align each sampled pair."""
    return {name: [explain(model, *pair) for pair in pairs] for name, pairs in samples.items()}


def score_charts(cells: pd.DataFrame, threshold: float) -> dict[str, Markup]:
    """Draw the scores, and what each threshold would give."""
    charts: dict[str, Markup] = {}
    if cells.empty:
        return charts
    start = min(np.floor(cells.score.min() * 10) / 10, np.floor(threshold * 10) / 10, 0.9)
    labelled = cells[cells.label >= 0]
    with chart(charts, "histogram") as axes:
        edges = np.linspace(start, 1, 51)
        unlabelled = "unlabelled" if len(labelled) else "all pairs"
        for label, name, colour in (
            (0, "labelled different", ORANGE),
            (1, "labelled duplicate", BLUE),
            (-1, unlabelled, GREY),
        ):
            if len(some := cells[cells.label == label]):
                axes.stairs(
                    np.histogram(some.score, edges, weights=some.rows)[0],
                    edges,
                    fill=True,
                    alpha=0.55,
                    color=colour,
                    label=name,
                )
        axes.axvline(threshold, color="black", linestyle="--", linewidth=1, label="threshold")
        axes.set(xlabel="score", ylabel="pairs", xlim=(start, 1))
        legend_above(axes)
    with chart(charts, "thresholds") as axes:
        cuts = np.linspace(start, 1, 201)
        if len(labelled):
            hits, false = (_accepted(labelled[labelled.label == label], cuts) for label in (1, 0))
            positives, negatives = (
                labelled.rows[labelled.label == label].sum() for label in (1, 0)
            )
            axes.plot(
                cuts,
                hits / np.where(hits + false > 0, hits + false, np.nan),
                color=BLUE,
                label="precision",
            )
            axes.plot(cuts, hits / (positives or np.nan), color=ORANGE, label="recall")
            axes.plot(
                cuts,
                (hits + negatives - false) / (positives + negatives),
                color=GREY,
                label="accuracy",
            )
        else:
            axes.plot(
                cuts,
                _accepted(cells, cuts) / cells.rows.sum(),
                color=BLUE,
                label="share of pairs called duplicates",
            )
        axes.axvline(threshold, color="black", linestyle="--", linewidth=1, label="threshold")
        axes.set(xlabel="threshold", xlim=(start, 1), ylim=(0, 1.02))
        axes.grid(alpha=0.25)
        legend_above(axes)
    return charts


def _accepted(cells: pd.DataFrame, cuts: Any) -> Any:
    """Count the pairs that each threshold would call duplicates."""
    free = cells[cells.conflict == ""]
    return np.histogram(free.score, np.r_[cuts, 2], weights=free.rows)[0][::-1].cumsum()[::-1]
