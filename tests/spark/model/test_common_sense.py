import json
import random
import string
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.samples import PAIRS
from wed_spark import WedError, load_model
from wed_spark.model.encoder import Encoder, as_arrow
from wed_spark.tuning.written import written_pairs

APART = {
    "opposite": [
        ("How do I buy bitcoin?", "How do I sell bitcoin?"),
        ("How do I activate my card?", "How do I deactivate my card?"),
        ("Turn on wifi on my phone", "Turn off wifi on my phone"),
        ("How do I turn the alarm on?", "How do I disable the alarm?"),
    ],
    "subject": [
        ("Are you open on Monday?", "Are you open on Sunday?"),
        ("What is the capital of France?", "What is the capital of Germany?"),
        ("What is the capital of Gambia?", "What is the capital of Zambia?"),
        ("Where is my booking MQGYVV?", "Where is my booking MVQORV?"),
        ("Is vitamin A good for skin?", "Is vitamin D good for skin?"),
        ("What does 👍 mean in a text message?", "What does 👎 mean in a text message?"),
    ],
    "asks": [("Who wrote Middlemarch?", "When was Middlemarch written?")],
    "number": [
        ("Is 5 mg safe?", "Is .5 mg safe?"),
        ("What to wear at 40 degrees?", "What to wear at -40 degrees?"),
        ("What to wear at 40 degrees?", "What to wear at minus 40 degrees?"),
        ("Is the iPhone 6 waterproof?", "Is the iPhone 6s waterproof?"),
        ("Why was I charged on 01/07/2025?", "Why was I charged on 07/01/2025?"),
    ],
    "negation": [
        ("Why did the siren sound?", "Why did the siren fail to sound?"),
        ("My old SIM is still working", "My old SIM is no longer working"),
    ],
    "direction": [
        ("How do I convert PDF to Word?", "How do I convert Word to PDF?"),
        ("Does Anna love Ben?", "Is Anna loved by Ben?"),
        ("Move a call from my laptop to my phone", "Move a call to my laptop from my phone"),
    ],
    None: [
        ("What is the dose of hydroxyzine?", "What is the dose of hydralazine?"),
        ("מה השעה עכשיו?", "איפה הבית שלי?"),
        ("كيف أتعلم البرمجة؟", "أين يقع المطار؟"),
    ],
}
SAME = [
    ("Is 0.5 mg safe?", "Is .5 mg safe?"),
    ("Why is my cursor not visible?", "Why is my cursor invisible?"),
    ("Is Mars smaller than Venus?", "Is Venus bigger than Mars?"),
    ("Does Anna love Ben?", "Is Ben loved by Anna?"),
    ("How do I log in to the PS5?", "how do i login to the ps 5"),
    ("Why was I charged on 1/7/2025?", "Why was I charged on 01/07/2025?"),
    ("Where can I buy a sofa?", "Hi! Where can I purchase a couch? Thanks"),
    ("I found nothing online. What is a p-value?", "What is a p-value?"),
]


@pytest.fixture(scope="module")
def default():
    return load_model()


@pytest.mark.oldest
def test_look_alikes_stay_apart_for_their_reason_and_rewordings_merge(default):
    cases = [(*pair, kind, False) for kind, pairs in APART.items() for pair in pairs]
    cases += [(*pair, None, True) for pair in SAME]
    a, b, _, _ = zip(*cases, strict=True)
    for found in (default.verdicts(a, b), default.verdicts(b, a)):
        kinds = [kind if isinstance(kind, str) else None for kind in found.wed_conflict]
        assert list(zip(a, b, kinds, found.wed_duplicate, strict=True)) == cases


def test_questions_that_differ_in_a_letter_code_never_merge(default):
    rng = random.Random(0)
    codes = ["".join(rng.choices(string.ascii_uppercase, k=6)) for _ in range(1_000)]
    others = codes[1:500] + codes[:1] + [code[:5] + "AB"[code[5] == "A"] for code in codes[500:]]
    texts = ([f"Where is my booking {code}?" for code in side] for side in (codes, others))
    assert default.verdicts(*texts).wed_duplicate.sum() <= 5


@pytest.mark.oldest
def test_a_verdict_is_the_same_alone_mirrored_and_in_any_batch(default):
    pairs = written_pairs().sample(1_500, random_state=0)
    together = default.judge(pairs.question1, pairs.question2)
    mirrored = default.judge(pairs.question2, pairs.question1)
    assert together.score == pytest.approx(mirrored.score, abs=1e-6)
    assert list(together.conflict) == list(mirrored.conflict)
    for row, (a, b) in enumerate(zip(pairs.question1[:80], pairs.question2, strict=False)):
        alone = default.judge([a], [b])
        assert alone.score[0] == pytest.approx(together.score[row], abs=1e-6)
        assert alone.conflict[0] == together.conflict[row]


tricky = st.lists(
    st.sampled_from(
        [
            *"not no longer fail to by was less more on off turn buy sell when how much".split(),
            *"-1 .5 1/0 1.2.3 1,2 007 6s 10:00 1/1/1 minus five".split(),
            *"a b cat cats po post office 👍 東 é hi , . ?".split(),
            "9" * 5000,
            "q" * 5000,
        ]
    ),
    min_size=1,
    max_size=9,
).map(" ".join)


@given(st.lists(st.tuples(tricky, tricky), min_size=1, max_size=20))
def test_any_text_equals_itself_and_any_pair_is_symmetric(default, pairs):
    a, b = zip(*pairs, strict=True)
    forth, back, same = (default.judge(x, y) for x, y in ((a, b), (b, a), (a, a)))
    assert list(forth.conflict) == list(back.conflict)
    assert forth.score == pytest.approx(back.score, abs=1e-6)
    assert (same.score == 1).all() and not same.conflict.any()


def test_the_distance_is_the_formulas_and_unrelated_words_are_unlike(default):
    pairs = pd.read_csv(PAIRS)
    plain = list(map(default.explain, pairs.question1, pairs.question2))
    found = default.verdicts(pairs.question1, pairs.question2)
    assert list(found.wed_distance) == pytest.approx([one.distance for one in plain], abs=1e-4)
    assert default.explain("how", "the").steps[0].similarity < 0.2


def test_far_pairs_skip_the_trees(default):
    texts = as_arrow(["Why is the sky blue?"] * 2), as_arrow(["Tax on shares", "Is the sky blue?"])
    found = default.scorer().judge(*texts, described=True)
    assert list(np.isnan(found.features[0])) == [True, False]
    assert 0 <= found.score[0] <= 0.02


def test_a_full_word_cache_changes_no_verdict(default):
    pairs, small = written_pairs().sample(1_500, random_state=1), default.scorer()
    old = small.encoder
    small.encoder = Encoder(
        old.lexicon.vectors, default.spec.weights, {}, old.rules, 2_000, default.spec.language
    )
    found = small.judge(as_arrow(pairs.question1), as_arrow(pairs.question2))
    assert found.score == pytest.approx(default.score(pairs.question1, pairs.question2), abs=1e-6)


def test_verdicts_keep_the_index_and_mark_what_has_no_score(default):
    found = default.verdicts(pd.Series(["a cat", None], index=[7, 9]), ["a cat", "a dog"])
    assert list(found.columns) == [
        "wed_distance",
        "wed_score",
        "wed_duplicate",
        "wed_status",
        "wed_conflict",
    ]
    assert (found.wed_duplicate[7], found.wed_status[9]) == (True, "empty")
    assert found.loc[9].drop("wed_status").isna().all()


def test_explain_credits_the_trees_only_with_the_scores_that_they_gave(default):
    near, far = (
        default.explain("How do I buy bitcoin?", other)
        for other in ("How can I buy bitcoins?", "Giraffes sleep standing")
    )
    assert near.boosted and "trees" in str(near)
    assert not far.boosted and "trees" not in str(far)


def test_explain_says_why_in_words(default, wed_alone):
    pair = "How do I buy bitcoin?", "How do I sell bitcoin?"
    found = default.explain(*pair)
    assert found.reasons[0] == "buy and sell are opposites"
    assert wed_alone("explain", *pair).done().out == f"{found}\n"
    assert wed_alone("explain", *pair, "--json").json() == json.loads(json.dumps(asdict(found)))
    weighed = default.explain("Where can I buy a sofa?", "Where can I purchase a leather sofa")
    assert "leather" in weighed.reasons[0] and "buy and purchase mean the same" in weighed.reasons


def test_a_model_file_adds_its_own_opposites_and_picks_its_features(default, tmp_path):
    pair = ["How do I stake my coins?"], ["How do I redeem my coins?"]
    own = {
        "opposites": [["Staked", "redeem"]],
        "boosted": {"features": ["reversals"], "bias": 0, "trees": [[0, 0.5, 9, 0]]},
    }
    (tmp_path / "m.json").write_text(json.dumps(default.spec.to_json() | own))
    found = load_model(tmp_path / "m.json").verdicts(*pair)
    assert (found.wed_conflict[0], found.wed_score[0]) == ("opposite", 0.5)
    assert default.verdicts(*pair).wed_conflict[0] != "opposite"


def test_a_model_without_relations_refuses_their_conflicts(model):
    with pytest.raises(WedError, match="en-1 lacks"):
        model.overruled(conflicts="opposite")


def test_a_threshold_with_default_says_which_model_that_is(wed_alone, caplog):
    caplog.set_level("WARNING")  # an earlier job in this process switches progress lines on
    wed_alone("explain", "a cat", "a dog", "--model", "en-2", "--threshold", 0.9).done()
    assert not caplog.text
    wed_alone("explain", "a cat", "a dog", "--threshold", 0.9).done()
    assert "--model en-3" in caplog.text
