"""A verdict's reasons, in words."""

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

import numpy as np

from wed_core.blocks import few_blocks
from wed_core.conflicts.screen import KINDS
from wed_core.relations import kinds as k
from wed_core.relations.matching import match
from wed_spark.model.encoder import as_arrow
from wed_spark.model.scorer import Scorer, Verdicts

_OF_A_KIND = {
    "number": "each text has a number that the other lacks",
    "negation": "one text denies what the other says",
    "direction": "two things have each other's role",
}
_RELATED = {
    k.SLIP: "are one word, spelt in two ways",
    k.LISTED | k.SYNONYM: "mean the same",
}
_FOREIGN = "the texts do not read as English, so the score is cautious; any-1 would do better"
_SHOWN, _MOST_TRIED, _LONGEST_QUOTE = 3, 24, 8
_LEAST_WEIGHT = 0.02


def reasons(scorer: Scorer, left: str, right: str, verdicts: Verdicts) -> tuple[str, ...]:
    """Say what conflicts, which differences weighed most, and which words count as the same."""
    found = []
    if code := verdicts.conflict[0]:
        found.append(verdicts.reasons.get(0) or _OF_A_KIND[KINDS[code - 1]])
    if verdicts.foreign[0] and verdicts.score[0] < 1:
        found.append(_FOREIGN)
    if scorer.spec.boosted:
        found += _weightiest(scorer, left, right, float(verdicts.score[0]))
    if scorer.spec.relations:
        found += list(_same_meanings(scorer, left, right))[:_SHOWN]
    return tuple(found)


def _weightiest(scorer: Scorer, left: str, right: str, score: float) -> list[str]:
    """Weigh each difference by what the pair would score without it."""
    a, b = (scorer.spec.rules.tokenize(text) for text in (left, right))
    mended = list(_mended(a, b))[:_MOST_TRIED]
    lefts, rights = [" ".join(a)] * len(mended), [" ".join(tokens) for _, tokens in mended]
    without = scorer.judge(as_arrow(lefts), as_arrow(rights)).score.tolist()
    weighed = sorted(zip(without, (name for name, _ in mended), strict=True), key=lambda x: -x[0])
    return [
        f"{name} lowers the score by {better - score:.2f}"
        for better, name in weighed[:_SHOWN]
        if better - score >= _LEAST_WEIGHT
    ]


def _mended(a: list[str], b: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield each difference's name, and the second text without that difference."""
    edits = [
        edit[1:] for edit in SequenceMatcher(None, a, b, False).get_opcodes() if edit[0] != "equal"
    ]
    only_a, only_b = Counter(a) - Counter(b), Counter(b) - Counter(a)
    moves = []
    for edit in edits:
        x, y = a[edit[0] : edit[1]], b[edit[2] : edit[3]]
        if only_a.keys().isdisjoint(x) and only_b.keys().isdisjoint(y):
            moves.append(edit)
        elif quotes := [_quoted(side) for side in (x, y) if any(map(_is_word, side))]:
            name = " against ".join(quotes) if len(quotes) == 2 else f"{quotes[0]} in only one text"
            yield name, _undone(a, b, [edit])
    if moves:
        yield "the order of the words", _undone(a, b, moves)


def _undone(a: list[str], b: list[str], edits: list[tuple[int, int, int, int]]) -> list[str]:
    for start_a, stop_a, start_b, stop_b in reversed(edits):
        b = b[:start_b] + a[start_a:stop_a] + b[stop_b:]
    return b


def _is_word(token: str) -> bool:
    return any(map(str.isalnum, token)) or not token.isascii()


def _quoted(tokens: list[str]) -> str:
    words = list(filter(_is_word, tokens))
    return '"' + " ".join(words[:_LONGEST_QUOTE]) + "…" * (len(words) > _LONGEST_QUOTE) + '"'


def _same_meanings(scorer: Scorer, left: str, right: str) -> Iterator[str]:
    [(_, (a, b), _)] = scorer.encoder.batches(as_arrow([left]), as_arrow([right]))
    [block] = few_blocks(a, b)
    scorer.facts().learn(block.a, block.b)
    matching, words = match(block, scorer.facts()), scorer.encoder.lexicon.words
    turn = -1 if a.lengths[0] > b.lengths[0] else 1  # the shorter text is `a`
    named_a, named_b = set(), set()
    for bits, relation in _RELATED.items():
        chosen = np.flatnonzero((matching.bits & bits > 0) & ~matching.in_phrase)
        for at in chosen[np.argsort(-matching.anchors[chosen], kind="stable")]:
            x, y = (
                words[block.a[matching.cells[0][at], 0]],
                words[block.b[matching.cells[1][at], 0]],
            )
            if x not in named_a and y not in named_b:
                named_a.add(x)
                named_b.add(y)
                yield " and ".join((x, y)[::turn]) + f" {relation}"
