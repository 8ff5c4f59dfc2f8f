"""The form in which characters are compared. Stored word tables depend on it."""

import re
import unicodedata
from functools import cache

_INVISIBLE = "\u00ad\u200c\u200d\u200e\u200f\u2060\ufeff\ufe0e\ufe0f\u202a\u202b\u202c\u202d\u202e"
_PLAIN_FORMS = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b\u2032\u02bc\u00b4", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f\u00ab\u00bb", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys(_INVISIBLE, "")
    | {"\u200b": " "}
)
BY_CHARACTER = "\u3005\u3040-\u30ff\u31f0-\u31ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_DIGIT = re.compile(r"\d")


def fold(text: str) -> str:
    """Return the form in which words are compared: NFKC, case folded, with straight quotes."""
    if text.isascii():
        return text.lower()
    # NFKC would turn an acute accent used as an apostrophe into a space and a combining mark.
    text = unicodedata.normalize("NFKC", text.translate(_PLAIN_FORMS))
    return unicodedata.normalize("NFKC", text.casefold()).translate(_PLAIN_FORMS)


def has_digit(token: str) -> bool:
    """Tell whether the token holds a digit, and so matches only itself."""
    return _DIGIT.search(token) is not None


@cache
def combining_marks() -> str:
    """Return the marks as a regex class's content. \\w lacks them, and would cut Hindi apart."""
    return "".join(c for c in map(chr, range(0x300, 0x1F000)) if unicodedata.category(c)[0] == "M")
