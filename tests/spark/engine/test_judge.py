"""What the default judge merges, suggests and says. The posts are made up and model-labelled."""

import json
import random
from datetime import date
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from tests.samples import ROOT
from wed_spark import WedError, build_corpus, load_model
from wed_spark.engine.duplicates import described
from wed_spark.engine.judge import STOPS, Judge
from wed_spark.engine.ranking import Aim

FILES = sorted(Path(__file__).with_name("posts").glob("*.csv"))
MODEL = load_model()
ASKS = [
    "Where is my parcel?", "Can I pay by invoice?", "How do I close my account?",
    "Do you ship to Norway?", "Is the blue kettle in stock?", "How long is the warranty?",
    "Can I return opened goods?", "Why was my card declined?", "Do you sell gift vouchers?",
    "How do I change my address?", "Is there a student discount?", "When does the shop open?",
]  # fmt: skip


def groups(texts, bodies=None, **more):
    return list(build_corpus(texts, bodies=bodies, model=MODEL, **more).duplicates().cluster_id)


def test_forms_footers_and_traces_make_no_wrong_merge_and_most_duplicates_are_found():
    found = possible = 0
    for file in FILES:
        posts = pd.read_csv(file, keep_default_na=False)
        kept = posts.group[groups(posts.question, posts.body)]
        assert list(kept) == list(posts.group), file.name
        found += (kept.index != posts.index).sum()
        possible += len(posts) - posts.group.nunique()
    assert len(FILES) == 10 and found >= 0.75 * possible


def test_a_dozen_posts_are_enough_for_a_footer_to_stop_counting():
    footer = (
        " This message was sent through the customer portal of Brightwell Stores, and may be read "
        "by our staff and by our partners for training and for quality."
    )
    texts = [ask + footer for ask in (*ASKS[:11], "how long is the warranty")]
    assert groups(texts) == [*range(11), 5]


def test_a_thousand_reports_of_one_outage_are_one_group():
    rng = random.Random(0)
    reports = [
        rng.choice(["", "Hi, ", "URGENT: "])
        + "The checkout page fails with error 503 when I pay"
        + rng.choice(["", f" (order {rng.randrange(10**7)})", f" at 14:{rng.randrange(1, 29):02}"])
        + rng.choice(["", ".", ". Please help!"])
        for _ in range(1_000)
    ]
    reports[500] = "The checkout page fails with error 503 when I pay (order 7000)"
    assert groups([*ASKS, *reports]) == [*range(12), *[12] * 1_000]


def test_equal_posts_merge_at_any_length_and_a_blank_title_leaves_the_body_to_speak():
    long, body = " ".join(f"word{n}" for n in range(9_000)), "My oven door will not close."
    texts = [long, long.replace(" ", "  "), long.replace("word4500", "other"), "", None, "", "Re:"]
    found = build_corpus(texts, bodies=[None] * 3 + [body, body, "", ""], model=MODEL).duplicates()
    assert list(found.cluster_id[[0, 1, 3, 4, 5, 6]]) == [0, 0, 3, 3, 5, 6]
    assert list(found.basis[3:]) == ["kept", "score", "unscored", "unscored"]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("How do I reset my password?", "How can I reset my password?", True),
        ("How do I fix a flat tyre?", "How can I repair a flat tyre?", True),
        ("How do I buy bitcoin?", "How do I sell bitcoin?", False),
        ("Is the iPhone 6 waterproof?", "Is the iPhone 7 waterproof?", False),
        ("How do I sort a List<String>?", "How do I sort a List<Integer>?", False),
    ],
)
def test_two_short_questions_get_the_pair_models_verdict(one, other, same):
    assert groups([one, other]) == [0, 0 if same else 1]


def test_a_platform_in_one_title_keeps_posts_apart_and_is_the_reason():
    titles = [f"{platform}: {ask}" for platform in ("Android", "iOS") for ask in ASKS]
    crash, body = (
        "Table view crashes when a row is deleted",
        "Swipe the last row, and the app dies.",
    )
    corpus = build_corpus([*titles, crash], bodies=[""] * 24 + [body], model=MODEL)
    [match] = corpus.search(f"Android: {crash}", 1, body)
    assert (match.text, match.duplicate, match.suggested) == (crash, False, True)
    assert "only one of them mentions Android" in match.reasons


def test_a_suggestion_in_the_same_words_says_how_it_differs():
    scorer = load_model().scorer()
    titles = ["How do I convert Word to PDF?", "How do I convert PDF to Word?"]
    table = pa.table({"scope": ["", ""], "text": titles, "body": ["", ""], "time": [0.0, 0.0]})
    posts = described(scorer, table)[0]
    verdicts = Judge(scorer).verdicts(posts[:1], posts[1:], hopeless=0.5)
    assert verdicts.score[0] < 0.5 and STOPS[verdicts.stop[0]] == "direction"


def test_one_long_title_does_not_deepen_the_search_for_all_the_others(monkeypatch):
    aims, make = [], Aim.to_merge
    monkeypatch.setattr(Aim, "to_merge", lambda *given: aims.append(make(*given)) or aims[-1])
    for titles in (ASKS, [*ASKS, " ".join(ASKS * 3)]):
        build_corpus(titles).duplicates()
    build_corpus(ASKS, bodies=[None] * len(ASKS)).duplicates()
    assert aims[0] == aims[1] != aims[2]


def test_an_faqs_phrasings_are_one_answer_and_a_strange_ticket_gets_none():
    faq = pd.read_csv(ROOT / "examples" / "faq.csv")
    texts = [*faq.question, "I cannot remember my password", "Password recovery"]
    corpus = build_corpus(texts, model=MODEL, groups=[*faq.answer, *faq.answer[[0, 0]]])
    found = corpus.search("I forgot my password", 3)
    assert found[0].cluster_id == faq.answer[0] and len({m.cluster_id for m in found}) == 3
    assert [match.suggested for match in found] == [True, False, False]
    assert not any(match.suggested for match in corpus.search("Who won the cup final in 1966?"))


def test_times_order_the_posts_and_a_search_sees_only_earlier_ones():
    times = ["2024-03-01T09:00:00+01:00", date(2024, 1, 1), None, 1_706_745_600_000]
    corpus = build_corpus([ASKS[0]] * 4, times=times, model=MODEL)
    assert corpus.duplicates()[["id", "cluster_id"]].values.tolist() == [
        [n, 1] for n in (1, 3, 0, 2)
    ]
    assert {match.id for match in corpus.search(ASKS[0], 9, time="2024-02-01")} == {1, 2}
    with pytest.raises(WedError, match="'9/1/2024' is no time"):
        corpus.search(ASKS[0], time="9/1/2024")


def test_a_model_without_a_judge_keeps_its_own_score_and_the_rule_on_bodies():
    titles = ["How do I reset it?", "How can I reset it?", "How do I reset it?"]
    bodies = ["The router forgot its admin password.", "", "My sourdough starter has gone mouldy."]
    found = build_corpus(titles, bodies=bodies, model="en-2").duplicates()
    assert list(found.cluster_id) == [0, 0, 2]
    assert found.wed_score[1] == pytest.approx(
        load_model("en-2").score(titles[1:2], titles[:1])[0], abs=1e-5
    )


def test_a_judge_from_a_later_release_is_refused(tmp_path):
    document = MODEL.spec.to_json()
    document["judge"]["nearness"]["telepathy"] = 1
    (tmp_path / "later.json").write_text(json.dumps(document))
    with pytest.raises(WedError, match='"telepathy".*Upgrade'):
        build_corpus(ASKS, model=tmp_path / "later.json")
