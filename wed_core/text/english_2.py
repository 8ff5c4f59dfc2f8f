"""The token rules `en-2`: those of `en-1`, with numbers, dates and emoji as people read them."""

import re
from functools import cache

from wed_core.text.english_1 import CLITICS, SPELLED_OUT, unescaped
from wed_core.text.folding import has_digit
from wed_core.text.rules import TokenRules
from wed_core.text.scripts import letter_pattern, plain_spelling, run_pattern, runs_cut

_NEGATED = "are was were has have had could should would must need".split()
_BEFORE_IS = "what where when who why how that there it he she here".split()
_SPELLED_OUT = (
    SPELLED_OUT
    | {f"{verb}nt": f"{verb} not" for verb in _NEGATED}
    | {f"{word}'s": f"{word} is" for word in _BEFORE_IS}
    | {f"{word}s": f"{word} is" for word in ("what", "where", "who", "how", "that", "there")}
    | {"im": "i am", "ive": "i have", "youre": "you are", "theyre": "they are", "u": "you"}
    | {"ur": "your", "gonna": "going to", "wanna": "want to", "gotta": "got to"}
)
_CLITICS = CLITICS | {"'d": "would"}
_EXPANSIONS = _SPELLED_OUT | _CLITICS | {"w/o": "without", "w/": "with", "&": "and"}
_CONTRACTION = re.compile(
    rf"\b(?:{'|'.join(_SPELLED_OUT)})\b(?![-.]\w)|(?:{'|'.join(_CLITICS)})\b(?!-)|\bw/(?:o\b|(?!\w))|&"
)
_INITIALS = re.compile(r"(?<![a-z.])[a-z](?:\.[a-z]){1,5}\b\.?")
# Letters after a number are a unit only if listed: those of "6s" and "4g" belong to a name.
_UNITS = (
    "mg mcg kg kgs lb lbs oz ml cl km kms cm mm ft mi mph kph kb mb gb tb kbps mbps gbps hz khz "
    "mhz ghz kw kwh mah am pm ms sec secs min mins hr hrs day days week weeks month months yr yrs "
    "year years px usd eur gbp inr rs inch"
).split()
_BEFORE_A_UNIT = re.compile(
    rf"\b(\d+)(?=(?:{'|'.join(_UNITS)})\b)|\b(\d{{3,}})(?=[gvw]\b)|\b(rs)\.?(?=\d)"
)
_BARE_DECIMAL = re.compile(r"(?<![^\s(\[$€£~=<>+-])(?=\.\d)")


def _split(text: str) -> list[str]:
    if text.isascii():
        text, pattern = text.lower(), _ASCII_TOKEN
        # Most chunks are a plain word or number, perhaps with some of these around it.
        start = text.rstrip('?.,) :;!"')
        word = start.lstrip('("')
        if (word.isalpha() and word not in _SPELLED_OUT) or word.isdigit():
            if text[len(word) :] == " ":
                return [word]
            return [*start[: -len(word)], word, *text[len(start) :].replace(" ", "")]
    else:
        text, pattern = plain_spelling(text), _unicode_token()
    text = unescaped(text)
    if "." in text:
        text = _INITIALS.sub(lambda match: match[0].replace(".", ""), text)
    text = _CONTRACTION.sub(lambda match: f" {_EXPANSIONS[match[0]]} ", text)
    if has_digit(text):
        text = _BEFORE_A_UNIT.sub(lambda match: f"{match[match.lastindex or 0]} ", text)
        text = _BARE_DECIMAL.sub("0", text)
    tokens = pattern.findall(text)
    return tokens if pattern is _ASCII_TOKEN else runs_cut(tokens)


def _token_pattern(letter: str, other: str = "") -> re.Pattern[str]:
    inside_number = r"(?<=\d)(?:[.:/](?=\d)|,(?=(?:\d\d,){0,9}\d{3}(?!\d)))"
    minus = r"(?<![^\s(\[$€£~=<>])-(?=\d)"
    dashed_date = r"(?:\d{4}-\d\d?-\d\d?|\d\d?-\d\d?-\d{2,4})(?![\w-])"
    return re.compile(
        rf"c\+\+|[cf]#|'s\b|{dashed_date}|(?:{minus})?{letter}+(?:{inside_number}{letter}+)*{other}"
        # A hyphen inside a word is no token, and of a run of dashes only the last is one.
        r"|(?<!\w)-(?!-)|-(?![\w-])|[^\s\x00-\x1f\x7f-]"
    )


_ASCII_TOKEN = _token_pattern("[a-z0-9]")


@cache
def _unicode_token() -> re.Pattern[str]:
    return _token_pattern(letter_pattern(), f"|{run_pattern()}")


ENGLISH_2 = TokenRules(
    "en-2",
    _split,
    r"(?i)\b(?:(?:ca|wo|sha|ai) n't|(?:do|does|did|ca|wo) nt\b|c \+ \+|(?:gon|wan) na\b|got ta\b"
    rf"|(?:{'|'.join(_BEFORE_IS)}) 's\b)",
)
