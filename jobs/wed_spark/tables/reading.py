"""Any input to one DataFrame, and the rows that could not be parsed to another."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import itemgetter
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from wed_spark.errors import WedError
from wed_spark.storage.location import Location, java_errors
from wed_spark.tables.columns import column, key
from wed_spark.tables.layout import Layout, find_layout
from wed_spark.tables.lines import (
    FILE,
    LINE,
    RAW,
    REASON,
    Parser,
    decoder,
    json_records,
    parse_files,
    undecodable,
)
from wed_spark.tables.listing import Listed, format_of, head_of, list_inputs
from wed_spark.tables.options import Source
from wed_spark.tables.records import records

_HEAD_BYTES = 120_000  # under the csv module's limit on a field
log = logging.getLogger(__name__)

# Stores a DataFrame that is read more than once, and returns the stored one.
Keep = Callable[[DataFrame], DataFrame]


@dataclass(frozen=True)
class Part:
    """Rows with the same columns. Those of a text file still carry their rejects."""

    name: str
    frame: DataFrame


@dataclass(frozen=True)
class Rows:
    """A parsed input."""

    frame: DataFrame
    rejected: DataFrame | None
    rejected_count: int


@dataclass(frozen=True)
class Input:
    """An input that has been found and whose columns are known, but that is not yet read."""

    name: str
    source: Source
    parts: list[Part]
    roots: list[Location]
    version: list[Any]  # changes when the files do

    def shapes(self) -> Iterator[tuple[DataFrame, str]]:
        """Yield each part's own columns and its name, so that a missing column is caught early."""
        yield from ((part.frame.drop(FILE, LINE, RAW, REASON), part.name) for part in self.parts)

    def require_same_names(self, resolve: Callable[[DataFrame, str], Sequence[str | None]]) -> None:
        """Check that the columns that a job needs are in every part, and will line up."""
        found = {name: resolve(frame, name) for frame, name in self.shapes()}
        for role in zip(*found.values(), strict=True):
            if len({key(name) for name in role if name}) > 1:
                listed = "; ".join(
                    f'{part} has "{name}"' for part, name in zip(found, role, strict=True)
                )
                raise WedError(
                    f"Inputs are matched by column name, but {listed}. "
                    "Rename the columns, or run them apart."
                )

    def read(self, keep: Keep = lambda frame: frame) -> Rows:
        """Join the parts by column name, and take out the rejects."""
        frame = _union([part.frame for part in self.parts])
        if REASON not in frame.columns:
            return Rows(frame, None, 0)
        with java_errors(f"Cannot read {self.name}, which may be truncated or damaged"):
            frame = keep(frame)
            first = F.min(F.when(F.col(REASON).isNotNull(), F.struct(LINE, FILE, REASON, RAW)))
            total, count, worst = frame.agg(F.count("*"), F.count(REASON), first).collect()[0]
        if count and worst[LINE] == 0:
            raise WedError(worst[REASON])
        if count > self.source.max_rejected * total:
            raise WedError(
                f"{count:,} of the {total:,} rows of {self.name} cannot be parsed, which is over "
                f"the limit of {self.source.max_rejected * 100:g}%. "
                f"Line {worst[LINE]:,} of {worst[FILE]} is {worst[RAW][:200]!r} ({worst[REASON]}). "
                "Check --separator and --quote, or raise --max-rejected."
            )
        if count:
            log.warning(
                "%s of the %s rows of %s cannot be parsed", f"{count:,}", f"{total:,}", self.name
            )
        rejected = frame.where(F.col(REASON).isNotNull()).select(FILE, LINE, RAW, REASON)
        good = frame.where(F.col(REASON).isNull()).drop(FILE, LINE, RAW, REASON)
        return Rows(good, rejected.toDF("file", "line", "raw", "reason"), count)


def open_input(spark: SparkSession, source: Source, expected: Sequence[Sequence[str]]) -> Input:
    """Find an input. `expected` holds the sets of names by which its header is recognised."""
    if source.table:
        with java_errors(f"Cannot read the table {source.table}"):
            frame = spark.table(source.table)
            files = sorted(frame.inputFiles())
        folders = {file.rpartition("/")[0] for file in files}
        roots = [Location.of(folder, spark) for folder in sorted(folders)[:100]]
        return Input(source.table, source, [Part(source.table, frame)], roots, [files])
    listed = list_inputs(spark, source)
    parts, texts = [], defaultdict(list)
    for item in listed:
        by_format = defaultdict(list)
        for file in item.files:
            by_format[format_of(file.location, source)].append(file.location)
        for format, group in by_format.items():
            if format in ("parquet", "orc"):
                parts.append(_columnar(spark, item, group, format))
            else:
                texts[format].extend(group)
    for format, group in texts.items():
        parts += (
            [_json(spark, group, source)]
            if format == "jsonl"
            else _delimited(spark, group, replace(source, format=format), expected)
        )
    version = [[f.location.uri, f.size, f.modified_ms] for item in listed for f in item.files]
    return Input(
        ", ".join(source.paths), source, parts, [item.root.location for item in listed], version
    )


def _columnar(spark: SparkSession, item: Listed, files: list[Location], format: str) -> Part:
    root = item.root.location
    # Without mergeSchema, Spark takes one file's columns for all and drops the others.
    reader = spark.read.format(format).option("mergeSchema", len(files) > 1)
    if item.root.is_folder and all(
        "=" in name for file in files for name in file.uri[len(root.uri) :].split("/")[1:-1]
    ):
        reader = reader.option("basePath", root.uri)  # folders such as day=… become columns
    with java_errors(
        f"Cannot read {root} as {format}; check the file, or name its format with --format"
    ):
        return Part(str(root), reader.load([file.literal for file in files]))


def _head_text(file: Location, encoding: str) -> str:
    try:
        text = decoder(encoding).decode(head_of(file, _HEAD_BYTES)).removeprefix("\ufeff")
    except UnicodeError as error:
        raise WedError(undecodable(str(file), encoding, error)) from error
    if "\0" in text[:8]:
        raise WedError(
            f"{file} starts with NUL characters, so it is not {encoding} text. "
            "Name its encoding with --encoding, such as utf-16-le."
        )
    return text


def _delimited(
    spark: SparkSession, files: list[Location], source: Source, expected: Sequence[Sequence[str]]
) -> list[Part]:
    by_layout = defaultdict(list)
    for file in files:
        if (head := _head_text(file, source.encoding)).strip():
            by_layout[find_layout(head, str(file), source, expected)].append(file)
    if not by_layout:
        raise WedError(
            f"The input {files[0]} holds no data: it is empty, without even a header. "
            "Check what wrote it."
        )
    parts = []
    for layout, group in by_layout.items():
        frame = parse_files(
            spark, group, source.encoding, len(layout.columns), _parser(layout, source.quote)
        )
        parts.append(Part(str(group[0]), frame.toDF(*layout.columns, FILE, RAW, REASON, LINE)))
    return parts


def _parser(layout: Layout, quote: str | None) -> Parser:
    return lambda name, lines: records(lines, layout, quote, name)


def _json(spark: SparkSession, files: list[Location], source: Source) -> Part:
    for file in files:
        start = _head_text(file, source.encoding).lstrip()
        if start.startswith("[") or start.partition("\n")[0].strip() == "{":
            raise WedError(
                f"{file} is one JSON document. Write it as JSON Lines, an object a line."
            )
    lines = parse_files(spark, files, source.encoding, 1, json_records)
    with java_errors(f"Cannot read {files[0]} as JSON Lines"):
        schema = spark.read.json(lines.where("c0 is not null").rdd.map(itemgetter(0))).schema
    if not schema.names:
        Input(str(files[0]), source, [Part("", lines)], [], []).read()  # says why, if it can
        raise WedError(f"{files[0]} holds no JSON object with a field. Check what wrote it.")
    parsed = lines.select(F.from_json("c0", schema).alias("row"), FILE, RAW, REASON, LINE)
    return Part(str(files[0]), parsed.select("row.*", FILE, RAW, REASON, LINE))


def _union(frames: list[DataFrame]) -> DataFrame:
    """Match columns by name. One whose type differs between the inputs becomes text."""
    if len(frames) == 1:
        return frames[0]
    names: dict[str, str] = {}
    types = defaultdict(set)
    for frame in frames:
        for name, kind in frame.dtypes:
            names.setdefault(key(name), name)
            types[key(name)].add("bigint" if kind in ("tinyint", "smallint", "int") else kind)

    def aligned(frame: DataFrame) -> DataFrame:
        cells = {
            n: column(n).cast("string") if len(types[key(n)] - {"void"}) > 1 else column(n)
            for n in frame.columns
        }
        return frame.select(*(cell.alias(names[key(n)]) for n, cell in cells.items()))

    return reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), map(aligned, frames))
