"""JSON Lines to typed columns. Python judges each line, and Spark parses the good ones."""

import json
from collections.abc import Iterator
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DataType, DoubleType, StringType, StructField, StructType

from wed_spark.errors import WedError
from wed_spark.storage.location import Entry, Location, java_errors
from wed_spark.storage.properties import with_properties
from wed_spark.tables.columns import column
from wed_spark.tables.lines import NOTES, parse_files
from wed_spark.tables.records import Record

_LONG_NUMBER = r"^-?\d{16,}$"


def refuse_document(file: Location, head: str) -> None:
    """Refuse JSON that is not written an object a line."""
    start = head.lstrip()
    if start.startswith("[") or start.partition("\n")[0].strip() == "{":
        raise WedError(f"{file} is one JSON document. Write it as JSON Lines, an object a line.")


def json_frame(spark: SparkSession, files: list[Entry], encoding: str) -> DataFrame:
    """Return a column for each key, and the notes on rejected lines."""
    lines = parse_files(spark, files, encoding, 1, _records, line_by_line=True)
    objects, name = lines.where("c0 is not null").select("c0"), str(files[0].location)
    name += f" or one of the {len(files) - 1:,} files with it" if len(files) > 1 else ""
    with java_errors(f"Cannot read {name} as JSON Lines"):
        schema = _inferred(objects)
        _refuse_twin_keys(schema, name)
        schema = _with_exact_integers(objects, schema)
    if not schema.names:
        return lines.drop("c0")
    return lines.select(F.from_json("c0", schema).alias("row"), *NOTES).select("row.*", *NOTES)


def _records(name: str, lines: Iterator[str]) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
        if text := line.strip():
            try:
                reason = None if isinstance(json.loads(text), dict) else "not a JSON object"
            except (ValueError, RecursionError) as error:
                reason = f"not JSON: {error}"
            yield Record(number, text, [text], reason)


def _inferred(objects: DataFrame) -> StructType:
    """pyspark's own call takes an RDD, which would bring every line back through Python."""
    spark: Any = objects.sparkSession
    texts = getattr(objects._jdf, "as")(spark._jvm.org.apache.spark.sql.Encoders.STRING())
    # Or keys that differ in case fail, and are not named.
    with with_properties(spark, {"spark.sql.caseSensitive": "true"}):
        schema = spark._jsparkSession.read().json(texts).schema()
    return StructType.fromJson(json.loads(schema.json()))


def _refuse_twin_keys(kind: DataType, name: str) -> None:
    if isinstance(kind, ArrayType):
        _refuse_twin_keys(kind.elementType, name)
    seen: dict[str, str] = {}
    for field in kind.fields if isinstance(kind, StructType) else []:
        if (twin := seen.setdefault(field.name.lower(), field.name)) != field.name:
            raise WedError(
                f'{name} has the keys "{twin}" and "{field.name}", which Spark cannot tell apart. '
                "Spell them alike if they are one column, or else rename one."
            )
        _refuse_twin_keys(field.dataType, name)


def _with_exact_integers(objects: DataFrame, schema: StructType) -> StructType:
    """One 2.0 makes a column of doubles, which round a long id. Such a column stays text."""
    doubles = [field.name for field in schema if field.dataType == DoubleType()]
    if not doubles:
        return schema
    as_text = StructType([StructField(name, StringType()) for name in doubles])
    suspects = objects.where(F.col("c0").rlike(r"(?<![\d.])\d{16}"))
    written = suspects.select(F.from_json("c0", as_text).alias("row")).select("row.*")
    [long] = written.agg(*(F.max(column(n).rlike(_LONG_NUMBER)) for n in doubles)).collect()
    exact = {name for name, is_long in zip(doubles, long, strict=True) if is_long}
    return StructType([as_text[f.name] if f.name in exact else f for f in schema])
