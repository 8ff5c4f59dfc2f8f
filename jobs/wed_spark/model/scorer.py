"""The one scorer. The command line, the UDFs, tuning and duplicate detection all come here."""

from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa

from wed_core import kernel
from wed_core.arrays import Floats, Ints
from wed_core.blocks import Block, blocks, few_blocks
from wed_core.conflicts import screen, suspects
from wed_core.conflicts.rules import RULES
from wed_core.conflicts.signs import Signs
from wed_core.features import alignment, differences, on_grid
from wed_core.relations.asking import Asking, asking
from wed_core.relations.dictionary import dictionary
from wed_core.relations.facts import Facts
from wed_core.relations.foreign import cautious_logits, is_foreign
from wed_core.relations.matching import Matching, match
from wed_core.scratch import Scratch
from wed_core.spelt_vectors import ReadVectors
from wed_core.text import ANY_1
from wed_core.trees import sigmoid
from wed_core.word_table import WordVectors
from wed_spark.model.batch import Batch, Described, Verdicts, in_groups, same_tokens
from wed_spark.model.boosted import bounded_words
from wed_spark.model.encoder import OK, Encoder
from wed_spark.model.sentences import SentenceEncoder
from wed_spark.model.spec import ModelSpec
from wed_spark.model.topics import directions
from wed_spark.model.typed import TypedTexts
from wed_spark.model.word_lists import synonym_heads
from wed_spark.vectors.table import VectorTable

__all__ = ["Scorer", "Verdicts", "read_vectors"]


def read_vectors(spec: ModelSpec, table: VectorTable) -> WordVectors:
    """Return a table as this model reads it."""
    if spec.dimensions is None and spec.relations is None:
        return table
    is_code = dictionary(spec.relations).is_code if spec.relations else None
    return ReadVectors(table, min(spec.dimensions or table.dimensions, table.dimensions), is_code)


class Scorer:
    """A model at work, with its cache of words. For one thread at a time."""

    def __init__(self, spec: ModelSpec, table: VectorTable) -> None:
        self.spec = spec
        heads = synonym_heads(spec.synonyms, spec.rules)
        self.encoder = Encoder(
            read_vectors(spec, table), spec.weights, heads, spec.rules, language=spec.language
        )
        self.sentences = SentenceEncoder(table, spec.sentences) if spec.sentences else None
        self._scratch = Scratch()
        self._facts: Facts | None = None
        self._read = spec.feature_rows

    def judge(
        self,
        left: pa.Array,
        right: pa.Array,
        threshold: float = 1.0,
        conflicts: Collection[str] = (),
        alike_too: bool = True,
        *,
        cosines: Floats | None = None,
        described: bool = False,
    ) -> Verdicts:
        """Score pairs, and look for conflicts from `threshold` up and in texts that look alike.

        `cosines` are those of the texts' stored vectors, which spare a sentence encoder its work.
        `described` also returns every feature that the model's trees could read.
        """
        verdicts = Verdicts.blank(len(left))
        if described:
            verdicts.features = np.full(
                (len(self.spec.feature_names), len(left)), np.nan, np.float32
            )
        if self.sentences and cosines is None and len(left):
            cosines = self.sentences.cosines(left, right)
        for part, (a, b), status in self.encoder.batches(left, right):
            ok = np.flatnonzero(status == OK)
            verdicts.status[part] = status
            batch = Batch(
                a.take(ok),
                b.take(ok),
                part.start + ok,
                verdicts,
                threshold,
                conflicts,
                alike_too,
                cosines,
                (left, right),
            )
            if self.spec.relations:
                self._judge_by_relations(batch)
            else:
                self._judge_plainly(batch)
            verdicts.tokens += int(batch.left.lengths.sum() + batch.right.lengths.sum())
        return verdicts

    def facts(self) -> Facts:
        """Return the relations' facts about the tokens that the encoder holds now."""
        if self._facts is None or self._facts.lexicon is not self.encoder.lexicon:
            opposites = [
                [self.spec.rules.tokenize(w)[0] for w in two] for two in self.spec.opposites
            ]
            values = self.spec.boosted.words if self.spec.boosted else {}
            self._facts = Facts(
                self.encoder.lexicon, dictionary(str(self.spec.relations)), opposites, values
            )
        return self._facts

    def _measure(self, block: Block, batch: Batch) -> None:
        lexicon, rows = self.encoder.lexicon, batch.rows[block.rows]
        comparison = kernel.compare(block, lexicon, self._scratch)
        scored = kernel.wed(comparison, lexicon.weights, self.spec.measure, self._scratch)
        batch.verdicts.distance[rows], batch.verdicts.score[rows] = scored

    def _blocks(self, batch: Batch) -> Iterator[Block]:
        described = not self.spec.relations and (
            self.spec.boosted or batch.verdicts.features is not None
        )
        for block in blocks(batch.left, batch.right, mixed=not described):
            covered = (self.encoder.lexicon.covered.take(ids) for ids in (block.a, block.b))
            batch.verdicts.tokens_with_vector += int(sum(map(np.count_nonzero, covered)))
            yield block

    def _judge_plainly(self, batch: Batch) -> None:
        lexicon, verdicts = self.encoder.lexicon, batch.verdicts
        alike = np.zeros(len(batch.rows), bool)
        described: list[Described] = []
        for block in self._blocks(batch):
            if batch.conflicts and batch.alike_too:
                alike[block.rows] = screen.look_alike(block, lexicon)
            if self.spec.boosted or verdicts.features is not None:
                distance, features = alignment.describe(
                    block, lexicon, self.spec.measure, self._scratch
                )
                verdicts.distance[batch.rows[block.rows]] = distance
                rows, nothing = batch.rows[block.rows], np.zeros(len(distance))
                described.append(
                    Described(rows, features, same_tokens(block), nothing, nothing + np.inf)
                )
            if not self.spec.boosted:
                self._measure(block, batch)
        self._boost(described, batch)
        if batch.conflicts:
            close = alike | (verdicts.score[batch.rows] >= batch.threshold)
            verdicts.conflict[batch.rows[close]] = screen.find_conflicts(
                batch.left.take(close),
                batch.right.take(close),
                lexicon,
                batch.conflicts,
                self.spec.rules is ANY_1,
            )

    def _judge_by_relations(self, batch: Batch) -> None:
        """WED first; relations, trees and conflicts only for the pairs that it puts near."""
        for block in self._blocks(batch):
            self._measure(block, batch)
        verdicts, boosted, facts = batch.verdicts, self.spec.boosted, self.facts()
        near = verdicts.score[batch.rows] >= self.spec.far
        if boosted and boosted.far:
            verdicts.score[batch.rows[~near]] *= boosted.far_score / boosted.far
        near_rows = batch.rows[near]
        for group in in_groups(few_blocks(batch.left.take(near), batch.right.take(near))):
            facts.learn(*(ids for block in group for ids in (block.a, block.b)))
            matched, described = [], []
            for block in group:
                rows, matching = near_rows[block.rows], match(block, facts)
                asks = asking(matching.a, facts), asking(matching.b, facts)
                matched.append((rows, matching, asks))
                if boosted or verdicts.features is not None:
                    wed = verdicts.score[rows]
                    features = differences.describe(
                        block, matching, asks, wed, facts, self._scratch
                    )
                    of_words, ceiling = (
                        matching.value(facts.values),
                        self._ceiling(rows, matching, verdicts),
                    )
                    described.append(
                        Described(rows, features, same_tokens(block), of_words, ceiling)
                    )
                if verdicts.features is not None:
                    verdicts.open_words |= zip(
                        rows.tolist(), matching.open_words(facts.stems), strict=True
                    )
            self._boost(described, batch)
            for rows, matching, asks in matched if batch.conflicts else ():
                self._veto(rows, matching, asks, batch)

    def _ceiling(self, rows: Ints, matching: Matching, verdicts: Verdicts) -> Floats:
        """The trees learnt from one language, and would be too sure of any other."""
        if self.spec.foreign is None:
            return np.full(len(rows), np.inf)
        verdicts.foreign[rows] = foreign = is_foreign(matching, self.facts())
        return np.where(foreign, cautious_logits(verdicts.score[rows], self.spec.foreign), np.inf)

    def _boost(self, described: list[Described], batch: Batch) -> None:
        verdicts = batch.verdicts
        if described:
            rows, features, identical, of_words, ceiling = (
                np.concatenate(p, axis=-1) for p in zip(*described, strict=True)
            )
            if self.sentences and batch.cosines is not None:
                features = np.vstack([features, batch.cosines[rows]], dtype=np.float32)
            on_grid(features)
            if verdicts.features is not None:
                verdicts.features[:, rows] = features
            if self.spec.boosted:
                logits = self.spec.boosted.forest.logits(features[self._read])
                if topics := self.spec.boosted.topics:
                    at, lexicon = batch.rows.searchsorted(rows), self.encoder.lexicon
                    sides = (directions(t.take(at), lexicon) for t in (batch.left, batch.right))
                    logits = logits + topics.logits(*sides)
                if self.sentences and batch.cosines is not None:
                    of_words = bounded_words(of_words, logits, batch.cosines[rows])
                logits = np.minimum(logits + of_words, ceiling)
                verdicts.score[rows] = np.where(identical, 1.0, sigmoid(logits))

    def _veto(
        self, rows: Ints, matching: Matching, asks: tuple[Asking, Asking], batch: Batch
    ) -> None:
        close = batch.verdicts.score[rows] >= batch.threshold
        if batch.alike_too:
            close |= suspects.look_alike(matching)
        if not close.any():
            return
        at = batch.rows.searchsorted(rows)
        swapped = batch.left.lengths[at] > batch.right.lengths[at]
        typed = TypedTexts(*batch.typed, rows[close], swapped[close])
        rules = [RULES[name] for name in self.spec.conflict_rules]
        wanted = [rule for rule in rules if rule.kind in batch.conflicts]
        signs = Signs(matching, asks, self.facts())
        for column, code, reason in suspects.conflicts(signs, typed, close, wanted):
            batch.verdicts.conflict[rows[column]] = code
            batch.verdicts.reasons[int(rows[column])] = reason
