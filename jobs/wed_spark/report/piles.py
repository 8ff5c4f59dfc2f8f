"""Keep the top of each pile, and count the other posts. What is kept can be sifted again."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from wed_core.arrays import Ints
from wed_spark.engine.sorting import places_in
from wed_spark.engine.statistics import rows_by_scope
from wed_spark.report.survey import EVERYONE, SAMPLE, Cell

Heights = Sequence[Mapping[str, int]]  # of everyone's piles, and of a tenant's


def tops(posts: pa.Table, heights: Heights) -> dict[tuple[str, str], Ints]:
    """Return the rows in each audience's piles, in order.

    A post has a column `in_…` for each pile: its priority, the lowest first, or else null.
    """
    seq, step = (posts[name].fill_null(0).to_numpy() for name in ("seq", "step"))
    audiences = {EVERYONE: np.arange(len(posts))} | rows_by_scope(posts["tenant"].fill_null(""))
    audiences.pop("", None)  # the tenants without pages
    found = {}
    for pile in heights[0]:
        priority, part = posts[f"in_{pile}"].to_numpy(), step * (pile == SAMPLE)
        for audience, rows in audiences.items():
            rows = rows[~np.isnan(priority[rows])]
            rows = rows[np.lexsort((seq[rows], priority[rows], part[rows]))]
            height = heights[audience != EVERYONE].get(pile, 0)
            found[audience, pile] = rows[places_in(part[rows]) < height]
    return found


def sifted(parts: Sequence[pa.Table], heights: Heights) -> pa.Table:
    """Return a row for each `Cell`, which has no `seq`, and the `tops`, which count no `posts`."""
    posts = pa.concat_tables(parts, promote_options="default")
    cells = posts.group_by(Cell._fields[:-1], use_threads=False).aggregate([("posts", "sum")])
    kept = posts.take(np.unique(np.concatenate([*tops(posts, heights).values()])))
    both = kept.drop_columns("posts"), cells.rename_columns(Cell._fields)
    return pa.concat_tables(both, promote_options="default").select(posts.schema.names)
