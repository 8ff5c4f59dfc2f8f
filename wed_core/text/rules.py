"""What a set of token rules is, and the limits that hold under all of them."""

import re
from collections.abc import Callable
from dataclasses import dataclass

MAX_TOKENS = 1_000
MAX_CHARACTERS = 100_000


@dataclass(frozen=True)
class TokenRules:
    """`split` never looks across a space, so the tokens of each chunk can be cached.

    `across_spaces` finds the few places where a space must go first, as in the Treebank's
    `ca n't`. It is written so that RE2, in Arrow, reads it too.
    """

    name: str
    split: Callable[[str], list[str]]
    across_spaces: str | None = None

    def rejoin(self, text: str) -> str:
        """Take out the spaces that stand inside a token."""
        if self.across_spaces is None:
            return text
        return re.sub(self.across_spaces, lambda m: m[0].replace(" ", ""), text, flags=re.ASCII)

    def tokenize(self, text: str) -> list[str]:
        """Return the tokens of a text."""
        return self.split(self.rejoin(text))

    def scorable_tokens(self, text: str | None) -> list[str]:
        """Return the tokens of a text, or none if it is missing or past a limit."""
        tokens = self.tokenize(text) if text and len(text) <= MAX_CHARACTERS else []
        return tokens if len(tokens) <= MAX_TOKENS else []
