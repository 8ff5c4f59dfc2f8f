"""The one scorer. The command line, the UDFs, tuning and duplicate detection all come here."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from wed_core import kernel
from wed_core.arrays import Bools, Floats, Ints
from wed_core.blocks import blocks
from wed_core.conflicts.screen import find_conflicts, look_alike
from wed_core.features import describe
from wed_core.lexicon import Lexicon
from wed_core.scratch import Scratch
from wed_core.texts import Texts
from wed_spark.model.encoder import OK, Encoder
from wed_spark.model.spec import ModelSpec, synonym_heads
from wed_spark.vectors.table import VectorTable


@dataclass
class Verdicts:
    """An entry a pair. Distance and score are NaN unless the status is OK."""

    distance: Floats
    score: Floats
    status: Ints
    conflict: Ints
    tokens: int = 0
    tokens_with_vector: int = 0

    def duplicate(self, threshold: float) -> Bools:
        """Tell which pairs reach the threshold without a conflict."""
        return (self.score >= threshold) & (self.conflict == 0)


class Scorer:
    """A model at work, with its cache of words. For one thread at a time."""

    def __init__(self, spec: ModelSpec, table: VectorTable) -> None:
        self.spec = spec
        self.encoder = Encoder(table, spec.weights, synonym_heads(spec.synonyms))
        self._scratch = Scratch()

    def judge(
        self,
        left: pa.Array,
        right: pa.Array,
        threshold: float = 1.0,
        conflicts: Collection[str] = (),
        alike_too: bool = True,
    ) -> Verdicts:
        """Score pairs, and look for conflicts from `threshold` up and in texts that look alike."""
        rows = len(left)
        verdicts = Verdicts(
            np.full(rows, np.nan),
            np.full(rows, np.nan),
            np.zeros(rows, np.int8),
            np.zeros(rows, np.int8),
        )
        for part, (a, b), status in self.encoder.batches(left, right):
            ok = np.flatnonzero(status == OK)
            verdicts.status[part] = status
            at = part.start + ok
            a, b, lexicon = a.take(ok), b.take(ok), self.encoder.lexicon
            some = judge_tokens(
                a, b, lexicon, self.spec, self._scratch, threshold, conflicts, alike_too
            )
            verdicts.distance[at], verdicts.score[at] = some.distance, some.score
            verdicts.conflict[at] = some.conflict
            verdicts.tokens += some.tokens
            verdicts.tokens_with_vector += some.tokens_with_vector
        return verdicts


def judge_tokens(
    left: Texts,
    right: Texts,
    lexicon: Lexicon,
    spec: ModelSpec,
    scratch: Scratch,
    threshold: float = 1.0,
    conflicts: Collection[str] = (),
    alike_too: bool = True,
) -> Verdicts:
    """Score pairs that are already tokenised, none of them empty or too long."""
    rows = len(left)
    verdicts = Verdicts(
        np.zeros(rows), np.zeros(rows), np.zeros(rows, np.int8), np.zeros(rows, np.int8)
    )
    alike, described = np.zeros(rows, bool), []
    for block in blocks(left, right):
        if conflicts and alike_too:
            alike[block.rows] = look_alike(block, lexicon)
        if spec.forest:
            description = describe(block, lexicon, lexicon.weights, spec.measure, scratch)
            verdicts.distance[block.rows] = description.distance
            described.append((block.rows, description.features, description.identical))
        else:
            comparison = kernel.compare(block, lexicon, scratch)
            scored = kernel.wed(comparison, lexicon.weights, spec.measure, scratch)
            verdicts.distance[block.rows], verdicts.score[block.rows] = scored
        verdicts.tokens_with_vector += sum(
            int(np.count_nonzero(lexicon.norms.take(ids))) for ids in (block.a, block.b)
        )
    if spec.forest and described:
        order, features, identical = (
            np.concatenate(parts, axis=-1) for parts in zip(*described, strict=True)
        )
        verdicts.score[order] = np.where(identical, 1.0, spec.forest.predict(features))
    if conflicts:
        close = alike | (verdicts.score >= threshold)
        verdicts.conflict[close] = find_conflicts(
            left.take(close), right.take(close), lexicon, conflicts
        )
    verdicts.tokens = int(left.lengths.sum() + right.lengths.sum())
    return verdicts
