import csv
import io
import re
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.samples import parquet, rows_of, summary_of
from wed_spark.errors import WedError
from wed_spark.report.links import address, check_link
from wed_spark.report.moderating import merges_page, review_page
from wed_spark.report.page import Heading
from wed_spark.report.queue import Question
from wed_spark.report.sheet import Call, Post, inert_id, review_csv
from wed_spark.report.survey import EVERYONE, NEWEST, SAMPLE, SUGGESTED, Cell, Entry, Survey

HOSTILE = [
    '</script><img src=x onerror="document.title=1"><script>document.title=2</script><!--',
    '=HYPERLINK("x", "y"), "quoted";\tand\r\na second line \\',
    "{{ 7*7 }} &lt;b&gt; ${alert(1)} \u2028 \u202eesrever 😀",
    "W" * 400,
]
CALLS = [
    Call(
        Post(f"-{n}", f"How do I buy {text}", text, {text: text}),
        Post(text, f"How do I sell {text}", None, {"votes": "7", "blank": None}),
        0.9,
        merged=False,
        stop="opposite",
        reasons=(text,),
    )
    for n, text in enumerate(HOSTILE, 1)
]
LINK = "https://forum.example/t/{id}?a='\"><img/src=x>"
HEADING, NOBODY = Heading(7, 0.8, LINK), Survey([], {}, {})


def table(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline="")))


def saved(page):
    with page.expect_download() as download:
        page.click("#save")
    return download.value.path().read_bytes().decode()


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)


@pytest.fixture
def opened(browser, tmp_path):
    context, faults = browser.new_context(viewport={"width": 360, "height": 640}), []

    def open_page(calls=CALLS, script="", html=None):
        file, questions = tmp_path / "page.html", [Question(SAMPLE, [call]) for call in calls]
        file.write_text(html or review_page(HEADING, questions, NOBODY, 10**7), encoding="utf-8")
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", faults.append)
        page.on("request", lambda sent: sent.url == file.as_uri() or faults.append(sent.url))
        page.add_init_script(script)
        page.goto(file.as_uri())
        return page

    yield open_page
    context.close()
    assert not faults


def test_hostile_text_stays_text_and_fits_a_phone(opened):
    page = opened()
    for text in HOSTILE:
        pair = page.locator("article:visible")
        assert pair.locator(".text mark").all_inner_texts() == ["sell", "buy"]
        assert pair.text_content().count(text.replace("\r", "")) == 7
        assert "votes 7" in pair.inner_text() and "blank" not in pair.inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        for name in ("no", "skip", "back"):
            box = page.locator(f"#{name}").bounding_box()
            assert box["y"] + box["height"] <= 640 and box["height"] >= 44
        page.click("#no")
    assert (page.title(), page.locator("img").count()) == ("Review of run 7", 0)
    assert table(saved(page)) == [row | {"is_duplicate": "no"} for row in table(review_csv(CALLS))]


def test_a_long_body_keeps_its_lines_and_shows_whole_on_request(opened):
    body = "".join(f"  at Main.run:{n}\r\n" for n in range(90))
    page = opened([Call(Post("1", "Why?", body), Post("2", "How?", "x " * 20_000), 0.9, True)])
    huge, trace = page.locator(".body").all()
    assert trace.inner_text().splitlines()[-1] == "  at Main.run:5 …"
    assert trace.evaluate("body => body.scrollHeight <= body.clientHeight")
    press(page, "m")
    assert trace.inner_text().splitlines() == body.strip().splitlines()
    assert huge.inner_text().endswith("[Cut here: the rest is too long for this page.]")


def test_one_of_three_suggestions_is_chosen_or_none_and_changed_from_the_list(opened):
    questions = [
        Question(
            SUGGESTED, [Call(Post(new + n, f"old {n}"), Post(new, new), 0.5, False) for n in "123"]
        )
        for new in "kq"
    ]
    page = opened(html=review_page(HEADING, questions, NOBODY, 10**7))

    def answers():
        return {row["qid1"]: row["is_duplicate"] for row in table(saved(page))}

    press(page, "2n")
    assert answers() == {"k2": "yes", "q1": "no", "q2": "no", "q3": "no"}
    press(page, "a")
    listed = page.locator("#answers button").all_inner_texts()
    assert listed == ["q\nNone of these", "k\nThe same as: old 2"]
    press(page, ["Enter", "3"])
    assert answers() == {"k2": "yes", "q3": "yes"}


def surveyed(posts):
    entries = {n: Entry(p, p.text, n, "", n, n, "g") for n, p in enumerate(posts)}
    cell = Cell(None, None, None, False, True, True, True, True, len(posts))
    return Survey([cell], entries, {(EVERYONE, NEWEST): list(entries)})


def test_merges_are_undone_by_a_key_and_hostile_posts_are_found_and_linked(opened):
    posts = [Post(call.other.id, call.other.text, group_size=4) for call in CALLS]
    page = opened(html=merges_page(HEADING, CALLS, surveyed(posts), 10**7))
    press(page, "ujyjuu")  # the second U takes the first back
    answers = {row["qid1"]: row["is_duplicate"] for row in table(saved(page))}
    assert answers == {"'-1": "no", "'-2": "yes"} and page.inner_text("#tally").startswith("1 to")
    press(page, "/")
    page.keyboard.type("SELL onerror")
    assert page.locator("#found li").count() == page.locator("article:visible").count() == 1
    press(page, ["Tab", "Tab", "Tab", "Enter"])
    assert page.inner_text("#found h2") == "4 posts in the group g"
    assert page.locator("#found li > bdi").all_text_contents() == [p.text for p in posts[::-1]]
    for links in (page.locator("#found a").all()[::-1], page.locator(".posts > .post a").all()):
        parts = [link.get_attribute("href").partition("?") for link in links]
        assert [unquote(part[0].split("/t/")[1]) for part in parts] == HOSTILE
        assert {part[2] for part in parts} == {LINK.partition("?")[2]}
    assert (page.title(), page.locator("img").count()) == ("Merges of run 7", 0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_page_that_is_full_says_what_it_left_out():
    survey = surveyed([Post(str(n), "x" * 60) for n in range(90)])
    merges = merges_page(HEADING, CALLS, survey, 5_000)
    shown = merges.count("<article")
    assert 0 < shown < len(CALLS)
    assert (
        f"The {90 - shown} surest are left out" in merges and "the newest 50 of 90 posts" in merges
    )
    review = review_page(HEADING, [Question(SAMPLE, [call]) for call in CALLS], survey, 5_000)
    assert "for 90 more posts" in review
    assert f"{len(CALLS) - review.count('<article')} posts that would make this page too" in review


@pytest.mark.parametrize(
    "link",
    [
        "javascript:alert({id})",
        "//a.example/{id}",
        "https://a.example/",
        "https://{id}/",
        " http://a/{id}",
    ],
)
def test_a_link_is_a_web_address_with_the_id_after_the_host(link):
    with pytest.raises(WedError, match="--link"):
        check_link(link)


def test_an_id_cannot_leave_its_place_in_a_link():
    links = [address("http://a/t/{id}", id) for id in ("../x?y#z", "..", "é 1")]
    assert links == ["http://a/t/..%2Fx%3Fy%23z", None, "http://a/t/%C3%A9%201"]


def test_keys_answer_skip_and_go_back_and_a_reload_loses_nothing(opened):
    page = opened()
    assert page.is_disabled("#save") and page.is_disabled("#back")
    press(page, ["y", "s", "Shift+N", "Control+y"])
    page.reload()
    assert page.inner_text("#tally") == "Spot check 4 of 4 · 2 of 4 answered"
    press(page, ["b", "ArrowRight", "ArrowLeft"])
    assert page.get_attribute("#no", "aria-pressed") == "true"
    press(page, "yny")  # the last comes after the end
    assert "--decisions decisions-run-7.csv" in page.inner_text("#end")
    answers = {row["qid1"]: row["is_duplicate"] for row in table(saved(page))}
    assert answers == {"'-1": "yes", "'-3": "yes", "'-4": "no"}
    assert page.inner_text("#save") == "Save again"
    page.click("#skipped")
    press(page, "bc")
    assert page.inner_text("#tally") == "Spot check 1 of 4 · 2 of 4 answered"
    assert page.inner_text("#save") == "Save answers"


def test_a_held_key_or_a_double_click_answers_one_pair(opened):
    page = opened()
    for _ in range(3):
        page.keyboard.down("y")
    page.dblclick("#no")
    page.keyboard.press("Space")
    assert page.inner_text("#tally") == "Spot check 3 of 4 · 2 of 4 answered"
    page.focus("#no")
    for _ in range(3):
        page.keyboard.down("Enter")
    assert page.inner_text("#tally") == "Spot check 4 of 4 · 3 of 4 answered"


def test_an_answer_follows_its_pair_to_another_run_unless_a_text_changed(opened):
    press(opened(), "yn")
    edited = Call(CALLS[0].kept, Post(CALLS[0].other.id, "Another question"), 0.9, True)
    page = opened([CALLS[3], edited, CALLS[1]])
    assert [(row["qid1"], row["is_duplicate"]) for row in table(saved(page))] == [("'-2", "no")]


def test_without_storage_the_page_warns_and_still_saves(opened):
    page = opened(script="Object.defineProperty(window, 'localStorage', {get() { throw 0 }})")
    press(page, "yn")
    assert page.is_visible("#forgetful") and len(table(saved(page))) == 2


def test_an_empty_review_says_so(opened):
    assert "nothing to review" in opened([]).inner_text("body")


def test_only_ids_that_a_spreadsheet_would_alter_get_an_apostrophe():
    altered = "-5 007 1E5 1.50 1,000 3/4 MAR-1 12:30 5% TRUE 123456789012 =x @me 'x".split()
    safe = "0 42 12345678901 q17 HADOOP-123 abc may 3f2a9c".split()
    assert [id for id in altered + safe if inert_id(id) == "'" + id] == altered
    assert [id for id in altered + safe if inert_id(id) == id] == safe


@given(st.text(), st.text(min_size=1).filter(lambda id: "\0" not in id))
def test_no_cell_of_the_sheet_is_a_formula_and_ids_come_back(text, id):
    [row] = table(review_csv([Call(Post(id, text), Post("1", "=" + text), 0.5, True)]))
    assert not any(re.match(r"\s*[-=+@]", cell) for cell in row.values())
    assert row["qid1"].removeprefix("'") == id


def as_a_spreadsheet_saves_it(text):
    """Semicolons, decimal commas, few quotes, no byte-order mark; and numbers lose their form."""
    rows, sheet = list(csv.reader(io.StringIO(text[1:], newline=""))), io.StringIO()
    for row in rows:
        numbers = [re.fullmatch(r"-?[\d.]+(E\d+)?", cell) for cell in row]
        cells = [
            f"{float(n[0]):.11G}".replace(".", ",") if n else c
            for n, c in zip(numbers, row, strict=True)
        ]
        csv.writer(sheet, delimiter=";").writerow(cells)
    return sheet.getvalue()


@pytest.mark.parametrize(
    "ids",
    [
        [n * 9_007_199_254_740_993 if n % 5 == 0 else n for n in range(-60, 60)],
        [
            form.format(n)
            for n in range(20)
            for form in ("00{}", "{}", "'{}", "={}", "{}E2", 'q,"{}')
        ],
    ],
    ids=["negative and long ids", "text ids"],
)
def test_the_saved_file_is_read_by_decisions_and_by_tune(wed, opened, tmp_path, ids):
    texts = [
        f"{HOSTILE[n // 2 % 3]} Why does order {n // 2} {('fail', 'not work')[n % 2]}?"
        for n in range(120)
    ]
    source = parquet(tmp_path / "q.parquet", {"qid": ids, "question": texts})
    posts = [Post(str(id), text) for id, text in zip(ids, texts, strict=True)]
    page = opened([Call(*posts[n : n + 2], 0.5, False) for n in range(0, 120, 2)])
    press(page, "yn" * 30)
    file, resave = tmp_path / "answers.csv", as_a_spreadsheet_saves_it if ids[0] == "000" else str
    file.write_bytes(resave(saved(page)).encode())

    state = tmp_path / "state"
    wed("dedup", "--input", source, "--state", state, "--decisions", file).done()
    assert summary_of(state / "runs" / "1")["decisions"]["standing"] == 60
    group = {row["id"]: row["cluster_id"] for row in rows_of(state / "runs" / "1" / "clusters")}
    assert [group[a] == group[b] for a, b in zip(ids[::2], ids[1::2], strict=True)] == [
        True,
        False,
    ] * 30
    tuned = wed("tune", "--from", "default", "--input", file, "--output", tmp_path / "m.json")
    assert "On 60 held-out pairs" in tuned.done().out
