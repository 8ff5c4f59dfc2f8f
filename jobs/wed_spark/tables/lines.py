"""Text files to parsed rows. Spark delivers each file's bytes in order, and Python parses them."""

import codecs
import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import LongType, StringType, StructField, StructType

from wed_spark.errors import WedError
from wed_spark.storage.location import Location
from wed_spark.tables.records import Record

# Beside a file's own columns. A row with a reason was rejected; one on line 0 fails the whole run.
FILE, LINE, RAW, REASON = "_wed_file", "_wed_line", "_wed_raw", "_wed_reason"

# Given a file's name and its lines, yields records with one field (or None) a column.
Parser = Callable[[str, Iterator[str]], Iterator[Record]]
_ROWS_AT_ONCE = 8_192


def parse_files(
    spark: SparkSession, files: Sequence[Location], encoding: str, width: int, parser: Parser
) -> DataFrame:
    """Return columns c0, c1, …, and the four above."""
    names = [*(f"c{n}" for n in range(width)), FILE, RAW, REASON]
    schema = StructType(
        [*(StructField(name, StringType()) for name in names), StructField(LINE, LongType())]
    )

    def parse(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for uri, pieces in groupby(_pieces(batches), key=lambda piece: piece[0]):
            name = file_name(unquote(uri))
            parsed = _or_failure(
                parser(name, _decoded((data for _, data in pieces), encoding)), name, encoding
            )
            while some := list(islice(parsed, _ROWS_AT_ONCE)):
                cells = [[None if r.reason else r.fields[n] for r in some] for n in range(width)]
                cells += [
                    [name if r.reason else None for r in some],
                    [r.reason and r.raw for r in some],
                    [r.reason for r in some],
                ]
                arrays = [
                    *(pa.array(c, pa.string()) for c in cells),
                    pa.array([r.line for r in some], pa.int64()),
                ]
                yield pa.RecordBatch.from_arrays(arrays, schema.names)

    lines = spark.read.text([file.literal for file in files], lineSep="\n").select(
        F.col("_metadata.file_path").alias("file"),
        F.col("_metadata.file_block_start").alias("block"),
        F.monotonically_increasing_id().alias("place"),
        F.col("value").cast("binary"),  # Spark has not decoded it yet
    )
    # Quotes can hold line breaks, so one task must see the whole of a file.
    in_order = lines.repartition(min(len(files), 1_000), "file").sortWithinPartitions(
        "file", "block", "place"
    )
    return in_order.select("file", "value").mapInArrow(parse, schema)


def file_name(uri: str) -> str:
    """Spell a URI one way, whether Hadoop or Spark printed it."""
    return uri.replace(":///", ":/", 1).removeprefix("file:")


def decoder(encoding: str) -> codecs.IncrementalDecoder:
    """Return a strict decoder. A UTF-8 byte-order mark is no part of the text."""
    return codecs.getincrementaldecoder("utf-8-sig" if encoding == "utf-8" else encoding)()


def undecodable(name: str, encoding: str, error: UnicodeError) -> str:
    """Say which bytes do not decode."""
    near = ""
    if isinstance(error, UnicodeDecodeError):
        near = f" (near {error.object[max(error.start - 20, 0) : error.end + 10]!r})"
    remedy = "Name its encoding with --encoding, such as windows-1252 or utf-16."
    return f"{name} is not {encoding} text{near}. {remedy}"


def json_records(name: str, lines: Iterator[str]) -> Iterator[Record]:
    """Pass on each line that is a JSON object."""
    for number, line in enumerate(lines, 1):
        if text := line.strip():
            try:
                reason = None if isinstance(json.loads(text), dict) else "not a JSON object"
            except (ValueError, RecursionError) as error:
                reason = f"not JSON: {error}"
            yield Record(number, text, [text], reason)


def _pieces(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[str, bytes]]:
    for batch in batches:
        rows = zip(batch.column(0).to_pylist(), batch.column(1).to_pylist(), strict=True)
        for uri, group in groupby(rows, key=lambda row: row[0]):
            yield uri, b"\n".join(line for _, line in group)


def _decoded(pieces: Iterator[bytes], encoding: str) -> Iterator[str]:
    """Put back the bytes at which Spark cut, which in UTF-16 are not always line ends."""
    decode, unfinished = decoder(encoding), ""
    for count, piece in enumerate(pieces):
        text = unfinished + decode.decode(b"\n" + piece if count else piece)
        *whole, unfinished = list(io.StringIO(text, newline="")) or [""]
        yield from whole
    text = unfinished + decode.decode(b"\n" if decode.getstate()[0] else b"", final=True)
    yield from io.StringIO(text, newline="")


def _or_failure(parsed: Iterator[Record], name: str, encoding: str) -> Iterator[Record]:
    """Send a mistake home as a row: raised here, Spark would retry it and bury the message."""
    try:
        yield from parsed
    except UnicodeError as error:
        yield Record(0, "", [], undecodable(name, encoding, error))
    except WedError as error:
        yield Record(0, "", [], str(error))
