"""What decides a match: the flags, where given, and else what the state has stored."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from wed_spark.engine.judge import dedup_threshold
from wed_spark.errors import WedError
from wed_spark.model.loading import Model, load_model, note_default_threshold, with_vectors
from wed_spark.questions.layouts import completed, numbered, without_lasting_ids
from wed_spark.state.manifest import FORMAT, Columns
from wed_spark.state.runs import Damaged, State
from wed_spark.state.upgrading import is_same_model, newer_model
from wed_spark.tables.columns import key, letters

_REBUILD = "Leave it out to go on as before, or pass --rebuild to start again."
_TAKEN = ("id", "cluster_id", "wed_score", "basis", "best_id")


@dataclass(frozen=True, kw_only=True)
class ColumnFlags:
    """The flags on columns, as they were typed. `none` takes a stored one away."""

    id: tuple[str, ...] | None = None
    text: str | None = None
    within: tuple[str, ...] | None = None
    body: str | None = None
    html: bool | None = None
    carry: tuple[str, ...] | None = None
    prefer: str | None = None
    time: str | None = None
    embedding: str | None = None

    def of_a_new_state(self, names: Sequence[str]) -> Columns:
        """Return the flags' columns, and those that an input with these `names` has as usual."""
        typed = [f.name for f in fields(ColumnFlags) if getattr(self, f.name) is not None]
        return completed(self.over(Columns(), True), names, typed)

    def over(self, stored: Columns, afresh: bool) -> Columns:
        """Return the stored columns, with those that the flags name in their place.

        Columns keep the order in which they were first typed. Where that is not known, a run that
        reads all the questions `afresh` learns it.
        """
        ids = stored.ids if self.id is None or _same(self.id, stored.ids) else self.id
        within, unknown = stored.within, stored.within_sorted
        if self.within is not None and (not _same(self.within, within) or (afresh and unknown)):
            within, unknown = tuple(map(key, _named(self.within))), False
        prefer, lowest = stored.prefer, stored.prefer_lowest
        if self.prefer is not None:
            name, _, order = self.prefer.rpartition(":")
            name = name if key(order) in ("asc", "desc") else self.prefer
            prefer, lowest = next(iter(_named([name])), None), key(order) == "asc" and bool(name)
        wanted = [*(stored.carry if self.carry is None else self.carry), *filter(None, [prefer])]
        # A stored column keeps its spelling, so that naming it again changes nothing.
        spelled = {letters(name): name for name in (*reversed(wanted), *stored.carry)}
        carry = tuple(spelled[letters(name)] for name in _named(wanted))
        if taken := [name for name in carry if key(name) in _TAKEN]:
            raise WedError(
                f'clusters/ has a column "{taken[0]}" of its own, so --carry cannot add another. '
                "Leave it out, or rename it in the input."
            )
        embedding = stored.embedding
        if self.embedding is not None and not _same((self.embedding,), (embedding or "",)):
            embedding = next(iter(_named([self.embedding])), None)
        columns = Columns(
            ids[-1],
            self.text or stored.text,
            within,
            stored.body if self.body is None else next(iter(_named([self.body])), None),
            stored.html if self.html is None else self.html,
            carry,
            prefer and spelled[letters(prefer)],
            lowest,
            ids[:-1],
            unknown,
            stored.time if self.time is None else next(iter(_named([self.time])), None),
            stored.numbered and self.id is None,
            stored.html_text,
            embedding,
            stored.embedding_length if embedding and not afresh else 0,
        )
        return numbered(columns) if self.id and not _named(self.id) else columns


def _same(typed: tuple[str, ...], stored: tuple[str, ...]) -> bool:
    return set(map(letters, typed)) == set(map(letters, stored))


def _named(names: "tuple[str, ...] | list[str]") -> list[str]:
    distinct: dict[str, str] = {}
    for name in names:
        distinct.setdefault(letters(name), name)
    return [name for name in distinct.values() if key(name) != "none"]


@dataclass(frozen=True)
class Rule:
    """The state stores all of this. `moved_from` names the model that it leaves tonight."""

    model: Model
    threshold: float
    columns: Columns
    window: float | None = None
    named_model: bool = False
    moved_from: str | None = None

    @classmethod
    def afresh(
        cls, state: State | None, named: Model | None, threshold: float | None, columns: Columns
    ) -> "Rule":
        """Return the rule of a new or rebuilt state. A stored threshold stays with its model."""
        if state and not named:
            rule = cls.stored(state, None, None, state.manifest.columns, threshold is None)
            limit = rule.model.overruled(
                rule.threshold if threshold is None else threshold
            ).threshold
            return replace(rule, threshold=limit, columns=columns, moved_from=None)
        model = named or load_model()
        if not named:
            note_default_threshold(model, threshold)
        with suppress(Damaged):  # which naming a model is a way out of
            if state and threshold is None and is_same_model(model.spec, state.model_spec()):
                threshold = state.manifest.threshold
        own = dedup_threshold(model.spec) if threshold is None else threshold
        window = state.manifest.window if state else None
        return cls(model, model.overruled(own).threshold, columns, window, bool(named))

    @classmethod
    def stored(
        cls,
        state: State,
        named: Model | None,
        threshold: float | None,
        columns: Columns,
        may_move: bool,
    ) -> "Rule":
        """Return a state's rule. Flags may repeat it, with the model's vectors anywhere.

        One that was left to the default moves on to the newest, unless a flag holds it back.
        """
        manifest, spec = state.manifest, state.model_spec()
        for flag, given, kept in (
            ("within", " ".join(columns.within), " ".join(manifest.columns.within)),
            ("threshold", threshold, manifest.threshold),
        ):
            if given is not None and given != kept:
                raise WedError(
                    f"The state in {state.root} was made with --{flag} {kept or 'unset'}, not "
                    f"{given or 'none'}. {_REBUILD}"
                )
        if bool(columns.embedding) != bool(manifest.columns.embedding):
            raise WedError(
                f"The state in {state.root} was made with{'out' * bool(columns.embedding)} "
                f"--embedding, and all of its questions must be searched alike. {_REBUILD}"
            )
        pinned = manifest.named_model or bool(named) or threshold is not None
        if may_move and threshold is None and (name := newer_model(state)):
            newer = load_model(name)
            if not named or is_same_model(named.spec, newer.spec):
                limit = dedup_threshold(newer.spec)
                return cls(newer, limit, columns, manifest.window, pinned, spec.name)
        if named and not is_same_model(named.spec, spec):
            raise WedError(
                f"The state in {state.root} was made with the model {spec.name}, and --model "
                f"names another. {_REBUILD}"
            )
        return cls(
            named or with_vectors(spec), manifest.threshold, columns, manifest.window, pinned
        )

    def within_window(self, days: float | str | None) -> "Rule":
        """Apply `--window`, which is a number of days or `none`."""
        window = self.window if self.columns.time else None
        if days is not None:
            try:
                window = None if key(str(days)) == "none" else float(days)
            except ValueError:
                window = math.nan
        if window is not None and not 0 < window < math.inf:
            raise WedError(f"--window is {days}. Give a number of days above 0, or none.")
        if window and not self.columns.time:
            raise WedError("--window needs each post's time. Name its column with --time.")
        return replace(self, window=window)

    def summary(self) -> dict[str, Any]:
        """Return the rule as a summary records it."""
        columns = asdict(self.columns) | {"carry": list(self.columns.carry)}
        del columns["within_sorted"]
        return {
            "state_format": FORMAT,
            "threshold": self.threshold,
            "window": self.window,
            "within": list(columns.pop("within")),
            "columns": columns,
            "model": self.model.describe(),
            "vectors": asdict(self.model.table.header),
        }


def require_stored_ids(columns: Columns, stored: Columns) -> None:
    """Refuse an id of more or fewer columns, under which every question would come again."""
    if columns.numbered != stored.numbered:
        raise without_lasting_ids(f"The {'state' if stored.numbered else 'input'} has no ids")
    if len(columns.ids) != len(stored.ids):
        raise WedError(
            f"The state was made with --id {' '.join(stored.ids)}, not {' '.join(columns.ids)}. "
            "Leave it out to go on as before, or pass --rebuild with all the questions as --input."
        )


def require_stored_columns(columns: Columns, stored: Columns) -> None:
    """Refuse, in a run without an input, a change that needs the questions to be read again."""
    read = replace(
        stored,
        id=columns.id,
        id_prefix=columns.id_prefix,
        within=stored.within if columns.within else (),
        within_sorted=columns.within_sorted,
        time=columns.time and stored.time,
        carry=tuple(name for name in columns.carry if name in stored.carry),
        numbered=columns.numbered,
        embedding=columns.embedding and stored.embedding,
        embedding_length=columns.embedding_length,
        prefer=columns.prefer,
        prefer_lowest=columns.prefer_lowest,
    )
    for flag, value in asdict(read).items():
        if value != getattr(columns, flag):
            raise WedError(
                f"The state does not hold what --{flag} now asks for. "
                "Give the questions again, with --input."
            )
