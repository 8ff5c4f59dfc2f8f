"""The token rules `en-1`. Text as typed and text in Penn Treebank style give the same tokens."""

import re
from functools import cache

from wed_core.text.folding import BY_CHARACTER, combining_marks, fold
from wed_core.text.rules import TokenRules

SPELLED_OUT = {
    "can't": "can not", "cant": "can not", "cannot": "can not",
    "won't": "will not", "wont": "will not", "shan't": "shall not", "ain't": "is not",
    "dont": "do not", "doesnt": "does not", "didnt": "did not", "isnt": "is not",
    "gonna": "gon na", "wanna": "wan na", "gotta": "got ta", "lemme": "lem me", "gimme": "gim me",
}  # fmt: skip
CLITICS = {"n't": "not", "'m": "am", "'re": "are", "'ve": "have", "'ll": "will"}
_ESCAPES = {
    "-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}",
    "``": '"', "''": '"', "`": "'", "\\/": "/", "\\*": "*",
}  # fmt: skip
_ESCAPE = re.compile("|".join(map(re.escape, _ESCAPES)))
_CONTRACTION = re.compile(rf"\b(?:{'|'.join(SPELLED_OUT)})\b|(?:{'|'.join(CLITICS)})\b(?!-)")
_EXPANSIONS = SPELLED_OUT | CLITICS


def unescaped(text: str) -> str:
    """Undo the Treebank's escapes in folded text."""
    return _ESCAPE.sub(lambda match: _ESCAPES[match[0]], text)


def _split(text: str) -> list[str]:
    if text.isascii():
        text, pattern = text.lower(), _ASCII_TOKEN
        word = text.rstrip("?.,) ")  # most chunks are a plain word, perhaps with one of these
        if word.isalpha() and word not in SPELLED_OUT:
            rest = text[len(word) :]
            return [word] if rest == " " else [word, *rest.replace(" ", "")]
    else:
        text, pattern = fold(text), _unicode_token()
    text = _CONTRACTION.sub(lambda match: f" {_EXPANSIONS[match[0]]}", unescaped(text))
    return pattern.findall(text)


def _token_pattern(letter: str) -> re.Pattern[str]:
    inside_number = r"(?<=\d)(?:\.(?=\d)|,(?=(?:\d\d,)*\d{3}(?!\d)))"
    return re.compile(
        rf"c\+\+|[cf]#|'[sd]\b|{letter}+(?:{inside_number}{letter}+)*"
        r"|-(?!-)|[^\s\x00-\x1f\x7f-]"  # of a run of dashes, only the last is a token
    )


_ASCII_TOKEN = _token_pattern("[a-z0-9]")


@cache
def _unicode_token() -> re.Pattern[str]:
    return _token_pattern(rf"(?:[^\W_{BY_CHARACTER}]|[{combining_marks()}])")


ENGLISH_1 = TokenRules(
    "en-1", _split, r"(?i)\b(?:(?:ca|wo|sha|ai) n't|(?:do|does|did|ca|wo) nt\b|c \+ \+)"
)
