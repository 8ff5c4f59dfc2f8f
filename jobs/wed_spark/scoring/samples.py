"""The few pairs that a report shows: the worst errors and the closest calls."""

import numpy as np
import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from wed_spark.runtime.columns import as_text
from wed_spark.scoring.tally import BINS, Tally

SHOWN = 8
_MAX_SHOWN_CHARACTERS = 2_000
_CANDIDATES = 200  # about as many are fetched for each list


def telling_pairs(
    scores: DataFrame, left: str, right: str, label: Column, tally: Tally, threshold: float
) -> dict[str, list[tuple[str, str]]]:
    """Return each list's pairs, in one pass: the tally says which scores they must have."""
    cells, score = tally.scored, F.col("wed_score")
    bin, duplicate = F.floor(score * BINS), F.col("wed_duplicate")
    lists: dict[str, tuple[pd.DataFrame, Column, float]] = {
        "false_positives": (cells[cells.duplicate & (cells.label == 0)], duplicate & ~label, 1.0),
        "false_negatives": (cells[~cells.duplicate & (cells.label == 1)], ~duplicate & label, 0.0),
        "closest": (cells, F.lit(True), threshold),
        "conflicts": (cells[cells.conflict != ""], F.col("wed_conflict").isNotNull(), 1.0),
    }
    lottery = F.pmod(F.xxhash64(as_text(left), as_text(right)), F.lit(2**31)) / 2**31
    wanted = {}
    for name, (eligible, condition, aim) in lists.items():
        if len(eligible):
            rows_at = eligible.rows.groupby((eligible.bin - round(aim * BINS)).abs()).sum().cumsum()
            last = min(int(np.searchsorted(rows_at, SHOWN)), len(rows_at) - 1)
            near = F.abs(bin - round(aim * BINS)) <= int(rows_at.index[last])
            wanted[name] = near & condition & (lottery < _CANDIDATES / int(rows_at.iloc[last]))
    if not wanted:
        return {}
    texts = [F.substring(as_text(name), 1, _MAX_SHOWN_CHARACTERS + 1) for name in (left, right)]
    chosen = scores.where(F.greatest(F.lit(False), *wanted.values())).select(
        *texts, score, *wanted.values()
    )
    rows = [
        row
        for row in chosen.distinct().collect()
        if max(len(row[0]), len(row[1])) <= _MAX_SHOWN_CHARACTERS
    ]
    return {
        name: [
            row[:2]
            for row in sorted(
                (r for r in rows if r[at]), key=lambda r: (abs(r[2] - lists[name][2]), r[:2])
            )[:SHOWN]
        ]
        for at, name in enumerate(wanted, 3)
    }
