"""`open_corpus`: a state's newest run, as a corpus in memory."""

import os

import numpy as np
import pandas as pd
import pyarrow as pa

from wed_spark.engine.building import build_corpus
from wed_spark.engine.corpus import Corpus, Rules
from wed_spark.engine.duplicates import described, fitted
from wed_spark.engine.judge import dedup_threshold
from wed_spark.engine.posts import DESCRIPTION
from wed_spark.errors import WedError
from wed_spark.model.loading import Model, load_model, with_vectors
from wed_spark.state.files import ArrowPlace, Place
from wed_spark.state.manifest import FORMAT
from wed_spark.state.runs import Damaged, NotAState, State, latest_state
from wed_spark.state.segments import read_segments
from wed_spark.state.upgrading import newer_model

_ATTEMPTS = 5
_LARGE = {pa.string(): pa.large_string(), pa.binary(): pa.large_binary()}
_UNREAD = ["run", "body", "digest", "anchor_id", "near", "stop"]


class StoredCorpus(Corpus):
    """A run of a state."""

    def __init__(self, state: State) -> None:
        (model, threshold), manifest = current_rule(state), state.manifest
        outdated = manifest.format < FORMAT or newer_model(state)
        posts, tenants = read_segments(state, () if outdated else _UNREAD), state.tenants()
        if posts is None:
            none = build_corpus([], model=model)._posts
            posts = none.append_column("id", none["seq"]).append_column("cluster_id", none["seq"])
        else:
            if outdated:
                bare = posts.drop_columns([*DESCRIPTION.names, "cell"])
                posts, tenants = described(model.scorer(), bare)
            elif manifest.columns.embedding:  # which a query lacks, so the word vectors need cells
                none = pa.nulls(len(posts), pa.large_binary())
                bare = posts.drop_columns(["embedding", "cell"]).append_column("embedding", none)
                posts, tenants = fitted(bare, tenants)
            cells = {n: posts[n] for n in posts.schema.names if n not in _UNREAD}
            posts = bare = None  # so that each column's chunks go as soon as they are joined
            posts = pa.table({name: _whole(cells.pop(name)) for name in list(cells)})
            posts = posts.append_column("group", posts["cluster"])
        columns, self._state, self.run = manifest.columns, state, state.number
        window = manifest.window or np.inf
        rules = Rules(threshold, bool(columns.body), columns.within, columns.markup, window)
        super().__init__(posts, tenants, model, posts["id"], posts["cluster_id"], rules)
        pa.default_memory_pool().release_unused()

    def is_current(self) -> bool:
        """Tell whether `open_corpus` would open this run again. It reads only a few small files."""
        newest, opened = latest_state(self._state.root), self._state
        return newest is not None and (newest.number, newest.manifest) == (
            self.run,
            opened.manifest,
        )

    def duplicates(self, threshold: float | None = None) -> pd.DataFrame:
        """Return the stored groups. A `threshold` gives fresh ones, without decisions or window."""
        if threshold is not None or not len(self):
            return super().duplicates(threshold)
        anchor, head = (self._rows(self._posts[name].to_numpy()) for name in ("anchor", "group"))
        score = np.where(anchor == np.arange(len(self)), 1, self._posts["score"].to_numpy())
        return self._clusters(anchor, head, score)


def _whole(column: pa.ChunkedArray) -> pa.Array:
    """In a large type, since a column of all the posts may pass 2 GB."""
    pa.default_memory_pool().release_unused()
    return column.cast(_LARGE.get(column.type, column.type)).combine_chunks()


def current_rule(state: State) -> tuple[Model, float]:
    """Return the model and the threshold by which a night would judge a state's new posts."""
    if name := newer_model(state):
        return (model := load_model(name)), dedup_threshold(model.spec)
    return with_vectors(state.model_spec()), state.manifest.threshold


def open_corpus(state: "str | os.PathLike[str]") -> Corpus:
    """Read the newest run of a `wed dedup` state, at a local path or a URI that Arrow takes."""
    root, failed = ArrowPlace.of(state), None
    for _ in range(_ATTEMPTS):
        run = None
        try:
            run = newest_run(root)
            return StoredCorpus(run)
        except (Damaged, OSError) as error:
            # A night may have pruned the run meanwhile. Real damage is there a second time too.
            again, failed = failed == (run, str(error)), (run, str(error))
            cause = error
            if again:
                break
    if isinstance(cause, Damaged):
        raise cause
    raise WedError(
        f"Cannot read the state {root}: {cause}. Check the path, the network and the access."
    ) from cause


def newest_run(root: Place) -> State:
    """Return a state's newest complete run, or say that there is none."""
    try:
        state = latest_state(root)
    except NotAState:
        state = None
    if state is None:
        fault = "holds no run of `wed dedup`" if root.exists() else "does not exist"
        raise WedError(
            f"The state {root} {fault}. Name the folder that `wed dedup --state` wrote, "
            "which holds latest.json and runs/."
        )
    return state
