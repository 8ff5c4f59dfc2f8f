from pathlib import Path

import numpy as np
import pytest

from tests.samples import corpus
from tests.spark.dedup.states import groups
from wed_spark import WedError, find_duplicates
from wed_spark.dedup.groups import audit_size
from wed_spark.dedup.posts import Posts
from wed_spark.engine.statistics import Tenant
from wed_spark.state.manifest import Totals


def test_groups_hold_against_the_kept_question_under_any_partitioning(spark, model):
    questions = corpus(2_500)
    frame, persisted = spark.createDataFrame(questions), spark.sparkContext._jsc.getPersistentRDDs
    before = set(persisted())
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
    assert set(persisted()) <= before


def test_scopes_stay_apart_and_blank_questions_stand_alone(spark):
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
    merged = {"9": ("9", 1), "10": ("9", 1), "c": ("c", 1), "f": ("f", 1), "g": ("f", 1)}
    assert found == merged | {id: (id, None) for id in "de"}
    with pytest.raises(WedError, match="two texts"):
        find_duplicates(frame, "site", "body")


def test_a_crowd_of_near_copies_is_one_group(wed, tmp_path):
    crowd = Path(__file__).with_name("near-copies.csv")
    wed("dedup", "--input", crowd, "--state", tmp_path / "state", "--model", "en-1").done()
    assert groups(tmp_path / "state") == dict.fromkeys(map(str, range(300)), "0")


@pytest.mark.parametrize(
    ("new", "stored", "duplicates", "audited"),
    [
        (5_000_000, 0, 0, 2_000),
        (1_000, 100_000, 5_000, 0),  # which would hold five matches
        (1_000, 100_000, 30_000, 100),
        (90_000, 10, 0, 2_000),  # a few posts say nothing of many
    ],
)
def test_a_run_checks_its_index_where_a_sample_can_tell(new, stored, duplicates, audited):
    posts = Posts(None, {"": Tenant(new + stored, centroids=np.ones((9, 4)))}, None, new)
    assert audit_size(posts, Totals(stored, 1, duplicates) if stored else None) == audited
