"""Whether `wed dedup` gives the engine's groups, and what thirty nights change.

python scripts/measure_dedup.py DATA [--site hadoop] [--nights 30]
"""

import argparse
import io
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
from bench.states import clusters
from training.sites import NAMES, site

from wed_spark.cli.app import run
from wed_spark.cli.session import Session


def grouped(posts: pd.DataFrame, nights: int, work: Path) -> pd.Series:
    """Give the job the posts, oldest first, in so many nights."""
    state, source = work / f"state-{nights}", work / "night.parquet"
    named = {"body": "--body", "created": "--time"}
    flags = [
        word for name, flag in named.items() if posts[name].notna().any() for word in (flag, name)
    ]
    for rows in np.array_split(np.arange(len(posts)), nights):
        posts.iloc[rows].dropna(axis=1, how="all").to_parquet(source)
        with redirect_stdout(io.StringIO()):
            if run(["dedup", "--input", str(source), "--state", str(state), *flags]):
                raise SystemExit("wed dedup failed")
    return clusters(state).cluster_id


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/data.md describes")
    parser.add_argument("--site", choices=NAMES, default="hadoop")
    parser.add_argument("--nights", type=int, default=30)
    given = parser.parse_args()
    chosen = site(given.data, given.site)
    posts, found = chosen.posts.sort_values(["created", "qid"]), chosen.corpus().duplicates()
    alone = found.set_index("id").cluster_id.sort_index()
    session = Session("dedup", None, [str(Path(__file__))])
    session.wait()
    with tempfile.TemporaryDirectory() as folder:
        for nights in sorted({1, given.nights}):
            group = grouped(posts, nights, Path(folder))
            merged, before = group != group.index, alone != alone.index
            print(
                f"{nights} nights: {merged.sum()} merges, against {before.sum()} in memory; "
                f"{(merged & ~before).sum()} more, {(before & ~merged).sum()} fewer, and "
                f"{(merged & before & (group != alone)).sum()} into another group"
            )
    session.stop()
