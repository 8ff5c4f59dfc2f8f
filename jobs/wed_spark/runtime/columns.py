"""Columns on their way to a Python worker, and back."""

from collections.abc import Sequence

from pyspark.sql import Column
from pyspark.sql import functions as F

from wed_core.text.rules import MAX_CHARACTERS
from wed_spark.tables.columns import column


def as_text(name: str) -> Column:
    """Return a column as text, cut where it is surely too long, so that no worker holds it all."""
    text = column(name).cast("string")
    return F.when(
        F.octet_length(text) > 4 * MAX_CHARACTERS + 4, F.substring(text, 1, MAX_CHARACTERS + 1)
    ).otherwise(text)


def named(code: Column, names: Sequence[str | None]) -> Column:
    """Turn a code into its name."""
    return F.coalesce(*(F.when(code == n, name) for n, name in enumerate(names) if name))
