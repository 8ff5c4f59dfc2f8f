"""Why two texts got their score."""

from dataclasses import dataclass, replace

from wed_core.conflicts.screen import KINDS
from wed_core.plain import Step, align
from wed_core.tokens import MAX_CHARACTERS, MAX_TOKENS, tokenize
from wed_spark.errors import WedError
from wed_spark.model.encoder import EMPTY, OK
from wed_spark.model.loading import Model
from wed_spark.model.spec import synonym_heads


@dataclass(frozen=True)
class Explanation:
    """The steps' costs sum to the distance. A boosted model's score comes from its trees."""

    left: str
    right: str
    steps: tuple[Step, ...]
    distance: float
    score: float
    threshold: float
    conflict: str | None
    duplicate: bool
    without_vector: tuple[str, ...]
    boosted: bool


def explain(model: Model, left: str, right: str) -> Explanation:
    """Align two texts. The verdict is the scorer's own."""
    verdicts = model.judge([left], [right])
    if verdicts.status[0] == EMPTY:
        raise WedError(
            "One of the texts is empty, so the pair has no score. "
            "Give two texts with words in them."
        )
    if verdicts.status[0] != OK:
        raise WedError(
            f"One of the texts is too long: the limits are {MAX_TOKENS:,} tokens and "
            f"{MAX_CHARACTERS:,} characters. Shorten it."
        )
    heads, typed = synonym_heads(model.spec.synonyms), (tokenize(left), tokenize(right))
    a, b = ([heads.get(token, token) for token in tokens] for tokens in typed)
    alignment = align(a, b, model.table, model.spec.measure, model.spec.weights)
    lefts, rights = map(iter, typed)  # show a synonym as it was typed
    steps = tuple(
        replace(s, left=s.left and next(lefts), right=s.right and next(rights))
        for s in alignment.steps
    )
    return Explanation(
        left, right, steps, alignment.distance, float(verdicts.score[0]), model.threshold,
        (None, *KINDS)[verdicts.conflict[0]], bool(verdicts.duplicate(model.threshold)[0]),
        alignment.without_vector, model.spec.forest is not None,
    )  # fmt: skip
