"""Text to tokens, by named rules. A released set never changes: models and states depend on it."""

from wed_core.text.any_1 import ANY_1
from wed_core.text.english_1 import ENGLISH_1
from wed_core.text.english_2 import ENGLISH_2

TOKEN_RULES = {rules.name: rules for rules in (ENGLISH_1, ENGLISH_2, ANY_1)}
