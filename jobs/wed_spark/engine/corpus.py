"""A corpus in memory: `search` it a question at a time, or list its `duplicates`."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wed_core.arrays import Floats, Ints
from wed_spark.engine.candidates import Queries, Shelf, candidates_of
from wed_spark.engine.cleaning import entered
from wed_spark.engine.duplicates import grouped
from wed_spark.engine.judge import Judge
from wed_spark.engine.names import scope_of
from wed_spark.engine.posts import describe
from wed_spark.engine.ranking import Aim, ranked, shortlist
from wed_spark.engine.statistics import Tenants
from wed_spark.engine.times import seconds_of
from wed_spark.errors import WedError
from wed_spark.model.encoder import OK
from wed_spark.model.loading import Model


@dataclass(frozen=True)
class Match:
    """A stored post. It is `suggested` if it is worth showing, as every `duplicate` is."""

    id: Any
    text: str
    cluster_id: Any
    relevance: float
    score: float
    duplicate: bool
    conflict: str | None
    columns: dict[str, Any] = field(default_factory=dict)
    suggested: bool = False
    reasons: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rules:
    """How a corpus was made. `markup` is the column that is HTML, and `window` is in days."""

    threshold: float
    bodies: bool
    within: Sequence[str] = ()
    markup: str | None = None
    window: float = np.inf


class _Judges:
    """Lends each thread a judge of its own. One is made only when all the others are busy."""

    def __init__(self, model: Model) -> None:
        self._model, self._idle = model, [Judge(model.scorer())]
        # Each has a cache of words, and perhaps a network: more than can run would waste memory.
        self._room = threading.BoundedSemaphore(2 * (os.cpu_count() or 1))

    def __reduce__(self) -> tuple[Any, ...]:
        return _Judges, (self._model,)

    @contextmanager
    def lent(self) -> Iterator[Judge]:
        with self._room:
            try:
                judge = self._idle.pop()
            except IndexError:
                judge = Judge(self._model.scorer())
            yield judge
            self._idle.append(judge)  # not after an error, which may have left it half done


class Corpus:
    """Posts to search. It holds all that it needs and never changes, so threads share it."""

    run: int | None = None  # of the state that it was opened from

    def __init__(
        self,
        posts: pa.Table,
        tenants: Tenants,
        model: Model,
        ids: Sequence[Any],
        groups: Sequence[Any],
        rules: Rules,
    ) -> None:
        """`posts` are described and placed. `ids` and `groups` have a name for each of its rows."""
        self.model, self._rules = model, rules
        self._posts, self._ids, self._groups = posts, ids, groups
        self._tenants, self._judges = tenants, _Judges(model)
        self._as_guest = {scope: tenant.with_a_guest() for scope, tenant in tenants.items()}
        # A post without words is in no scope, so that no search meets it.
        scopes = pc.if_else(pc.equal(posts["status"], OK), posts["scope"], None)
        shelved = posts.drop_columns("scope").append_column("scope", scopes)
        self._shelf = Shelf(shelved.append_column("self", posts["seq"]), tenants)
        self._by_age = self._shelf.by_age
        self._seqs = posts["seq"].to_numpy()[self._by_age]
        # A user's first search should not be the one that loads the model's dictionaries.
        for post in posts.select(["subject", "scope"]).slice(0, 1).to_pylist():
            self._matches(post["subject"] or "", "", post["scope"], np.nan, 1)

    def __len__(self) -> int:
        return len(self._posts)

    def __repr__(self) -> str:
        run = f", run {self.run}" if self.run else ""
        return f"<Corpus of {len(self):,} questions{run}, model {self.model.spec.name}>"

    def is_current(self) -> bool:
        """Tell whether `open_corpus` would open this run again. A built corpus always is."""
        return True

    def search(
        self,
        text: str,
        k: int = 3,
        body: str | None = None,
        within: Mapping[str, Any] | None = None,
        *,
        time: Any = None,
    ) -> list[Match]:
        """Return the best member of each of the `k` most relevant groups, best first.

        With a `time`, only the posts from before it are searched. A blank post has no matches.
        """
        title, body = _text(text, "text"), _text(body, "body")
        return self._matches(title, body, self._scope(within), seconds_of(time), k)

    def duplicates(self, threshold: float | None = None) -> pd.DataFrame:
        """Return `id`, `cluster_id`, `wed_score` and `basis` for every post, the oldest first."""
        limit = self.model.overruled(
            self._rules.threshold if threshold is None else threshold
        ).threshold
        scored = self._by_age[self._posts["status"].to_numpy()[self._by_age] == OK]
        posts, anchor = self._posts.take(scored), np.arange(len(self))
        aim = Aim.to_merge(self.model.spec, limit, self._rules.bodies)
        with self._judges.lent() as judge:
            a, b, scores = map(
                np.array, grouped(judge, posts, self._tenants, aim).members().columns
            )
        score = np.ones(len(self))
        anchor[scored[a]], score[scored[a]] = scored[b], scores
        return self._clusters(anchor, anchor, score)

    def _clusters(self, anchor: Ints, head: Ints, score: Floats) -> pd.DataFrame:
        """Each row's `anchor` is the one that it matched, and `head` the first of its group."""
        reasons = (
            anchor != head,
            anchor != np.arange(len(self)),
            self._posts["status"].to_numpy() == OK,
        )
        basis = np.select(reasons, ("decision", "score", "kept"), "unscored")
        ids = pd.Series(self._ids.to_pandas() if hasattr(self._ids, "to_pandas") else self._ids)
        score = np.where(np.isin(basis, ("score", "kept")), score, np.nan)
        columns = {
            "id": ids,
            "cluster_id": ids.take(head).array,
            "wed_score": score,
            "basis": basis,
        }
        return pd.DataFrame(columns).take(self._by_age).reset_index(drop=True)

    def _rows(self, seqs: Ints) -> Ints:
        return self._by_age[self._seqs.searchsorted(seqs)]

    def _scope(self, within: Mapping[str, Any] | None) -> str:
        names = self._rules.within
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

    def _matches(self, title: str, body: str, scope: str, time: float, top: int) -> list[Match]:
        aim = replace(Aim.to_rank(self._rules.threshold, top, "k"), window=self._rules.window)
        until = np.inf if np.isnan(time) else time
        own = {"scope": scope, "text": title, "body": body, "time": time, "since": -np.inf}
        post = pa.Table.from_pylist([own | {"until": until, "seq": 0, "limit": 2**62, "self": -1}])
        with self._judges.lent() as judge:
            post = describe(judge.scorer, entered(post, self._rules.markup), self._as_guest)
            if post["status"][0].as_py() != OK:
                return []
            query = Queries.of(post, self._tenants, aim.depth)
            found = [candidates_of(None), *self._shelf.candidates(query, judge.nearness)]
            if not len(pairs := shortlist(np.concatenate(found), aim)):
                return []
            stored = self._posts.take(self._rows(pairs["b"]))
            best = ranked(judge, pairs, post.take(pairs["a"].copy()), stored, aim)
        return list(map(self._match, self._rows(best["b"].to_numpy()).tolist(), best.to_pylist()))

    def _match(self, row: int, found: dict[str, Any]) -> Match:
        posts = self._posts
        carried = posts["carried"][row].as_py() if "carried" in posts.schema.names else {}
        id, group = (
            x.as_py() if isinstance(x, pa.Scalar) else x
            for x in (self._ids[row], self._groups[row])
        )
        return Match(
            id, posts["text"][row].as_py() or "", group,
            found["relevance"], found["score"], found["duplicate"], found["stop"],
            carried or {}, found["suggested"], tuple(found["reasons"]),
        )  # fmt: skip


def _text(value: Any, name: str) -> str:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # a browser may send half a surrogate pair
    if value is None or (isinstance(value, float) and np.isnan(value)):
        return ""
    raise WedError(
        f"{name} is {value!r:.40}, of type {type(value).__name__}. Give one string. "
        "For many questions, call search for each, or use match_questions."
    )
