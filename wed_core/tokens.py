"""The limits on a text, and the tokens of the first rules."""

from wed_core.text import ENGLISH_1
from wed_core.text.rules import MAX_CHARACTERS, MAX_TOKENS

__all__ = ["MAX_CHARACTERS", "MAX_TOKENS", "scorable_tokens", "tokenize"]
tokenize, scorable_tokens = ENGLISH_1.tokenize, ENGLISH_1.scorable_tokens
