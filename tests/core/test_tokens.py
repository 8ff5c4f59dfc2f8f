import pytest
from hypothesis import given
from hypothesis import strategies as st

from wed_core.text import ENGLISH_1


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("C, C++ or C#?", "c , c++ or c# ?"),
        ("Python 3.5 costs $1,000.", "python 3.5 costs $ 1,000 ."),
        ("1,2,3", "1 , 2 , 3"),
        ("ＦＵＬＬ width ﬁle STRAßE", "full width file strasse"),
        ("“It’s” fine", '" it \'s " fine'),
        ("cafe\u0301 caf\u00e9", "caf\u00e9 caf\u00e9"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("น้ำดื่ม", "น้ําดื่ม"),
        ("東京へ行くiPhone", "東 京 へ 行 く iphone"),
        ("soft\u00adware\u00a0now\r\n", "software now"),
        (" \t\u200b\ufeff", ""),
    ],
)
def test_text_gives_these_tokens(text, tokens):
    assert ENGLISH_1.tokenize(text) == tokens.split()


@pytest.mark.parametrize(
    ("typed", "treebank"),
    [
        ("Why can't I (really) go?", "Why ca n't I -LRB- really -RRB- go ?"),
        ("I WON'T, and I don't", "I WO N'T , and I do n't"),
        ('He said "it\'s [mine]".', "He said `` it 's -LSB- mine -RSB- '' ."),
        ("I cannot, I'm gonna wait—sorry", "I can not , I 'm gon na wait -- sorry"),
        ("C/C++ or 'Java'", "C\\/C + + or ` Java '"),
        ("I dont know", "I do nt know"),
    ],
)
def test_treebank_text_gives_the_tokens_of_the_text_as_typed(typed, treebank):
    assert ENGLISH_1.tokenize(treebank) == ENGLISH_1.tokenize(typed)


@given(st.text())
def test_no_token_is_blank_or_holds_a_space(text):
    assert all(token.split() == [token] for token in ENGLISH_1.tokenize(text))
