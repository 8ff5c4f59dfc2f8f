import random

import numpy as np
import pyarrow as pa
import pytest

from tests.samples import corpus
from wed_spark import WedError, find_duplicates
from wed_spark.dedup import neighbours
from wed_spark.dedup.groups import members

MATCHES = "a long, b long, b_stored boolean, wed_score double"


def test_a_chain_does_not_join_its_ends(spark):
    chain = spark.createDataFrame(
        [(2, 1, False, 0.9), (2, 3, False, 0.99), (4, 3, False, 0.9), (5, 9, True, 0.9)], MATCHES
    )
    assert sorted(map(tuple, members(chain).collect())) == [(2, 1, 0.9), (4, 3, 0.9), (5, 9, 0.9)]


def test_every_member_matches_a_question_that_is_kept(spark):
    rng = random.Random(0)
    edges = {tuple(sorted(rng.sample(range(300), 2))) for _ in range(500)} | {
        (n, n + 1) for n in range(300, 340)
    }
    found = members(
        spark.createDataFrame([(a, b, False, 0.9) for a, b in edges], MATCHES)
    ).collect()
    joined = {row.id: row.cluster_id for row in found}
    assert len(joined) == len(found) > 100
    assert all((kept, id) in edges and kept not in joined for id, kept in joined.items())


def test_the_slices_of_oversized_cells_do_not_depend_on_the_batches(monkeypatch):
    monkeypatch.setattr(neighbours, "SLICE", 10)
    monkeypatch.setattr(neighbours, "_ROWS_AT_ONCE", 7)
    table = pa.table({"cell": np.repeat(range(5), [3, 47, 10, 11, 1]), "row": range(72)})

    def slices(size):
        return [
            tuple(some["row"].to_pylist()[rows])
            for some, cut in neighbours._whole_slices(table.to_batches(size))
            for rows in cut
        ]

    assert slices(1) == slices(13) == slices(100)
    assert {row for rows in slices(1) for row in rows} == set(range(72))
    assert max(map(len, slices(1))) == 10


@pytest.mark.oldest
def test_groups_hold_against_the_kept_question_under_any_partitioning(spark, model):
    questions = corpus(2_500)
    frame = spark.createDataFrame(questions)
    one, other = (
        find_duplicates(f, model=model).toPandas().set_index("id").sort_index()
        for f in (frame.coalesce(1), frame.repartition(5))
    )
    assert list(one.cluster_id) == list(other.cluster_id)
    assert list(one.index) == list(questions.qid)
    verdicts = model.judge(questions.question, questions.question[one.cluster_id])
    assert verdicts.duplicate(model.spec.dedup_threshold).all()
    assert list(one.wed_score) == pytest.approx(list(verdicts.score), abs=1e-5)
    assert (one.cluster_id[one.cluster_id].to_numpy() == one.cluster_id.to_numpy()).all()
    assert one.cluster_id.nunique() < 0.8 * questions.question.nunique()
    assert spark.sparkContext._jsc.getPersistentRDDs().isEmpty()


def test_scopes_stay_apart_and_unscorable_questions_stand_alone(spark):
    long = "a " * 1001
    rows = [
        ("9", "Why?", "x"),
        ("10", "why ?", "x"),
        ("c", "Why?", None),
        ("d", "", "x"),
        ("e", None, "x"),
        ("f", long, "x"),
        ("g", long, "x"),
    ]
    frame = spark.createDataFrame(rows, "key string, body string, site string")
    found = {
        row.id: row[1:] for row in find_duplicates(frame, "key", "body", within="site").collect()
    }
    assert found == {"9": ("9", 1), "10": ("9", 1), "c": ("c", 1)} | {
        id: (id, None) for id in "defg"
    }
    with pytest.raises(WedError, match="two texts"):
        find_duplicates(frame, "site", "body")
