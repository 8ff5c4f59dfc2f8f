"""A corpus in memory, searched a question at a time. No Spark."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from wed_spark.corpus.manifest import Columns
from wed_spark.corpus.names import scope_of
from wed_spark.corpus.relevance import CANDIDATE, CONFLICTS, checked_top, rank, shortlist
from wed_spark.corpus.shelf import Queries, Shelf
from wed_spark.corpus.state import State, latest_state
from wed_spark.errors import WedError
from wed_spark.index.embedding import describe
from wed_spark.model.encoder import OK, as_arrow
from wed_spark.model.loading import Model
from wed_spark.model.scorer import Scorer
from wed_spark.tables.markup import html_to_text

_MARKUP_CHARACTERS = 100_000


@dataclass(frozen=True)
class Match:
    """A stored question. `relevance` orders matches; `score` is the model's, for the two titles."""

    id: Any
    text: str
    cluster_id: Any
    relevance: float
    score: float
    duplicate: bool
    conflict: str | None
    columns: dict[str, Any] = field(default_factory=dict)


class _Scorers:
    """Lends each thread a scorer of its own. One is made only when all the others are busy."""

    def __init__(self, model: Model) -> None:
        self._model, self._idle = model, [model.scorer()]
        # Each has a cache of words, and perhaps a network: more than can run would waste memory.
        self._room = threading.BoundedSemaphore(2 * (os.cpu_count() or 1))

    def __reduce__(self) -> tuple[Any, ...]:
        return _Scorers, (self._model,)

    @contextmanager
    def lent(self) -> Iterator[Scorer]:
        with self._room:
            try:
                scorer = self._idle.pop()
            except IndexError:
                scorer = self._model.scorer()
            yield scorer
            self._idle.append(scorer)  # not after an error, which may have left it half done


class Corpus:
    """Questions to search. It holds all that it needs and never changes, so threads share it."""

    def __init__(
        self, shelf: Shelf, model: Model, state: State | None = None, ids: Sequence[Any] = ()
    ) -> None:
        """Without a state, `ids` has the id of each `seq`."""
        self.model, self._shelf, self._state, self._ids = model, shelf, state, ids
        self._columns = state.manifest.columns if state else Columns()
        self._scorers = _Scorers(model)
        # A user's first search should not be the one that loads the model's dictionaries.
        if len(shelf.rows):
            self._matches(shelf.rows["text"][0].as_py(), None, next(iter(shelf.scopes)), 1)

    def __len__(self) -> int:
        return self._state.manifest.totals.questions if self._state else len(self._ids)

    def __repr__(self) -> str:
        run = f", run {self.run}" if self._state else ""
        return f"<Corpus of {len(self):,} questions{run}, model {self.model.spec.name}>"

    @property
    def run(self) -> int | None:
        """The number of the state's run that was opened; None for a built corpus."""
        return self._state.number if self._state else None

    def is_current(self) -> bool:
        """Tell whether `open_corpus` would open this run again. It reads only a few small files."""
        if self._state is None:
            return True
        newest = latest_state(self._state.root)
        opened = self._state.number, self._state.manifest
        return newest is not None and (newest.number, newest.manifest) == opened

    def search(
        self,
        text: str,
        k: int = 3,
        body: str | None = None,
        within: Mapping[str, Any] | None = None,
    ) -> list[Match]:
        """Return the best member of each of the `k` most relevant groups, best first.

        A text that is empty, or too long to score, has no matches.
        """
        top, scope = checked_top(k, "k"), self._scope(within)
        title, body = _text(text, "text"), _text(body, "body")
        if self._columns.html and self._columns.body:
            body = html_to_text(body[:_MARKUP_CHARACTERS])
        elif self._columns.html:
            title = html_to_text(title[:_MARKUP_CHARACTERS])
        return self._matches(title, body or None, scope, top)

    def _scope(self, within: Mapping[str, Any] | None) -> str:
        names = self._columns.within
        if within is None or isinstance(within, Mapping):
            given = {str(name).casefold(): value for name, value in (within or {}).items()}
            if sorted(given) == sorted(name.casefold() for name in names):
                return scope_of(given[name.casefold()] for name in names)
        if not names:
            raise WedError(
                f"within is {within!r:.100}, but this corpus is not divided by any column. "
                "Leave it out, or make the state with `wed dedup --within`."
            )
        example = ", ".join(f'"{name}": …' for name in names)
        raise WedError(
            f"This corpus is divided by {', '.join(names)}, and within is {within!r:.100}. "
            f"Say whose questions to search: within={{{example}}}."
        )

    def _matches(self, title: str, body: str | None, scope: str, top: int) -> list[Match]:
        shelf, titles = self._shelf, as_arrow([title])
        with self._scorers.lent() as scorer:
            post = describe(scorer, titles, as_arrow([body]) if body else None)
            if post["status"][0].as_py() != OK:
                return []
            post = post.append_column("scope", pa.array([scope]))
            found = shelf.candidates(Queries.of(post, shelf.layout, shelf.vocabulary), top)
            pairs = shortlist(np.concatenate([np.zeros(0, CANDIDATE), *found]), top)
            stored = shelf.rows.take(shelf.rows_of(pairs["seq"]))
            left, right = titles.take(pairs["query"]), as_arrow(stored["text"])
            best = rank(scorer, pairs, left, right, top, self.model.threshold)
        verdicts = best.relevance, best.score, best.duplicate, best.conflict
        return [
            self._match(*found)
            for found in zip(
                stored.take(best.rows).to_pylist(), *(v.tolist() for v in verdicts), strict=True
            )
        ]

    def _match(
        self, row: dict[str, Any], relevance: float, score: float, duplicate: bool, conflict: int
    ) -> Match:
        id, group = (row["id"], row["cluster_id"]) if self._state else [self._ids[row["seq"]]] * 2
        carried = row.get("carried") or dict.fromkeys(self._columns.carry)
        return Match(
            id, row["text"], group, relevance, score, duplicate, CONFLICTS[conflict], carried
        )


def _text(value: Any, name: str) -> str:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # a browser may send half a surrogate pair
    if value is None or (isinstance(value, float) and np.isnan(value)):
        return ""
    raise WedError(
        f"{name} is {value!r:.40}, of type {type(value).__name__}. Give one string. "
        "For many questions, call search for each, or use match_questions."
    )
