import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wed_core.relations import kinds as k
from wed_core.relations.spelling import one_edit_apart
from wed_core.relations.words import relate
from wed_core.text import ENGLISH_2
from wed_spark import load_model


@pytest.fixture(scope="module")
def related():
    scorer = load_model("en-2").scorer()

    def bits(x, y):
        scorer.encoder.lexicon.add([x, y])
        ids = np.array([scorer.encoder.lexicon.ids[word] for word in (x, y)])
        scorer.facts().learn(ids)
        forth, back = relate(ids, ids[::-1], scorer.facts())
        assert forth == back
        return int(forth)

    return bits


@pytest.mark.parametrize(
    ("kind", "pairs"),
    [
        (k.FORM, "charge-charged child-children woman-women stop-stopping cheap-cheapest"),
        (k.FORM, "twenty-20 second-2nd 1,000-1000 0.50-0.5 01/07/2025-1/7/2025"),
        (k.SLIP, "receive-recieve address-adress the-teh message-mssg zendesk-zendek"),
        (k.DERIVED, "deliver-delivery activate-activation"),
        (k.SYNONYM | k.LISTED, "buy-purchase colour-color parcel-package"),
        (k.OPPOSITE, "buy-sell before-after mute-unmute upvote-downvote washed-unwashed"),
        (k.RIVAL, "monday-sunday red-green"),
        (k.SIBLING, "oboe-bassoon"),
        (k.NAMES, "gambia-zambia mqgyvv-mqgyvw mqgyvv-mqygvv"),
    ],
)
def test_words_have_their_relation(related, kind, pairs):
    for pair in pairs.split():
        bits = related(*pair.split("-"))
        assert bits & kind, pair
        assert bool(bits & k.SAME_MEANING) == bool(kind & k.SAME_MEANING), pair


@pytest.mark.parametrize(
    "pair",
    [
        "news-new",
        "austin-justin",
        "iran-iraq",
        "bmw-bmx",
        "3.1-3.10",
        "007-7",
        "10-100",
        "play-display",
    ],
)
def test_words_that_only_look_alike_do_not_mean_the_same(related, pair):
    assert not related(*pair.split("-")) & (k.SAME_MEANING | k.OPPOSITE)


@given(*[st.text("abc", min_size=1, max_size=5)] * 2)
def test_one_edit_is_what_trying_every_edit_finds(x, y):
    cuts = [(x[:at], x[at:]) for at in range(len(x) + 1)]
    edits = {a + new + b[skip:] for a, b in cuts for new in ("", *"abc") for skip in (0, 1)}
    edits |= {a + b[1] + b[0] + b[2:] for a, b in cuts if len(b) > 1}
    assert one_edit_apart(x, y) == (y in edits - {x})


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        (".5 mg, 0.5mg or $.50", "0.5 mg , 0.5 mg or $ 0.50"),
        ("-40, (−40) and 10-20", "-40 , ( -40 ) and 10 20"),
        ("01/07/2025 2025-01-07 10:30am 5p.m.", "01/07/2025 2025-01-07 10:30 am 5 pm"),
        ("iPhone 6s 4G 500g", "iphone 6s 4g 500 g"),
        ("what's an e-mail w/o R&D", "what is an e mail without r and d"),
        ("What 's it ? I ca n't", "what is it ? i can not"),
        ("👍🏽👎 🇫🇷🇩🇪", "👍 👎 🇫🇷 🇩🇪"),
        ("أين ٣ كُتب؟", "اين 3 كتب ?"),
    ],
)
def test_text_gives_the_tokens_that_a_person_reads(text, tokens):
    assert ENGLISH_2.tokenize(text) == tokens.split()
