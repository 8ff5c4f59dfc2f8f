"""How the world's scripts are cut and spelt. The token rules `en-2` and `any-1` share this."""

import re
import unicodedata
from functools import cache
from itertools import pairwise

from wed_core.text.folding import BY_CHARACTER, combining_marks, fold

# Thai, Lao, Myanmar and Khmer have no spaces between words.
_BY_CLUSTER = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff"
_BEFORE_ITS_CONSONANT = "\u0e40-\u0e44\u0ec0-\u0ec4"
_AFTER_ITS_CONSONANT = "\u0e30\u0e32\u0eb0\u0eb2"
_OPTIONAL = [
    *range(0x591, 0x5BE), 0x5BF, 0x5C1, 0x5C2, 0x5C7,  # Hebrew's points
    0x640, *range(0x64B, 0x660), 0x670,  # Arabic's stretching stroke and short vowels
    *range(0x1F3FB, 0x1F400), 0x20E3,  # an emoji's skin tone, and a keycap
]  # fmt: skip
_VARIANTS = str.maketrans("أإآٱىیئؤکةۀ؟،؛۔٫٬ё。、⁄", "اااايييوكهه?,;..,е.,/") | dict.fromkeys(
    _OPTIONAL
)
_OTHER_DIGIT = re.compile(r"(?![0-9])\d")
_FLAG = "[\U0001f1e6-\U0001f1ff]{2}"
_KATAKANA = "\u30a1-\u30fa\u30fc"
_UNSPACED_RUN = re.compile(f"[{_BY_CLUSTER}]")
_OTHER_SCRIPT = re.compile("[^\x00-\u036f\u1e00-\u1eff\u2000-\u20cf]")


def is_latin(word: str) -> bool:
    """Tell whether a token has only Latin letters, digits, punctuation and signs of money."""
    return word.isascii() or not _OTHER_SCRIPT.search(word)


def plain_spelling(text: str) -> str:
    """Fold a text, and drop the choices that writers make freely. Digits become 0 to 9."""
    text = fold(text).translate(_VARIANTS).replace("i\u0307", "i")  # Turkish İ, case folded
    return _OTHER_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0])), text)


@cache
def letter_pattern() -> str:
    """Return a regex for a letter or digit of a script that has spaces between words."""
    return rf"(?:(?![{_BY_CLUSTER}])(?:[^\W_{BY_CHARACTER}]|[{combining_marks()}]))"


def run_pattern() -> str:
    """Return a regex for a flag, a word in katakana, or a stretch of a script without spaces."""
    return f"{_FLAG}|[{_KATAKANA}]+|[{_BY_CLUSTER}]+"


def runs_cut(tokens: list[str]) -> list[str]:
    """Cut each stretch without spaces into overlapping pairs of a consonant with its vowels.

    Only a dictionary could find its words, and one such cluster alone says too little.
    """
    cut: list[str] = []
    for token in tokens:
        clusters = _cluster().findall(token) if _UNSPACED_RUN.match(token) else ()
        cut += map("".join, pairwise(clusters)) if len(clusters) > 1 else [token]
    return cut


@cache
def _cluster() -> re.Pattern[str]:
    return re.compile(
        rf"[{_BEFORE_ITS_CONSONANT}]?.(?:[\u17d2\u1039].|[{combining_marks()}{_AFTER_ITS_CONSONANT}])*"
    )
