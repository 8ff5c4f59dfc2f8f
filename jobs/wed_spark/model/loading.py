"""`load_model`, and the model that it returns."""

import json
import logging
import os
import posixpath
import threading
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from wed_core.arrays import Floats
from wed_core.conflicts.screen import KINDS
from wed_spark.errors import WedError
from wed_spark.model.encoder import as_arrow
from wed_spark.model.scorer import Scorer, Verdicts
from wed_spark.model.spec import ModelSpec
from wed_spark.storage.fetching import is_uri, local_copy
from wed_spark.vectors.sources import is_path, open_vectors
from wed_spark.vectors.table import VectorTable

BUILT_IN = Path(__file__).with_name("builtin")
DEFAULT = "en-1"
log = logging.getLogger(__name__)


class Model:
    """A model's settings with its vectors. Only `score` and `threshold` are public."""

    def __init__(self, spec: ModelSpec, table: VectorTable) -> None:
        self.spec = replace(spec, vectors_fingerprint=table.header.fingerprint)
        self.table = table
        self._scorer: Scorer | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.spec, self.table)

    def __repr__(self) -> str:
        return f"<WED model {self.spec.name}, threshold {self.threshold}>"

    @property
    def threshold(self) -> float:
        """The score from which a pair is a duplicate."""
        return self.spec.threshold

    def score(self, lefts: Sequence[str | None], rights: Sequence[str | None]) -> Floats:
        """Return each pair's score in [0, 1]; NaN where a text is empty or too long."""
        return self.judge(lefts, rights, conflicts=()).score

    def judge(
        self,
        lefts: Sequence[str | None],
        rights: Sequence[str | None],
        conflicts: Collection[str] | None = None,
    ) -> Verdicts:
        """Score pairs and look for conflicts, by default the model's own kinds."""
        if isinstance(lefts, str) or isinstance(rights, str):
            raise WedError("score takes two sequences of texts. For one pair: score([a], [b]).")
        left, right = as_arrow(lefts), as_arrow(rights)
        if len(left) != len(right):
            raise WedError(
                f"score needs as many right texts ({len(right)}) as left ones ({len(left)})."
            )
        kinds = self.spec.conflicts if conflicts is None else conflicts
        with self._lock:
            self._scorer = self._scorer or self.scorer()
            return self._scorer.judge(left, right, self.threshold, kinds)

    def scorer(self) -> Scorer:
        """Return a new scorer, with its own `encoder` and cache of words, for one thread."""
        return Scorer(self.spec, self.table)

    def overruled(
        self, threshold: float | None = None, conflicts: str | Sequence[str] | None = None
    ) -> "Model":
        """Return the model with another threshold or other kinds of conflict."""
        if threshold is not None and not 0 <= threshold <= 1:
            raise WedError(f"The threshold is {threshold}, but scores lie between 0 and 1.")
        spec = replace(
            self.spec,
            threshold=self.threshold if threshold is None else float(threshold),
            conflicts=self.spec.conflicts if conflicts is None else conflict_kinds(conflicts),
        )
        return Model(spec, self.table)

    def describe(self) -> dict[str, Any]:
        """Return the settings for a summary, without the long lists."""
        document = self.spec.to_json()
        document.get("weights", {}).pop("counts", None)
        if self.spec.forest:
            document["boosted"] = {"trees": len(self.spec.forest.trees)}
        return document | {"synonyms": len(self.spec.synonyms)}


def conflict_kinds(given: str | Sequence[str]) -> tuple[str, ...]:
    """Read `number,negation`, `none`, or a list of kinds."""
    kinds = [
        kind.strip().lower() for kind in (given.split(",") if isinstance(given, str) else given)
    ]
    if kinds != ["none"] and (unknown := [kind for kind in kinds if kind not in KINDS]):
        raise WedError(
            f'"{unknown[0]}" is no kind of conflict. Choose from {", ".join(KINDS)}, or none.'
        )
    return () if kinds == ["none"] else tuple(dict.fromkeys(kinds))


def load_model(model: "str | os.PathLike[str]" = "default") -> Model:
    """Load a built-in model by name, or a model file. A local one starts no JVM."""
    return with_vectors(read_spec(os.fspath(model)))


def note_default_threshold(model: Model, threshold: float | None) -> None:
    """Say which model `default` stood for, if a threshold came with it: the name moves on."""
    if threshold is not None:
        name = model.spec.name
        log.warning(
            "The threshold %g is on the scale of %s, which `default` now means. To keep a "
            "threshold's meaning, name the model that it was chosen for, as in --model %s.",
            threshold, name, name,
        )  # fmt: skip


def as_model(model: "Model | str | os.PathLike[str]") -> Model:
    """Accept a model or its name."""
    return model if isinstance(model, Model) else load_model(model)


def read_spec(name: str) -> ModelSpec:
    """Read a model's settings. A relative path to vectors starts from the model's folder."""
    built_in = {file.stem: file for file in BUILT_IN.glob("*.json")}
    file = built_in.get(DEFAULT if name == "default" else name) or local_copy(name)
    if not file.is_file():
        raise WedError(
            f"There is no model {name}. "
            f"Give a JSON file, or one of: default, {', '.join(sorted(built_in))}."
        )
    try:
        spec = ModelSpec.from_json(json.loads(file.read_bytes()))
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise WedError(
            f"The model {name} is not valid JSON: {error}. Mend it, or make one with `wed tune`."
        ) from error
    except (ValueError, OSError) as error:
        raise WedError(f"Cannot use the model {name}: {error}.") from error
    vectors = spec.vectors
    if is_path(vectors) and not is_uri(vectors):
        if is_uri(name) and not vectors.startswith("/"):
            vectors = posixpath.join(posixpath.dirname(name), vectors)
        else:
            vectors = str((file.parent / Path(vectors).expanduser()).resolve())
    return replace(spec, vectors=vectors, name=spec.name or file.stem)


def with_vectors(spec: ModelSpec) -> Model:
    """Open a model's vectors, and refuse any but those that it was made with."""
    table = open_vectors(spec.vectors)
    if spec.vectors_fingerprint not in (None, table.header.fingerprint):
        raise WedError(
            f"The model {spec.name} was made with other vectors: it records the fingerprint "
            f"{spec.vectors_fingerprint}, and {spec.vectors} has {table.header.fingerprint}. "
            "Restore "
            'those vectors, tune again, or delete the model\'s "vectors_fingerprint" to accept '
            "these."
        )
    return Model(spec, table)
