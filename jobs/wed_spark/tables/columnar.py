"""Parquet and ORC files to DataFrames, also where Spark alone would refuse them."""

import json
import re
from collections import defaultdict
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import BinaryType, IntegerType, LongType, StructField, StructType

from wed_spark.errors import WedError
from wed_spark.storage.location import Entry, Location, java_errors
from wed_spark.tables.columns import column
from wed_spark.tables.scanning import load, look_at_each

_DIGITS = {"MILLIS": 3, "MICROS": 6, "NANOS": 9}


def columnar_frames(
    spark: SparkSession, root: Entry, files: list[Location], format: str
) -> list[DataFrame]:
    """Return one frame or, if Spark cannot agree on the files' types, one for each schema."""
    failure = f"Cannot read {root.location} as {format}; check the file, or name its --format"
    with java_errors(failure):
        try:
            # Without mergeSchema, Spark takes one file's columns for all and drops the others.
            reader = _reader(spark, root, files, format).option("mergeSchema", len(files) > 1)
            return [load(reader, files)]
        except (Py4JJavaError, PySparkException):
            if format != "parquet":
                raise
        groups: dict[str, list[tuple[Location, Any]]] = defaultdict(list)
        for file, schema in zip(files, look_at_each(_footer, files), strict=True):
            groups[schema.toString()].append((file, schema))
        return [_by_footer(spark, root, [f for f, _ in g], g[0][1]) for g in groups.values()]


def _reader(
    spark: SparkSession, root: Entry, files: list[Location], format: str
) -> DataFrameReader:
    reader, top = spark.read.format(format), root.location.uri
    folders = {name for file in files for name in file.uri[len(top) :].split("/")[1:-1]}
    if root.is_folder and all("=" in name for name in folders):
        return reader.option("basePath", top)  # folders such as day=… become columns
    return reader


def _footer(file: Location) -> Any:
    with java_errors(f"Cannot read {file} as parquet; it is truncated, or needs another --format"):
        return file.parquet_schema()


def _by_footer(spark: SparkSession, root: Entry, files: list[Location], schema: Any) -> DataFrame:
    """Spark reads UUIDs and times of day if told their physical type. They come out as text."""
    fields, texts = [], {}
    for field in schema.getFields():
        name, kind = field.getName(), str(field.getLogicalTypeAnnotation())
        if kind == "UUID":
            fields.append(StructField(name, BinaryType()))
            texts[name] = _uuid_text(column(name))
        elif unit := re.match(r"TIME\((\w+)", kind):
            fields.append(StructField(name, IntegerType() if unit[1] == "MILLIS" else LongType()))
            texts[name] = _time_text(column(name).cast("long"), _DIGITS[unit[1]])
        else:
            fields.append(_converted(spark, field, files[0]))
    reader = _reader(spark, root, files, "parquet").schema(StructType(fields))
    frame = load(reader, files)
    return frame.select(*(texts.get(name, column(name)).alias(name) for name in frame.columns))


def _converted(spark: Any, field: Any, file: Location) -> StructField:
    parquet = spark._jvm.org.apache.spark.sql.execution.datasources.parquet
    converter = parquet.ParquetToSparkSchemaConverter(spark._jsparkSession.sessionState().conf())
    alone = spark._jvm.org.apache.parquet.schema.MessageType("one", [field])
    try:
        schema = StructType.fromJson(json.loads(converter.convert(alone).json()))
        spark.read.schema(schema).parquet()  # some types convert, and are refused only here
        return schema[0]
    except (Py4JJavaError, PySparkException) as error:
        raise WedError(
            f'The column "{field.getName()}" of {file} has a type that Spark cannot read '
            f"({' '.join(field.toString().split())[:200]}). Export it as text, or leave it out."
        ) from error


def _uuid_text(value: Column) -> Column:
    digits = F.translate(F.hex(value), "ABCDEF", "abcdef")
    return F.regexp_replace(digits, "^(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")


def _time_text(ticks: Column, digits: int) -> Column:
    fraction = ticks % 10**digits
    seconds = F.round((ticks - fraction) / 10**digits).cast("long")
    parts = F.floor(seconds / 3600), F.floor(seconds / 60) % 60, seconds % 60, fraction
    text = F.format_string(f"%02d:%02d:%02d.%0{digits}d", *parts)
    return F.when(ticks.isNotNull(), F.regexp_replace(text, r"\.0+$", ""))
