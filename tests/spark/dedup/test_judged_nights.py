"""The judge in the jobs: the engine's groups, times, suggestions, and a default that moves on."""

import csv
import json
import shutil
from datetime import date, datetime, timezone
from pathlib import Path

import pandas as pd
import pytest

from tests.samples import GOLDEN, corpus, parquet, rows_of, summary_of
from tests.spark.dedup.states import FAULTS, changes, files_holding, groups, latest
from wed_spark import WedError, build_corpus, find_duplicates, open_corpus, update_duplicates
from wed_spark.engine.times import seconds_of
from wed_spark.questions import times
from wed_spark.questions.sharding import _one_key_each
from wed_spark.questions.work import Work

POSTS = Path(__file__).parents[1] / "engine" / "posts"


def test_each_tenant_gets_the_groups_that_it_gets_alone_in_memory(dedup, tmp_path):
    files = [*POSTS.glob("*.csv"), *(FAULTS / f"html-{part}.csv" for part in ("bodies", "titles"))]
    sites = {file.stem: pd.read_csv(file, dtype=str) for file in files}
    sites["floor-a"] = pd.read_csv(FAULTS / "floor-a.csv", dtype=str)
    pd.concat(rows.assign(site=site) for site, rows in sites.items()).to_csv(tmp_path / "all.csv")
    flags = "--body", "body", "--within", "site", "--id", "site", "qid"
    dedup("--input", tmp_path / "all.csv", *flags).done()
    state, wanted = tmp_path / "state", []
    for site, rows in sites.items():
        alone = build_corpus(rows.question, rows.qid, rows.get("body")).duplicates()
        wanted += [(f"{site}:{a}", f"{site}:{b}", *rest) for a, b, *rest in alone.values.tolist()]
    assert sorted(tuple(row.values())[:4] for row in rows_of(latest(state) / "clusters")) == sorted(
        wanted
    )
    assert sorted(map(tuple, open_corpus(state).duplicates().values.tolist())) == sorted(wanted)
    assert not [row for row in wanted if row[0].startswith("html-") and row[0] != row[1]]


def test_a_corpus_with_cells_gets_the_engines_groups_and_a_small_night_finds_them(dedup, tmp_path):
    rows, state = corpus(41_000), tmp_path / "state"
    rows["question"] += [f" Model {n * 7_919 % 61}" for n in range(len(rows))]
    parquet(tmp_path / "all.parquet", rows.to_dict("list"))
    dedup("--input", tmp_path / "all.parquet").done()
    alone, index = build_corpus(rows.question).duplicates(), summary_of(latest(state))["index"]
    assert groups(state) == dict(zip(alone.id, alone.cluster_id, strict=True))
    assert index["cells"] > index["probes"] and index["recall"] >= 0.95
    assert (alone.basis == "score").sum() > 200

    night = {
        "qid": [40, 41, 60, -1],
        "question": [*rows.question[40:42], "Is Mars red?", rows.question[7]],
    }
    dedup("--input", parquet(tmp_path / "few.parquet", night)).done()
    counts = summary_of(latest(state))["rows"]
    assert (counts["new"], counts["unchanged"], counts["edited"]) == (1, 2, 1)
    assert groups(state)[-1] == alone.cluster_id[7]
    assert sum(len(rows_of(file)) for file in state.glob("segments/2-*/*.parquet")) < 20


def test_a_copy_that_the_window_parts_from_its_original_names_its_own_group(dedup, file, tmp_path):
    days = "01-01", "01-20", "02-05", "02-06"
    lines = [f"{id},Publish the release notes,2024-{day}" for id, day in enumerate(days, 1)]
    posts = file("posts.csv", "qid,question,at", *lines)
    dedup("--input", posts, "--time", "at", "--window", 30).done()
    assert groups(tmp_path / "state") == {"1": "1", "2": "1", "3": "3", "4": "3"}


def test_a_window_parts_tasks_that_recur_and_groups_count_their_weeks(dedup, file, tmp_path):
    state, task = tmp_path / "state", "Publish the release notes"
    days = {5: "01-01", 4: "01-20", 3: "03-01", 2: "03-10", 1: "03-14"}
    lines = [f"{id},{task},2024-{day}" for id, day in days.items()]
    posts = file("posts.csv", "qid,question,at", *lines, f"6,{task},9/1/2024")
    dedup("--input", posts, "--window", 30).refused("--window needs", "--time")
    dedup("--input", posts, "--time", "at", "--window", "soon").refused("--window is soon")
    dedup("--input", posts, "--time", "at", "--window", 30).done()
    assert groups(state) == {"5": "5", "4": "5", "3": "3", "2": "3", "1": "3"}
    assert "2024-09-01" in rows_of(latest(state) / "rejected")[0]["reason"]
    march = rows_of(latest(state) / "groups", by="cluster_id")[0]
    assert [march.pop(end).date() for end in ("first", "last")] == [
        date(2024, 3, 1),
        date(2024, 3, 14),
    ]
    assert march == {"cluster_id": "3", "best_id": "3", "best_text": task, "size": 3} | {
        "last_7_days": 2,
        "previous_7_days": 1,
    }
    dedup(
        "--input",
        file("more.csv", "qid,question,at", f"7,{task},2024-03-25", f"8,{task},2024-04-05"),
    ).done()
    assert (groups(state)["7"], groups(state)["8"]) == ("3", "8")


def test_a_notebook_gets_suggestions_which_a_removal_erases(spark, forum):
    asked = [("20", "Can you ship a sofa to Norway by boat?"), ("21", "Who painted the ceiling?")]
    frame = spark.createDataFrame(asked, "key string, question string").cache()
    run = update_duplicates(frame, forum, id="key")
    [row] = run.suggestions.collect()
    assert (run.number, row.id, row.rank, row.match_text) == (2, "20", 1, "Do you ship to Norway?")
    assert (
        any("Norway" in reason for reason in row.reasons)
        and row.wed_score < run.summary["threshold"]
    )
    assert run.clusters.count() == 10 and run.groups.count() == run.matches.count() == 0
    assert frame.storageLevel.useMemory and not spark.catalog.listTables(pattern="questions_*")
    assert update_duplicates(frame.unpersist(), forum).summary["run"] is None
    assert update_duplicates(None, forum, remove=row.match_id).changes.first().reason == "removed"
    assert not files_holding(forum, "Do you ship to Norway")
    with pytest.raises(WedError, match='"keep" is no flag.*keep_runs'):
        update_duplicates(frame, forum, keep=3)


@pytest.mark.parametrize("held_by", [(), ("--model", "en-1")])
def test_a_state_that_was_left_to_the_default_moves_on(dedup, file, tmp_path, held_by):
    state = shutil.copytree(GOLDEN / "state-1", tmp_path / "state")
    [part] = (state / "runs/1/state/questions").glob("*.parquet")
    rows = pd.read_parquet(part)
    rows.loc[rows.id == 21, "text"] = "Why is the sea so salty?"  # a merge that nobody would make
    rows.to_parquet(part)
    before = groups(state)
    said = dedup("--input", file("n.csv", "qid,question", "1,Is Mars red?"), *held_by).done().out
    summary = summary_of(latest(state))
    assert groups(state) == before | {1: 1} and not changes(state)
    if held_by:
        dedup("--input", file("n.csv", "qid,question", "2,Is Venus hot?")).done()
        assert summary_of(latest(state))["model"]["name"] == "en-1" and "moved_on" not in summary
        return
    assert (
        summary["model"]["name"] == "en-3" and "doubts 1 of their 3" in said and "--rebuild" in said
    )
    first = next(csv.DictReader((latest(state) / "review.csv").read_text("utf-8-sig").splitlines()))
    assert (first["qid1"], first["qid2"]) == ("20", "21")
    dedup("--rebuild").done()
    assert changes(state) == [(21, 20, 21, "rebuilt")]


def test_a_body_speaks_for_a_blank_title_and_a_duplicate_is_what_dedup_would_merge(
    dedup, wed, tmp_path
):
    state, out = tmp_path / "state", tmp_path / "out"
    dedup("--input", "bodies.csv", "--body", "body").done()
    assert groups(state) == {"1": "1", "2": "2", "3": "2"}
    wed(
        "match", "--input", FAULTS / "blank-title-query.csv", "--state", state, "--output", out
    ).done()
    assert rows_of(out / "matches", by="rank")[0]["match_id"] == "1"
    manifest = json.loads((latest(state) / "state/manifest.json").read_text())
    assert summary_of(out)["threshold"] == manifest["threshold"] > 0.5


def test_find_duplicates_takes_bodies_and_times(spark):
    rows = [(1, "Help", "My oven will not heat.", 9), (2, "Help", "I lost my passport.", 8)]
    frame = spark.createDataFrame(
        [*rows, (3, "Help", "My oven will not heat", 7)],
        "qid long, question string, body string, at long",
    )
    found = find_duplicates(frame, body="body", time="at").collect()
    assert {row.id: row.cluster_id for row in found} == {1: 3, 2: 2, 3: 3}


@pytest.mark.oldest
def test_spark_reads_times_as_python_does(spark):
    written = [
        "2024-09-01", "2024/09/01 13:30", "2024-09-01T13:30:05Z", "2024-09-01T13:30:05.250+0200",
        " 2024-09-01 13:30:05 UTC", "1/Sep/24 13:30", "01/Sep/24 1:30 PM", "1725197405",
        "1725197405250", "Sun, 1 Sep 2024 13:30:05 +0200", "",
    ]  # fmt: skip
    typed = [date(2024, 9, 1), datetime(2024, 9, 1, 13, tzinfo=timezone.utc), 1725197405 * 10**9]
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        for values in (written, *([value] for value in typed)):
            frame = spark.createDataFrame([(value,) for value in values], ["at"])
            found = [row[0] or 0 for row in frame.select(times.seconds_of(frame, "at")).collect()]
            assert found == pytest.approx(
                [seconds_of(v) if v else 0 for v in values], abs=1e-3, rel=0
            )
    finally:
        spark.conf.unset("spark.sql.session.timeZone")


def test_each_shard_gets_a_task_of_its_own(spark):
    keys = spark.createDataFrame(
        [(key,) for key in _one_key_each(Work(spark, None, 0), 7)], "task int"
    )
    assert keys.repartition(7, "task").rdd.glom().map(len).collect() == [1] * 7


def test_the_stored_state_of_format_3_goes_on(dedup, file, tmp_path):
    state = shutil.copytree(GOLDEN / "state-3", tmp_path / "state")
    before, header = groups(state), "qid,question,body,site,votes,at"
    dedup("--input", file("n.csv", header, "40,Why is the sky so blue?,,7,1,2024-02-01")).done()
    assert groups(state) == before | {40: 20} and before[11] == 11
