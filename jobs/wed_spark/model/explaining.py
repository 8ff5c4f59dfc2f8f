"""Why two texts got their score."""

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from wed_core.conflicts.screen import KINDS
from wed_core.plain import Step, align
from wed_core.text.rules import MAX_CHARACTERS, MAX_TOKENS
from wed_spark.errors import WedError
from wed_spark.model.encoder import EMPTY, OK, as_arrow
from wed_spark.model.reasons import reasons

if TYPE_CHECKING:
    from wed_spark.model.loading import Model


@dataclass(frozen=True)
class Explanation:
    """The steps' costs sum to the distance. `boosted` says that the score comes from trees."""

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
    reasons: tuple[str, ...]

    def __str__(self) -> str:
        lines = _table(self.steps, self.distance)
        if self.without_vector:
            lines.append(f"Without a vector: {', '.join(self.without_vector)}")
        if self.conflict:
            lines.append(f"Conflict: {self.conflict}")
        source = " from the model's trees" if self.boosted else ""
        verdict = "duplicate" if self.duplicate else "not a duplicate"
        lines.append(f"Score {self.score:.4f}{source}, threshold {self.threshold:g}: {verdict}")
        lines += [f"- {reason}" for reason in self.reasons]
        # Tokens have no other control characters, and these could steer a terminal.
        return re.sub("[\x80-\x9f]", lambda match: ascii(match[0])[1:-1], "\n".join(lines))


def explain(model: "Model", left: str, right: str) -> Explanation:
    """Align two texts. The verdict is the scorer's own."""
    spec = model.spec
    with model.own_scorer() as scorer:
        texts = as_arrow([left]), as_arrow([right])
        verdicts = scorer.judge(
            *texts, spec.threshold, spec.conflicts, described=bool(spec.boosted)
        )
        _refuse_unscored(verdicts.status[0])
        why, lexicon = reasons(scorer, left, right, verdicts), scorer.encoder.lexicon
    typed = spec.rules.tokenize(left), spec.rules.tokenize(right)
    a, b = ([lexicon.synonyms.get(token, token) for token in tokens] for tokens in typed)
    alignment = align(a, b, lexicon.vectors, spec.measure, spec.weights)
    lefts, rights = map(iter, typed)  # show a synonym as it was typed
    steps = tuple(
        replace(s, left=s.left and next(lefts), right=s.right and next(rights))
        for s in alignment.steps
    )
    by_trees = verdicts.features is not None and not np.isnan(verdicts.features).all()
    return Explanation(
        left, right, steps, alignment.distance, float(verdicts.score[0]), spec.threshold,
        (None, *KINDS)[verdicts.conflict[0]], bool(verdicts.duplicate(spec.threshold)[0]),
        alignment.without_vector, by_trees, why,
    )  # fmt: skip


def _refuse_unscored(status: int) -> None:
    if status == EMPTY:
        raise WedError(
            "One of the texts is empty, so the pair has no score. "
            "Give two texts with words in them."
        )
    if status != OK:
        raise WedError(
            f"One of the texts is too long: the limits are {MAX_TOKENS:,} tokens and "
            f"{MAX_CHARACTERS:,} characters. Shorten it."
        )


def _table(steps: tuple[Step, ...], distance: float) -> list[str]:
    from rich.cells import cell_len

    rows = [
        ("first", "second", "step", "  cost", "why"),
        *((s.left or "*", s.right or "*", s.operation, f"{s.cost:.4f}", _why(s)) for s in steps),
        ("", "", "distance", f"{distance:.4f}", ""),
    ]
    widths = [min(max(map(cell_len, column)), 40) for column in zip(*rows, strict=True)]
    lines = [
        "   ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in rows
    ]
    return [lines[0], "─" * (sum(widths) + 3 * (len(widths) - 1)), *lines[1:]]


def _why(step: Step) -> str:
    if step.nearest and step.similarity >= 0.05:
        return f'discounted by "{step.nearest}" ({step.similarity:.2f})'
    return f"similarity {step.similarity:.2f}" if step.operation == "substitute" else ""
