"""The report of `wed compare`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from wed_core.arrays import Bools, Floats
from wed_core.metrics import Confusion
from wed_spark.model.loading import Model
from wed_spark.report.page import BLUE, GREY, chart, render
from wed_spark.report.score import explained, score_charts

_SHOWN, _MAX_SHOWN_CHARACTERS = 6, 2_000


def compare_report(
    summary: dict[str, Any],
    texts: Sequence[tuple[str, str]],
    labels: Bools,
    model: Model,
    scores: Floats,
) -> str:
    """Render the methods side by side, then one WED model in detail."""
    cells = pd.DataFrame({"score": scores, "label": labels.astype(int), "conflict": "", "rows": 1})
    charts = score_charts(cells, model.threshold)
    with chart(charts, "methods", (8, 3.8), left=0.2) as axes:
        for row, (name, method) in enumerate(summary["methods"].items()):
            colour = BLUE if name.startswith("wed") else GREY
            axes.plot(method["accuracy_interval"], [row, row], color=colour)
            axes.plot(method["accuracy"], row, "o", color=colour)
        axes.set_yticks(range(len(summary["methods"])), list(summary["methods"]))
        axes.invert_yaxis()
        axes.set(xlabel="accuracy, with its 95% interval")
        axes.grid(axis="x", alpha=0.25)

    verdicts = scores >= model.threshold
    short = np.array([max(map(len, pair)) <= _MAX_SHOWN_CHARACTERS for pair in texts])
    lists = {
        "false_positives": (verdicts & ~labels, 1.0),
        "false_negatives": (~verdicts & labels, 0.0),
        "closest": (short, model.threshold),
    }
    samples = {
        name: [
            texts[int(row)]
            for row in sorted(np.flatnonzero(chosen & short), key=np.abs(scores - aim).__getitem__)[
                :_SHOWN
            ]
        ]
        for name, (chosen, aim) in lists.items()
    }
    confusion = vars(Confusion.of(verdicts, labels))
    return render(
        "compare.html",
        summary=summary,
        charts=charts,
        confusion=confusion,
        examples=explained(samples, model),
    )
