"""`build_corpus`: lists of texts to a corpus in memory."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from wed_core.arrays import Floats, Ints
from wed_spark.engine.cleaning import entered
from wed_spark.engine.corpus import Corpus, Rules
from wed_spark.engine.duplicates import described
from wed_spark.engine.judge import dedup_threshold
from wed_spark.engine.times import seconds_of
from wed_spark.errors import WedError
from wed_spark.model.encoder import as_arrow
from wed_spark.model.language import Languages, warn_if_foreign
from wed_spark.model.loading import Model, as_model


def build_corpus(
    texts: Iterable[str | None],
    ids: Iterable[Any] | None = None,
    bodies: Iterable[str | None] | None = None,
    model: "Model | str | os.PathLike[str]" = "default",
    *,
    times: Iterable[Any] | None = None,
    groups: Iterable[Any] | None = None,
) -> Corpus:
    """Make a corpus in memory. Ids default to 0, 1, 2…, and texts in one group are one answer."""
    titles = as_arrow(_column(texts, "texts"))
    given = {"ids": ids, "bodies": bodies, "times": times, "groups": groups}
    known = {name: _column(values, name) for name, values in given.items() if values is not None}
    for name, column in known.items():
        if len(column) != len(titles):
            raise WedError(
                f"There are {len(titles):,} texts but {len(column):,} {name}. Give one for each."
            )
    loaded, count = as_model(model), len(titles)
    warn_if_foreign(loaded, Languages.of(titles))
    names = range(count) if ids is None else _values(known["ids"])
    seconds = np.array(
        [*map(seconds_of, _values(known.get("times", ())))] or np.full(count, np.nan)
    )
    order = _in_order(names, seconds)
    seq = order.argsort()
    answers, first = _answers(names, _values(known.get("groups", ())), seq, order)
    columns = {"seq": seq, "anchor": seq, "group": first, "time": seconds, "text": titles}
    columns |= {
        "scope": pa.repeat("", count),
        "body": as_arrow(known.get("bodies", pa.nulls(count))),
    }
    posts, tenants = described(loaded.scorer(), entered(pa.table(columns)))
    return Corpus(
        posts.drop_columns("body").combine_chunks(),
        tenants,
        loaded,
        names,
        answers,
        Rules(dedup_threshold(loaded.spec), bodies is not None),
    )


def _column(values: Any, name: str) -> Any:
    if isinstance(values, str | bytes | dict) or not isinstance(values, Iterable):
        raise WedError(f"{name} is a {type(values).__name__}. Give a list, one entry a question.")
    if getattr(values, "ndim", 1) != 1:
        raise WedError(f"{name} is a table. Give one of its columns.")
    return values if hasattr(values, "__getitem__") else list(values)


def _values(column: Any) -> list[Any]:
    """Python's own values, which JSON can write, in place of NumPy's or Arrow's."""
    if hasattr(column, "to_pylist"):
        return list(column.to_pylist())
    return [value.item() if isinstance(value, np.number | np.str_) else value for value in column]


def _in_order(ids: Sequence[Any], times: Floats) -> Ints:
    """By time and then by id, as the jobs have it; or as given, if the ids have no order."""
    order = np.arange(len(ids))
    with suppress(TypeError):
        keys = [(len(id), id) if isinstance(id, str) else (0, id) for id in ids]
        order = np.array(sorted(range(len(ids)), key=keys.__getitem__), np.int64)
    return order[np.argsort(times[order], kind="stable")]


def _answers(
    ids: Sequence[Any], groups: list[Any], seq: Ints, order: Ints
) -> tuple[Sequence[Any], Ints]:
    """Return each row's group and its first `seq`. One with a blank group stands alone."""
    if not groups:
        return ids, seq
    names, first, firsts = list(ids), seq.copy(), dict[Any, int]()
    for row in order.tolist():
        if pd.isna(group := groups[row]) is not True and group != "":
            names[row], first[row] = group, firsts.setdefault(group, seq[row])
    return names, first
