import csv
import re
import shlex

import pandas as pd

from tests.samples import ROOT, rows_of, summary_of

WEEK = (ROOT / "docs" / "moderation.md").read_text(encoding="utf-8")


def same_topic(a, b):
    """In the example forum, ids that differ only in the last digit ask the same thing."""
    return int(a) // 10 == int(b) // 10


def pairs_of(file):
    with file.open(encoding="utf-8-sig", newline="") as lines:
        return {(int(row["qid1"]), int(row["qid2"])): row for row in csv.DictReader(lines)}


def moderate(browser, run, into):
    page = browser.new_page()
    page.goto((run / "review.html").as_uri())
    assert "board" in page.inner_text("article:visible")
    for pair in pairs_of(run / "review.csv"):
        page.keyboard.press("y" if same_topic(*pair) else "n")
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(into / download.value.suggested_filename)


def test_the_forums_week_runs_as_written(wed, browser, tmp_path):
    out, runs = tmp_path / "out", tmp_path / "out" / "forum" / "runs"
    places = {"out": tmp_path, "examples": ROOT}
    for line in "".join(re.findall(r"```sh\n(.*?)```", WEEK, re.DOTALL)).splitlines():
        if "--decisions" in line:
            moderate(browser, runs / "1", out)
        words = shlex.split(line)[1:]
        wed(*(places[word.split("/")[0]] / word if "/" in word else word for word in words)).done()
    assert all((tmp_path / path).exists() for path in re.findall(r"`(out/\S*)`", WEEK))
    assert sorted(run.name for run in runs.iterdir()) == list("12345")

    decided = pairs_of(out / "decisions-run-1.csv")
    assert decided.keys() == pairs_of(runs / "1" / "review.csv").keys()
    groups = {
        n: {int(row["id"]): row["cluster_id"] for row in rows_of(runs / n / "clusters")}
        for n in "12345"
    }
    assert any((groups["1"][a] == groups["1"][b]) != same_topic(a, b) for a, b in decided)
    assert {row["reason"] for row in rows_of(runs / "2" / "changes")} == {"decided"}
    for n in "2345":
        assert all((groups[n][a] == groups[n][b]) == same_topic(a, b) for a, b in decided)
        asked = pairs_of(runs / n / "review.csv")
        assert not set(map(frozenset, asked)) & set(map(frozenset, decided))
    assert groups["5"] == groups["3"] != groups["4"]
    assert summary_of(runs / "5")["model"] == summary_of(runs / "3")["model"]
    assert summary_of(runs / "3")["model"]["tuning"]["pairs"] == len(decided)

    page = browser.new_page()
    page.goto((runs / "1" / "report.html").as_uri())
    duplicates = summary_of(runs / "1")["duplicates"]
    assert page.locator("#thresholds .chosen td").all_inner_texts()[1] == str(duplicates)
    assert "are opposites" in page.inner_text("body") or "lowers the score" in page.inner_text(
        "body"
    )
    page.goto((runs / "2" / "report.html").as_uri())
    rows = [row.split("\t") for row in page.locator("#bands tr").all_inner_texts()[1:]]
    yes = sum(same_topic(*pair) for pair in decided)
    assert [sum(int(row[n]) for row in rows) for n in (2, 3)] == [yes, len(decided) - yes]
    sizes = sorted(pd.Series(groups["2"]).value_counts(), reverse=True)[:10]
    assert re.findall(r"· (\d+) questions", page.inner_text("body")) == list(map(str, sizes))
