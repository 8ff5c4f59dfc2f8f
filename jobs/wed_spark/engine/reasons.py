"""Why two posts are alike or not, in words that a moderator reads at a glance."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wed_core.arrays import Bools, Floats, Ints
from wed_core.conflicts.screen import KINDS
from wed_spark.engine import terms as t
from wed_spark.engine.chunks import Chunks
from wed_spark.engine.judge import STOPS, Verdicts
from wed_spark.engine.sorting import best_first, places_in
from wed_spark.engine.terms import has, weights_of
from wed_spark.engine.words import reader_of
from wed_spark.model.encoder import as_arrow
from wed_spark.model.spec import ModelSpec

_STOPPED = {
    "number": "each has a number that the other lacks",
    "negation": "one denies what the other says",
    "direction": "two things have each other's role",
    "body": "the bodies are unrelated",
    "error": "they name different errors",
    "recurring": "many posts have this title, and only one of these says more",
    "window": "they are further apart than the window",
    "tag": "their titles file them under different things",
}
_ALIKE_BODIES, _UNLIKE_BODIES = 0.5, 0.15  # by their words
_AROUND, _LONGEST_WORD = "\"'`()[]{}<>*_,.;:!?|“”‘’", 60


def reasons(
    spec: ModelSpec, verdicts: Verdicts, left: pa.Table, right: pa.Table, rows: Ints, wanted: Bools
) -> pa.Array:
    """Return a list for each of these rows of the verdicts; an empty one where none is `wanted`."""
    chosen = rows[wanted]
    equal, known = verdicts.equal[chosen], {n: v[chosen] for n, v in verdicts.features.items()}
    copy = left["key"].to_numpy()[chosen] == right["key"].to_numpy()[chosen]
    stops = zip(chosen.tolist(), verdicts.stop[chosen].tolist(), strict=True)
    shared, mine, theirs = _telling_words(spec, verdicts, left, right, chosen)
    borrowed = np.any(verdicts.pairs.sum("borrowed"), axis=0)[chosen]
    bodies = verdicts.pairs.with_rests[chosen] & ~equal
    columns = [
        _said(copy, "they are the same text"),
        _said(equal & ~copy, "they differ only in values that always change, or in spacing"),
        [_stop(verdicts, row, code) for row, code in stops],
        _joined("both mention ", _joined(shared[0], " and ", shared[1]).fill_null(shared[0])),
        pc.coalesce(
            _joined("only one of them mentions ", mine, ", and only the other mentions ", theirs),
            _joined("only one of them mentions ", pc.coalesce(mine, theirs)),
        ),
        _said(borrowed & ~equal, "a title says little, so its body speaks for it"),
        _said(bodies & (known["body_words"] >= _ALIKE_BODIES), "the bodies are much alike"),
        _said(bodies & (known["body_words"] < _UNLIKE_BODIES), "the bodies have little in common"),
    ]
    cells = pa.concat_arrays([pa.array(column, pa.string()) for column in columns])
    cells = cells.take(np.arange(len(cells)).reshape(len(columns), -1).T.ravel())
    counts = np.zeros(len(rows), np.int32)
    counts[wanted] = np.array(cells.is_valid()).reshape(-1, len(columns)).sum(axis=1)
    return pa.ListArray.from_arrays(np.r_[0, counts.cumsum()].astype(np.int32), cells.drop_null())


def _stop(verdicts: Verdicts, row: int, code: int) -> str | None:
    own = verdicts.conflicts.get(row) if code <= len(KINDS) else None
    return own or _STOPPED[str(STOPS[code])] if code else None


def _said(where: Bools, words: str) -> pa.Array:
    return pc.if_else(pa.array(where, pa.bool_()), words, pa.scalar(None, pa.string()))


def _joined(*parts: str | pa.Array) -> pa.Array:
    """Null where a part is."""
    return pc.binary_join_element_wise(*parts, "")


def _telling_words(
    spec: ModelSpec, verdicts: Verdicts, left: pa.Table, right: pa.Table, rows: Ints
) -> tuple[list[pa.Array], pa.Array, pa.Array]:
    """Return the two weightiest words of both posts, and the weightiest of either alone."""
    places = np.full(len(left), -1)
    places[rows] = np.where(verdicts.equal[rows], -1, np.arange(len(rows)))
    sides = [_Spelling(spec, side.select(["subject", "lead"]).take(rows)) for side in (left, right)]

    def weight(marks: np.ndarray) -> Floats:
        named = 1 + has(marks, t.NAME | t.NUMBER) / 2 + has(marks, t.FAULT)
        telling = has(marks, t.SUBJECT) & has(marks, t.TELLING | t.NUMBER) | has(marks, t.FAULT)
        return weights_of(marks) * named * telling

    pair, terms, x, y = verdicts.pairs.shared
    shared = sides[0].weightiest(places[pair], terms, weight(x) * has(y, t.OWN), 2)
    pair, terms, *marks = verdicts.pairs.lone
    [mine], [theirs] = (
        side.weightiest(places[pair], terms, weight(own), 1)
        for side, own in zip(sides, marks, strict=True)
    )
    return shared, mine, theirs


class _Spelling:
    """Terms are hashes. This finds the words behind them, as their posts spell them."""

    def __init__(self, spec: ModelSpec, posts: pa.Table) -> None:
        parts = as_arrow(posts["subject"]), as_arrow(posts["lead"])
        texts = pc.binary_join_element_wise(*parts, pa.scalar(" ", pa.large_string()))
        chunks = Chunks.of(texts, reader_of(spec))
        keys = chunks.text[chunks.words.chunk].astype(np.int64) << 32 | chunks.words.terms
        keys, first = np.unique(keys, return_index=True)
        self._keys, self._read = np.append(keys, 2**62), chunks
        self._chunks = chunks.ids[chunks.words.chunk[first]].astype(np.int64)
        self._stems = chunks.words.ids[first]

    def weightiest(self, posts: Ints, terms: Ints, weights: Floats, most: int) -> list[pa.Array]:
        """Return each post's first, second… word by weight; null where it has no more."""
        keys = posts << 32 | terms
        at = self._keys.searchsorted(keys)
        found = np.flatnonzero((self._keys[at] == keys) & (weights > 0))
        found = found[best_first(posts[found], weights[found].astype(np.float32), terms[found])]
        posts, at = posts[found], at[found]
        once = np.sort(np.unique(posts << 32 | self._chunks[at], return_index=True)[1])
        once = once[places_in(posts[once]) < most]
        posts, at, chosen = posts[once], at[once], np.full((most, self._read.texts), -1)
        words, which = np.unique(self._chunks[at] << 32 | self._stems[at], return_inverse=True)
        chosen[places_in(posts), posts] = which
        typed = self._read.typed.take(words >> 32).to_pylist()
        stems = map(self._read.words.stems.__getitem__, (words & 0xFFFFFFFF).tolist())
        spelt = pa.array(map(_spelt, typed, stems), pa.string())
        return [spelt.take(pa.array(ids, mask=ids < 0)) for ids in chosen]


def _spelt(chunk: str, stem: str) -> str:
    """Of `Text.append()` or `JMXJsonServlet`, name only the part that is meant."""
    bare = chunk.strip(_AROUND)[: 4 * _LONGEST_WORD]
    if (bare.isalpha() and bare.isascii() and bare[1:].islower()) or bare.lower() == stem:
        return bare[:_LONGEST_WORD]
    ending = "[a-z]{0,4}" if stem.isascii() and stem.isalpha() else ""
    found = re.search(f"(?i:{re.escape(stem)}){ending}", bare)
    return (found[0] if found else stem)[:_LONGEST_WORD]
