"""The token rules `any-1`, which assume no language."""

import re
from functools import cache

from wed_core.text.rules import TokenRules
from wed_core.text.scripts import letter_pattern, plain_spelling, run_pattern, runs_cut

_DECIMAL_COMMA = re.compile(r"(?<![\d.,])(\d+),(\d\d?|\d{4,})(?![.,]?\d)")
_GROUPED = re.compile(
    r"(?<![\d.,])([1-9]\d{0,2})([.,])(\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?(?![.,]?\d)"
)


def _split(text: str) -> list[str]:
    """1,5 is 1.5. So is 1,500 the same as 1.500, since nothing tells which each means."""
    text = plain_spelling(text)
    text = _GROUPED.sub(
        lambda m: m[1] + m[3].replace(m[2], "") + (f".{m[4]}" if m[4] else ""), text
    )
    return runs_cut(_token().findall(_DECIMAL_COMMA.sub(r"\1.\2", text)))


@cache
def _token() -> re.Pattern[str]:
    word = rf"(?:(?!\d){letter_pattern()})+"
    return re.compile(
        rf"(?:(?<![^\s(])-)?\d+(?:[.:/]\d+)*(?:[a-z](?![^\W\d]))?|{word}|{run_pattern()}|[^\s\x00-\x1f\x7f'-]"
    )


ANY_1 = TokenRules("any-1", _split)
