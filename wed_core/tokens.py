"""Text to tokens. Text as typed and text in Penn Treebank style give the same tokens."""

import re
import unicodedata
from functools import cache

MAX_TOKENS = 1_000
MAX_CHARACTERS = 100_000

# The only rule that looks across a space. It is written so that RE2, in Arrow, reads it too.
SPLIT_BY_TREEBANK = r"(?i)\b(?:(?:ca|wo|sha|ai) n't|(?:do|does|did|ca|wo) nt\b|c \+ \+)"
_SPLIT_BY_TREEBANK = re.compile(SPLIT_BY_TREEBANK, re.ASCII)

_SPELLED_OUT = {
    "can't": "can not", "cant": "can not", "cannot": "can not",
    "won't": "will not", "wont": "will not", "shan't": "shall not", "ain't": "is not",
    "dont": "do not", "doesnt": "does not", "didnt": "did not", "isnt": "is not",
    "gonna": "gon na", "wanna": "wan na", "gotta": "got ta", "lemme": "lem me", "gimme": "gim me",
}  # fmt: skip
_CLITICS = {"n't": "not", "'m": "am", "'re": "are", "'ve": "have", "'ll": "will"}
_ESCAPES = {
    "-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}",
    "``": '"', "''": '"', "`": "'", "\\/": "/", "\\*": "*",
}  # fmt: skip
_ESCAPE = re.compile("|".join(map(re.escape, _ESCAPES)))
_CONTRACTION = re.compile(rf"\b(?:{'|'.join(_SPELLED_OUT)})\b|(?:{'|'.join(_CLITICS)})\b(?!-)")
_EXPANSIONS = _SPELLED_OUT | _CLITICS

_INVISIBLE = "\u00ad\u200c\u200d\u200e\u200f\u2060\ufeff\ufe0e\ufe0f\u202a\u202b\u202c\u202d\u202e"
_PLAIN_FORMS = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b\u2032\u02bc\u00b4", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f\u00ab\u00bb", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys(_INVISIBLE, "")
    | {"\u200b": " "}
)
_BY_CHARACTER = "\u3005\u3040-\u30ff\u31f0-\u31ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_DIGIT = re.compile(r"\d")


def tokenize(text: str) -> list[str]:
    """Return the tokens of a text."""
    return split_tokens(rejoin(text))


def scorable_tokens(text: str | None) -> list[str]:
    """Return the tokens of a text, or none if it is missing or past a limit."""
    tokens = tokenize(text) if text and len(text) <= MAX_CHARACTERS else []
    return tokens if len(tokens) <= MAX_TOKENS else []


def rejoin(text: str) -> str:
    """Undo the Treebank's splits whose first half means something else alone, as in `ca n't`."""
    return _SPLIT_BY_TREEBANK.sub(lambda match: match[0].replace(" ", ""), text)


def split_tokens(text: str) -> list[str]:
    """Tokenise rejoined text. No rule here crosses a space, so each chunk can be cached."""
    if text.isascii():
        text, pattern = text.lower(), _ASCII_TOKEN
        word = text.rstrip("?.,) ")  # most chunks are a plain word, perhaps with one of these
        if word.isalpha() and word not in _SPELLED_OUT:
            return [word, *text[len(word) :].replace(" ", "")]
    else:
        text, pattern = fold(text), _unicode_token()
    text = _ESCAPE.sub(lambda match: _ESCAPES[match[0]], text)
    text = _CONTRACTION.sub(lambda match: f" {_EXPANSIONS[match[0]]}", text)
    return pattern.findall(text)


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


def _token_pattern(letter: str) -> re.Pattern[str]:
    inside_number = r"(?<=\d)(?:\.(?=\d)|,(?=(?:\d\d,)*\d{3}(?!\d)))"
    return re.compile(
        rf"c\+\+|[cf]#|'[sd]\b|{letter}+(?:{inside_number}{letter}+)*"
        r"|-(?!-)|[^\s\x00-\x1f\x7f-]"  # of a run of dashes, only the last is a token
    )


_ASCII_TOKEN = _token_pattern("[a-z0-9]")


@cache
def _unicode_token() -> re.Pattern[str]:
    # \w leaves out combining marks, which would cut Hindi and Thai words apart.
    marks = "".join(c for c in map(chr, range(0x300, 0x1F000)) if unicodedata.category(c)[0] == "M")
    return _token_pattern(rf"(?:[^\W_{_BY_CHARACTER}]|[{marks}])")
