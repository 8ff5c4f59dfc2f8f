"""The user's rows to questions with usable ids."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import NullType, StringType

from wed_spark.corpus.manifest import Columns
from wed_spark.dedup.names import id_key, scope_of, trimmed
from wed_spark.errors import WedError
from wed_spark.index.embedding import BODY_CHARACTERS
from wed_spark.runtime.columns import as_text
from wed_spark.tables.columns import column, find, find_text

_MARKUP_CHARACTERS = 100_000


def resolve(columns: Columns, frame: DataFrame, what: str, flag: str = "--{}") -> list[str]:
    """Return the real names: id, text, any body, within, carry. `flag` spells an option."""
    flags = f"{flag.format('id')} and {flag.format('text')}"
    id, text = (find_text(frame, name, what, flags) for name in (columns.id, columns.text))
    if isinstance(frame.schema[id].dataType, NullType):
        raise WedError(f'The column "{id}" of {what} holds no id. Choose with {flags}.')
    body = [find_text(frame, columns.body, what, flag.format("body"))] if columns.body else []
    if body == [text]:
        raise WedError(f'--text and --body both name the column "{text}". Choose two columns.')
    if columns.prefer:
        find_text(frame, columns.prefer, what, "--prefer")
    within = [find_text(frame, name, what, flag.format("within")) for name in columns.within]
    carry = [find(frame.columns, name, what, "--carry") for name in columns.carry]
    return [id, text, *body, *within, *carry]


def select_questions(
    columns: Columns, frame: DataFrame, what: str, flag: str = "--{}"
) -> DataFrame:
    """Return id, text, body, scope, `digest` (of all the text, before it is cut) and carried."""
    id, text, *others = resolve(columns, frame, what, flag)
    body = column(others.pop(0)).cast("string") if columns.body else F.lit(None).cast("string")
    within, carry = others[: len(columns.within)], others[len(columns.within) :]
    carried = [column(real).alias(name) for real, name in zip(carry, columns.carry, strict=True)]
    textual = isinstance(frame.schema[id].dataType, StringType)
    return frame.select(
        (trimmed(column(id)) if textual else column(id)).alias("id"),
        as_text(text).alias("text"),
        F.substring(body, 1, _MARKUP_CHARACTERS if columns.html else BODY_CHARACTERS).alias("body"),
        scope_of([column(name) for name in within]).alias("scope"),
        digest(column(text).cast("string"), body, columns.html).alias("digest"),
        *([F.struct(*carried).alias("carried")] if carried else []),
    )


def digest(text: Column, body: Column, html: bool) -> Column:
    """Return what changes when a question is edited. A blank is the same as a null."""
    return F.xxhash64(F.coalesce(text, F.lit("")), F.coalesce(body, F.lit("")), F.lit(html))


def with_problems(questions: DataFrame) -> DataFrame:
    """Add `id_key`; `problem`, why a row cannot be used; and `repeat`, true for a second copy."""
    id, kind = F.col("id"), questions.schema["id"].dataType
    floating = kind.typeName() in ("double", "float")
    missing = id.isNull() | (F.isnan(id) if floating else id.cast("string") == "")
    content = F.xxhash64("digest", "scope")
    extras = [F.to_json("carried")] if "carried" in questions.columns else []
    same_id = Window.partitionBy("id_key").orderBy(content, *extras, id)
    whole = same_id.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    problem = F.when(missing, "the id is null or blank").when(
        F.min(content).over(whole) != F.max(content).over(whole),
        "one id has two texts or two --within values",
    )
    return questions.withColumn("id_key", id_key(id, kind)).withColumns(
        {"problem": problem, "repeat": F.row_number().over(same_id) > 1}
    )
