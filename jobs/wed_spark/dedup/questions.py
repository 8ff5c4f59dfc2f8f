"""The user's rows to questions with usable ids."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from wed_spark.errors import WedError
from wed_spark.tables.columns import column, find_text


@dataclass(frozen=True)
class QuestionColumns:
    """The id, the text, and the columns inside whose values questions are compared."""

    id: str = "qid"
    text: str = "question"
    within: Sequence[str] = ()

    def resolve(self, frame: DataFrame, what: str, flag: str = "--{}") -> list[str]:
        """Return the real names. `flag` is how the user would spell an option."""
        flags = f"{flag.format('id')} and {flag.format('text')}"
        id, text = (find_text(frame, name, what, flags) for name in (self.id, self.text))
        if frame.schema[id].dataType.typeName() == "void":
            raise WedError(f'The column "{id}" of {what} holds no id. Choose with {flags}.')
        return [
            id,
            text,
            *(find_text(frame, name, what, flag.format("within")) for name in self.within),
        ]

    def select(self, frame: DataFrame, what: str, flag: str = "--{}") -> DataFrame:
        """Return id, text and scope."""
        id, text, *others = self.resolve(frame, what, flag)
        within = [column(name).cast("string") for name in others]
        # CSV cannot tell a blank from a null, so they are one scope.
        scope = (
            F.to_json(F.array(*(F.coalesce(value, F.lit("")) for value in within)))
            if within
            else F.lit("")
        )
        return frame.select(
            column(id).alias("id"), column(text).cast("string").alias("text"), scope.alias("scope")
        )


def with_problems(questions: DataFrame) -> DataFrame:
    """Add `problem`, why a row cannot be used, and `repeat`, true for a copy of an earlier row."""
    id, content = F.col("id"), F.xxhash64(F.coalesce("text", F.lit("")), "scope")
    floating = questions.schema["id"].dataType.typeName() in ("double", "float")
    missing = id.isNull() | (F.isnan(id) if floating else F.trim(id.cast("string")) == "")
    same_id = Window.partitionBy(id).orderBy(content)
    whole = same_id.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    ambiguous = F.min(content).over(whole) != F.max(content).over(whole)
    problem = F.when(missing, "the id is null or blank").when(
        ambiguous, "one id has two texts or two --within values"
    )
    return questions.withColumns({"problem": problem, "repeat": F.row_number().over(same_id) > 1})
