from collections import Counter

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from wed_spark.report.piles import sifted, tops
from wed_spark.report.survey import EVERYONE, MERGES, SAMPLE, Cell

HEIGHTS = [{MERGES: 5, SAMPLE: 2}, {MERGES: 3}]


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(1, 5))
def test_sifting_in_parts_keeps_the_top_of_each_pile_and_every_count(seed, parts):
    random = np.random.default_rng(seed)
    rows = [
        dict.fromkeys(Cell._fields, False)
        | {"tenant": random.choice([None, "a", "b"]), "posts": 1, "seq": seq, "step": seq % 3}
        | {f"in_{pile}": random.choice([None, 0.5, 1.0, 2.0]) for pile in HEIGHTS[0]}
        for seq in random.permutation(60).tolist()
    ]
    posts = pa.Table.from_pylist(rows)
    at = posts.schema.get_field_index("posts")  # Spark knows that this is never null
    posts = posts.cast(posts.schema.set(at, pa.field("posts", pa.int64(), False)))
    held = []
    for some in np.array_split(np.arange(60), parts):
        held = [sifted([*held, posts.take(some)], HEIGHTS)]
    kept = sifted(held, HEIGHTS)
    found = {key: kept["seq"].take(at).to_pylist() for key, at in tops(kept, HEIGHTS).items()}

    def first(pile, count, **alike):
        own = [row for row in rows if row[f"in_{pile}"] and alike.items() <= row.items()]
        return [seq for _, seq in sorted((row[f"in_{pile}"], row["seq"]) for row in own)[:count]]

    assert found[EVERYONE, MERGES] == first(MERGES, 5)
    assert found[EVERYONE, SAMPLE] == [seq for n in range(3) for seq in first(SAMPLE, 2, step=n)]
    assert found["a", MERGES] == first(MERGES, 3, tenant="a") and not found["a", SAMPLE]
    counts = {row["tenant"]: row["posts"] for row in kept.to_pylist() if row["seq"] is None}
    assert counts == Counter(row["tenant"] for row in rows)
