import json
import shutil
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import accuracy_score, roc_auc_score

from tests.samples import (
    GOLDEN,
    PAIRS,
    contents,
    labelled_pairs,
    model_file,
    parquet,
    rows_of,
    summary_of,
)
from wed_spark.storage import publishing


@pytest.fixture
def one_pair(tmp_path):
    return parquet(
        tmp_path / "one.parquet",
        {"question1": ["a cat"], "question2": ["a cat"], "is_duplicate": [0]},
    )


@pytest.mark.oldest
def test_summary_describes_the_written_scores(wed, tmp_path):
    labelled_pairs(3_000).to_parquet(tmp_path / "p.parquet")
    result = wed(
        "score", "--input", tmp_path / "p.parquet", "--output", tmp_path / "out", "--threshold", 0.8
    ).done()
    scores, summary = pd.read_parquet(tmp_path / "out" / "scores"), summary_of(tmp_path / "out")
    assert sorted(scores.id) == list(range(3_000))
    assert (
        len(list((tmp_path / "out" / "scores").glob("*.parquet"))) == 2
    )  # one row group, two cores
    duplicates = ((scores.wed_score >= 0.8) & scores.wed_conflict.isna()).sum()
    assert (summary["duplicates"], summary["threshold"]) == (duplicates, 0.8)
    assert summary["metrics"]["accuracy"] == pytest.approx(
        accuracy_score(scores.is_duplicate, scores.wed_duplicate)
    )
    assert summary["metrics"]["roc_auc"] == pytest.approx(
        roc_auc_score(scores.is_duplicate, scores.wed_score), abs=1e-3
    )
    assert summary["vectors"]["token_coverage"] == 1
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "rejected",
        "report.html",
        "scores",
        "summary.json",
    ]
    assert "--html" not in result.err and "which `default` now means" in result.err
    assert "pairs/s" in result.out and "Scoring 3,000 pairs" in result.err


@pytest.mark.oldest
def test_every_row_and_column_comes_out_unchanged(wed, tmp_path):
    columns = {
        "id": [2**53 + 1, None, 3, 4],
        "question1": ["a cat", None, "a " * 1001, "x" * 500_000],
        "question2": ["a dog", "b", "b", "b"],
        "_wed": [Decimal("1.10")] * 4,
        "a.b `c`": [[{"x": 1}]] * 4,
        "day": [date(1, 1, 1)] * 4,
        "when": pa.array([datetime(1500, 1, 2, 3)] * 4, pa.timestamp("us")),
    }
    source = parquet(tmp_path / "p.parquet", columns)
    wed("score", "--input", source, "--output", tmp_path / "out").done()
    rows = rows_of(tmp_path / "out" / "scores")
    assert [{name: row[name] for name in columns} for row in rows] == rows_of(source)
    assert [row["wed_status"] for row in rows] == ["ok", "empty", "too_long", "too_long"]
    assert {(row["wed_distance"], row["wed_score"], row["wed_duplicate"]) for row in rows[1:]} == {
        (None,) * 3
    }
    assert summary_of(tmp_path / "out")["rows"]["unscored"] == 3


def test_rejected_rows_are_written_and_counted(wed, tmp_path):
    (tmp_path / "p.tsv").write_text("1\ta\ta\n" * 200 + "0\tcut short\n")
    flags = ["--no-header", "--left", 2, "--right", 3, "--label", 1]
    wed("score", "--input", tmp_path / "p.tsv", "--output", tmp_path / "out", *flags).done()
    summary = summary_of(tmp_path / "out")
    assert [summary["rows"][name] for name in ("read", "scored", "rejected")] == [201, 200, 1]
    assert (summary["metrics"]["accuracy"], summary["metrics"]["roc_auc"]) == (1, None)  # one class
    [rejected] = rows_of(tmp_path / "out" / "rejected")
    assert (rejected["line"], rejected["raw"], rejected["reason"]) == (
        201,
        "0\tcut short",
        "2 fields where 3 belong",
    )


def test_no_rows_still_give_a_summary(wed, tmp_path):
    (tmp_path / "p.csv").write_text("question1,question2,is_duplicate\n")
    wed("score", "--input", tmp_path / "p.csv", "--output", tmp_path / "out").done()
    assert summary_of(tmp_path / "out")["rows"]["read"] == 0
    assert rows_of(tmp_path / "out" / "scores") == []


def test_failed_rerun_leaves_previous_scores_and_a_note(wed, tmp_path, one_pair):
    out = tmp_path / "out"
    wed("score", "--input", one_pair, "--output", out).done()
    (out / "notes.txt").write_text("the user's own")
    before = contents(out)
    wed("score", "--input", one_pair, "--output", out).refused("already exists", "--overwrite")
    bad = parquet(
        tmp_path / "bad.parquet",
        {"question1": ["a"], "question2": ["b"], "is_duplicate": ["maybe"]},
    )
    wed("score", "--input", bad, "--output", out, "--overwrite").refused('"maybe"', "--label")
    wed(
        "score", "--input", one_pair, "--output", out, "--overwrite", "--min-accuracy", 0.5
    ).refused("accuracy is 0.0")
    assert contents(out) == before
    assert "--min-accuracy" in json.loads((out / "failure.json").read_text())["cause"]
    wed("score", "--input", PAIRS, "--output", out, "--overwrite", "--conflicts", "none").done()
    assert [row["wed_conflict"] for row in rows_of(out / "scores")] == [None] * 30
    assert (out / "notes.txt").exists() and not (out / "failure.json").exists()


def test_mistakes_are_refused_before_any_output_is_touched(wed, tmp_path, one_pair):
    (tmp_path / "broken.json").write_text("{")
    for flags, phrase in [
        (["--input", tmp_path / "absent"], "does not exist"),
        (["--input", "nosuchfs://host/p"], "nosuchfs"),
        (["--table", "absent"], "absent"),
        ([], "--input"),
        (["--input", one_pair, "--left", "q"], "It has: question1, question2, is_duplicate"),
        (["--input", one_pair, "--label", "y"], "--label"),
        (["--input", one_pair, "--model", tmp_path / "broken.json"], "not valid JSON"),
        (["--input", one_pair, "--threshold", "nan"], "between 0 and 1"),
        (["--input", one_pair, "--conflicts", "colour"], "number, negation, direction"),
        (["--input", one_pair, "--encoding", "klingon"], "--encoding"),
    ]:
        wed("score", *flags, "--output", tmp_path / "out").refused(phrase)
        assert not (tmp_path / "out").exists()


def test_an_output_that_would_harm_other_files_is_refused(wed, tmp_path, one_pair):
    (tmp_path / "theirs" / "scores").mkdir(parents=True)
    shutil.copy(one_pair, tmp_path / "theirs" / "scores")
    (tmp_path / "link").symlink_to(tmp_path / "theirs")
    before = contents(tmp_path, but=())
    wed("score", "--input", one_pair, "--output", tmp_path, "--overwrite").refused("overlaps")
    wed("score", "--input", tmp_path / "theirs", "--output", tmp_path / "link" / "out").refused(
        "overlaps"
    )
    wed("score", "--input", one_pair, "--output", tmp_path / "theirs", "--overwrite").refused(
        "holds scores"
    )
    wed("score", "--input", PAIRS, "--output", one_pair, "--overwrite").refused("is a file")
    assert contents(tmp_path, but=()) == before


@pytest.mark.oldest
def test_input_output_model_and_vectors_can_be_hadoop_uris(wed, mounted):
    shutil.copy(PAIRS, mounted)
    wed(
        "vectors", "convert", GOLDEN / "vectors.txt", "--output", "viewfs://test/data/vectors"
    ).done()
    model_file(mounted, vectors="vectors")
    for _ in range(2):
        wed("score", "--input", "viewfs://test/data/pairs.csv", "--output", "viewfs://test/data/out",
            "--model", "viewfs://test/data/model.json", "--overwrite").done()  # fmt: skip
    assert len(rows_of(mounted / "out" / "scores")) == 30
    assert 0 < summary_of(mounted / "out")["vectors"]["token_coverage"] < 0.5


def test_a_catalog_table_is_read(wed, spark, tmp_path, one_pair):
    spark.read.parquet(str(one_pair)).write.saveAsTable("one_pair")
    wed("score", "--table", "one_pair", "--output", tmp_path / "out").done()
    assert summary_of(tmp_path / "out")["duplicates"] == 1


def test_a_rerun_after_a_kill_scores_the_rows_that_the_table_has_gained(
    wed, spark, tmp_path, one_pair, monkeypatch
):
    rows, command = spark.read.parquet(str(one_pair)), ["score", "--table", "grows", "--output"]
    rows.write.saveAsTable("grows")
    with monkeypatch.context() as patch:
        patch.setattr(publishing, "move_into_place", None)  # so it fails just after ready.json
        assert wed(*command, tmp_path / "out").status == 1
    rows.write.insertInto("grows")
    wed(*command, tmp_path / "out").done()
    assert len(rows_of(tmp_path / "out" / "scores")) == 2


def test_html_is_parsed_on_request_and_otherwise_warned_of(wed, model, tmp_path):
    page = '<div class="post"><script>track()</script><p>{}</p></div>'.format
    lefts = [page("Why is the <b>sky</b> blue?"), page(""), None, page("a") + " " * 500_000]
    rights = [page("Tea &amp; coffee"), page("a"), page("a"), page("a")]
    source = parquet(tmp_path / "p.parquet", {"question1": lefts, "question2": rights})
    command = "score", "--input", source, "--model", "en-1", "--output"
    assert "Pass --html" in wed(*command, tmp_path / "raw").done().err
    assert "Warning" not in wed(*command, tmp_path / "out", "--html").done().err
    rows = rows_of(tmp_path / "out" / "scores")
    assert [row["question1"] for row in rows] == lefts
    assert [row["wed_status"] for row in rows] == ["ok", "empty", "empty", "too_long"]
    [expected] = model.score(["Why is the sky blue?"], ["Tea & coffee"])
    assert rows[0]["wed_score"] == pytest.approx(expected, abs=1e-6)
    report = (tmp_path / "out" / "report.html").read_text()
    assert "coffee" in report and "track" not in report


def test_text_that_is_not_english_is_warned_of(wed, tmp_path):
    texts = ["Почему небо голубое?", "Why is the sky blue?"]
    source = parquet(tmp_path / "p.parquet", {"question1": texts, "question2": texts})
    assert "not English" in wed("score", "--input", source, "--output", tmp_path / "out").done().err
    assert summary_of(tmp_path / "out")["vectors"]["not_english"] == 0.5
