from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.samples import corpus, parquet, summary_of
from tests.spark.dedup.states import groups, latest
from wed_spark import WedError, find_duplicates
from wed_spark.dedup import candidates, work
from wed_spark.dedup.groups import _unsure
from wed_spark.index.reach import Reach


@pytest.mark.oldest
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


@pytest.mark.parametrize("one_task_under", [work.ONE_TASK_UNDER, 0])
def test_a_crowd_of_near_copies_is_one_group(wed, tmp_path, monkeypatch, one_task_under):
    monkeypatch.setattr(work, "ONE_TASK_UNDER", one_task_under)
    crowd = Path(__file__).with_name("near-copies.csv")
    wed("dedup", "--input", crowd, "--state", tmp_path / "state", "--model", "en-1").done()
    assert groups(tmp_path / "state") == dict.fromkeys(map(str, range(300)), "0")


@pytest.mark.parametrize("by_cell", [False, True])
def test_a_crowd_is_one_group_even_if_a_large_run_searches_again_only_once(
    wed, tmp_path, monkeypatch, by_cell
):
    if by_cell:
        monkeypatch.setattr(candidates.Candidates, "by_cell", lambda *_: True)
        monkeypatch.setattr(candidates.Queries, "broadcasts", lambda *_: 2)
    monkeypatch.setattr(work, "ONE_TASK_UNDER", 0)
    monkeypatch.setattr(work, "_MAX_BROADCAST_ROWS", 0)
    monkeypatch.setattr(candidates, "FEW_QUESTIONS", 0)
    monkeypatch.setattr("wed_spark.dedup.groups._WORTH_ANOTHER_SEARCH", 1_000)
    crowd = Path(__file__).with_name("near-copies.csv")
    wed("dedup", "--input", crowd, "--state", tmp_path / "state", "--model", "en-1").done()
    assert groups(tmp_path / "state") == dict.fromkeys(map(str, range(300)), "0")


@pytest.mark.parametrize(("many", "expected"), [(True, {3}), (False, set())])
def test_of_many_questions_one_that_matched_only_a_member_is_searched_for_once_more(
    spark, many, expected
):
    found = SimpleNamespace(work=work.Work(spark, None, 0), many=many, stride=lambda reach: 1)
    matches = found.work.listed([(2, 1), (3, 2), (4, 2)], "a long, b long")
    members, searched = (found.work.listed([(a,)], "a long") for a in (2, 4))
    unsure = _unsure(found, Reach(16, 4), members, matches.limit(0), matches, [searched])
    assert {row.a for row in unsure.collect()} == expected


def test_a_few_rows_on_a_large_state_meet_their_stored_ids_and_leave_the_session_as_it_was(
    wed, spark, tmp_path, monkeypatch
):
    state, questions = tmp_path / "state", corpus(100)
    first = parquet(tmp_path / "first.parquet", questions.to_dict("list"))
    wed("dedup", "--input", first, "--state", state, "--model", "en-1").done()
    monkeypatch.setattr(work, "ONE_TASK_UNDER", 0)
    rows = {"qid": [40, 41, 60], "question": [*questions.question[40:42], "Is Mars red?"]}
    wed("dedup", "--input", parquet(tmp_path / "few.parquet", rows), "--state", state).done()
    counts = summary_of(latest(state))["rows"]
    assert (counts["new"], counts["unchanged"], counts["edited"]) == (0, 2, 1)
    assert spark.conf.get("spark.sql.execution.arrow.maxRecordsPerBatch") == "10000"
