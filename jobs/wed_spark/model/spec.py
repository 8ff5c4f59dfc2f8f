"""A model's settings, and their JSON form."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from wed_core.conflicts.screen import KINDS
from wed_core.features import FEATURE_NAMES
from wed_core.measure import Measure
from wed_core.tokens import has_digit, tokenize
from wed_core.trees import MAX_LEAVES, Forest
from wed_core.weights import Weights

FORMAT = 1
_REQUIRED = ("format", "vectors", "w", "b", "threshold")
_OPTIONAL = (
    "name", "vectors_fingerprint", "lambda", "mu", "weights", "dedup_threshold", "conflicts",
    "synonyms", "tuning", "boosted",
)  # fmt: skip


@dataclass(frozen=True)
class ModelSpec:
    """Everything in a model file. It names its vectors but does not hold them."""

    vectors: str
    measure: Measure
    threshold: float
    weights: Weights = field(default_factory=Weights)
    dedup_threshold: float | None = None
    conflicts: tuple[str, ...] = ()
    synonyms: tuple[tuple[str, ...], ...] = field(default=(), repr=False)
    forest: Forest | None = field(default=None, repr=False)
    vectors_fingerprint: str | None = None
    name: str | None = None
    tuning: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        for key, value in (
            ("threshold", self.threshold),
            ("dedup_threshold", self.dedup_threshold),
        ):
            if value is not None and not 0 <= value <= 1:
                raise ValueError(f"{key} is {value}, but scores lie between 0 and 1")
        if unknown := [kind for kind in self.conflicts if kind not in KINDS]:
            raise ValueError(
                f'"{unknown[0]}" is no kind of conflict; choose from {", ".join(KINDS)}'
            )

    def to_json(self) -> dict[str, Any]:
        """Return the model file's content."""
        weights: dict[str, Any] = {"kind": self.weights.kind, "power": self.weights.power}
        if self.weights.kind == "idf":
            weights |= {"documents": self.weights.documents, "counts": dict(self.weights.counts)}
        forest = self.forest
        document = {
            "format": FORMAT,
            "name": self.name,
            "vectors": self.vectors,
            "vectors_fingerprint": self.vectors_fingerprint,
            "w": self.measure.w,
            "b": self.measure.b,
            "lambda": self.measure.lam,
            "mu": self.measure.mu,
            "threshold": self.threshold,
            "dedup_threshold": self.dedup_threshold,
            "conflicts": list(self.conflicts),
            "tuning": dict(self.tuning) or None,
            "weights": weights if self.weights.kind != "none" else None,
            "synonyms": [list(group) for group in self.synonyms] or None,
            "boosted": forest
            and {"features": list(FEATURE_NAMES), "bias": forest.bias, "trees": list(forest.trees)},
        }
        return {key: value for key, value in document.items() if value is not None}

    def to_text(self) -> str:
        """Return the model file, a key a line."""
        lines = (
            f" {json.dumps(key)}: {json.dumps(value)}" for key, value in self.to_json().items()
        )
        return "{\n" + ",\n".join(lines) + "\n}\n"

    @classmethod
    def from_json(cls, document: Any) -> "ModelSpec":
        """Check and read a model file's content. A ValueError says what is wrong."""
        if isinstance(document, dict) and document.get("format", FORMAT) != FORMAT:
            raise ValueError(
                f"its format is {json.dumps(document['format'])}, and this release reads format "
                f"{FORMAT}. If a later release wrote it, upgrade wed-spark"
            )
        given = _fields(document, "a model", _REQUIRED, _OPTIONAL)
        w, b, lam, mu = (_number(given.get(key, 0), key) for key in ("w", "b", "lambda", "mu"))
        texts = {
            k: _typed(given[k], str, k)
            for k in ("vectors", "vectors_fingerprint", "name")
            if k in given
        }
        dedup = given.get("dedup_threshold")
        return cls(
            measure=Measure(w, b, lam, mu),
            threshold=_number(given["threshold"], "threshold"),
            dedup_threshold=None if dedup is None else _number(dedup, "dedup_threshold"),
            weights=_weights(given.get("weights", {"kind": "none"})),
            conflicts=tuple(_typed(given.get("conflicts", []), list, "conflicts")),
            synonyms=synonym_groups(_typed(given.get("synonyms", []), list, "synonyms")),
            forest=_forest(given["boosted"]) if "boosted" in given else None,
            tuning=_typed(given.get("tuning", {}), dict, "tuning"),
            **texts,
        )


def synonym_heads(groups: Iterable[Iterable[str]]) -> dict[str, str]:
    """Map each synonym to the word that stands for its group: its first without a digit."""
    heads = {}
    for group in groups:
        tokens = [tokenize(word)[0] for word in group]
        heads.update(dict.fromkeys(tokens, min(tokens, key=has_digit)))
    return heads


def synonym_groups(groups: Iterable[Any]) -> tuple[tuple[str, ...], ...]:
    """Check lists of synonyms."""
    checked: list[tuple[str, ...]] = []
    seen: dict[str, int] = {}
    for group in groups:
        if not isinstance(group, list) or len(group) < 2:
            raise ValueError(
                'synonyms must be lists of two words or more, as in [["k8s", "kubernetes"]]'
            )
        for word in group:
            tokens = tokenize(_typed(word, str, "a synonym"))
            if len(tokens) != 1:
                raise ValueError(f'the synonym "{word}" is {len(tokens)} tokens, but must be one')
            if seen.setdefault(tokens[0], len(checked)) != len(checked):
                raise ValueError(f'the synonym "{word}" is in two lists; join them')
        checked.append(tuple(group))
    return tuple(checked)


def _fields(
    value: Any, what: str, required: tuple[str, ...], optional: tuple[str, ...]
) -> dict[str, Any]:
    given = {key: item for key, item in _typed(value, dict, what).items() if item is not None}
    if unknown := [key for key in given if key not in required + optional]:
        raise ValueError(
            f'"{unknown[0]}" is no key of {what}; the keys are {", ".join(required + optional)}'
        )
    if missing := [key for key in required if key not in given]:
        raise ValueError(f"{what} needs {', '.join(missing)}")
    return given


def _typed(value: Any, kind: type, what: str) -> Any:
    if not isinstance(value, kind):
        name = {str: "a string", list: "a list", dict: "an object", int: "a whole number"}[kind]
        raise ValueError(f"{what} must be {name}, not {json.dumps(value)[:60]}")
    return value


def _number(value: Any, what: str) -> float:
    if type(value) not in (int, float) or not abs(value) < 1e300 or not math.isfinite(value):
        raise ValueError(f"{what} must be a number, not {json.dumps(value)[:60]}")
    return float(value)


def _weights(value: Any) -> Weights:
    given = _fields(value, "weights", ("kind",), ("power", "documents", "counts"))
    counts = _typed(given.get("counts", {}), dict, "counts")
    return Weights(
        given["kind"],
        _number(given.get("power", 1), "power"),
        _typed(given.get("documents", 0), int, "documents"),
        {word: _typed(count, int, "a count") for word, count in counts.items()},
    )


def _forest(value: Any) -> Forest:
    given = _fields(value, "boosted", ("features", "bias", "trees"), ())
    if given["features"] != list(FEATURE_NAMES):
        raise ValueError("its trees use features that this release lacks; upgrade wed-spark")
    if any(_leaves(tree) > MAX_LEAVES for tree in _typed(given["trees"], list, "trees")):
        raise ValueError(f"a tree has more than {MAX_LEAVES} leaves")
    trees = tuple(tree if isinstance(tree, list) else float(tree) for tree in given["trees"])
    return Forest(_number(given["bias"], "bias"), trees)


def _leaves(tree: Any) -> int:
    if not isinstance(tree, list):
        _number(tree, "a leaf")
        return 1
    if len(tree) != 4 or type(tree[0]) is not int or not 0 <= tree[0] < len(FEATURE_NAMES):
        raise ValueError("a tree's split must be [feature, threshold, low, high]")
    _number(tree[1], "a split's threshold")
    return _leaves(tree[2]) + _leaves(tree[3])
