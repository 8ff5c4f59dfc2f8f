"""Text files to parsed rows. Spark delivers each file's bytes in order, and Python parses them."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain, groupby, islice
from operator import itemgetter
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F
from pyspark.sql.types import LongType, StringType, StructField, StructType

from wed_spark.errors import WedError
from wed_spark.storage.location import Entry, Location
from wed_spark.tables.records import Record
from wed_spark.tables.scanning import is_tiny, load

# Beside a file's own columns. A row with a reason is none of the user's: it was rejected, or, on
# line 0, fails the whole run. Lines are counted from the start of their block, and a row with an
# empty reason says how many lines a block has.
FILE, LINE, RAW, REASON, BLOCK = "_wed_file", "_wed_line", "_wed_raw", "_wed_reason", "_wed_block"
NOTES = FILE, RAW, REASON, LINE, BLOCK

# Given a file's name and its lines, yields records with one field (or None) a column.
Parser = Callable[[str, Iterator[str]], Iterator[Record]]
_ROWS_AT_ONCE = 8_192
_BYTES_A_TASK = 32 * 2**20
_MAX_WHOLE_BYTES = 256 * 2**20


def parse_files(
    spark: SparkSession,
    files: Sequence[Entry],
    encoding: str,
    width: int,
    parser: Parser,
    *,
    line_by_line: bool = False,
) -> DataFrame:
    """Return columns c0, c1, …, and the notes. Rows of one line each let tasks share a file."""
    texts = [StructField(name, StringType()) for name in (*map("c{}".format, range(width)), *NOTES)]
    schema = StructType(
        [*texts[:-2], StructField(LINE, LongType()), StructField(BLOCK, LongType())]
    )
    shared, lacks_zstd = line_by_line and encoding == "utf-8", _lacks_zstd(spark)

    def parse(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for (uri, block), group in groupby(_pieces(batches), key=lambda piece: piece[0]):
            name, pieces = file_name(unquote(uri)), (data for _, data in group)
            unpacked = _unpacked(pieces, name) if lacks_zstd and name.endswith(".zst") else pieces
            if shared:
                records = _counted(parser, name, _decoded(chain(unpacked, [b""]), encoding))
            else:
                records = parser(name, _decoded(unpacked, encoding))
            parsed = _or_failure(records, name, encoding)
            while some := list(islice(parsed, _ROWS_AT_ONCE)):
                yield pa.RecordBatch.from_arrays(_arrays(some, width, name, block), schema.names)

    lines = _lines(spark, files, lacks_zstd)
    if not shared:  # quotes can hold line breaks, so one task must see the whole of a file
        size, cores = sum(file.size for file in files), spark.sparkContext.defaultParallelism
        lines = lines.withColumn("place", F.monotonically_increasing_id())
        tasks = min(len(files), max(4 * cores, size // _BYTES_A_TASK))
        alone = tasks == 1 or is_tiny(files)
        lines = lines.coalesce(1) if alone else lines.repartition(tasks, "file")
        lines = lines.sortWithinPartitions("file", "block", "place").withColumn("block", F.lit(0))
    return lines.select("file", "block", "value").mapInArrow(parse, schema)


def rejected_rows(parsed: DataFrame) -> DataFrame:
    """Return the file, the line in the whole file, the text and the reason of each reject."""
    before = Window.partitionBy(FILE).orderBy(BLOCK).rangeBetween(Window.unboundedPreceding, -1)
    earlier = F.coalesce(F.sum(F.when(F.col(REASON) == "", F.col(LINE))).over(before), F.lit(0))
    line = F.when(F.col(LINE) > 0, F.col(LINE) + earlier).otherwise(0)
    noted = parsed.where(F.col(REASON).isNotNull()).select(FILE, line, RAW, REASON)
    return noted.toDF("file", "line", "raw", "reason").where("reason != ''")


def _lines(spark: SparkSession, files: Sequence[Entry], lacks_zstd: bool) -> DataFrame:
    """Return file, block and value. Spark has not decoded a line yet, so it casts to its bytes."""
    whole = [file for file in files if lacks_zstd and file.location.name.endswith(".zst")]
    if large := [file.location for file in whole if file.size > _MAX_WHOLE_BYTES]:
        raise WedError(
            f"{large[0]} is over 256 MB, and Spark streams zstd only from 4.1 on. "
            "Unpack it, or split it into smaller files."
        )
    ways = {
        ("text", "value"): [file.location for file in files if not whole or file not in whole],
        ("binaryFile", "content"): [file.location for file in whole],
    }
    return reduce(lambda a, b: a.union(b), (_read(spark, at, *w) for w, at in ways.items() if at))


def _read(spark: SparkSession, files: list[Location], format: str, value: str) -> DataFrame:
    reader = spark.read.format(format).option("lineSep", "\n")
    return load(reader, files).select(
        F.col("_metadata.file_path").alias("file"),
        F.col("_metadata.file_block_start").alias("block"),
        F.col(value).cast("binary").alias("value"),
    )


def _lacks_zstd(spark: SparkSession) -> bool:
    return tuple(map(int, spark.version.split(".")[:2])) < (4, 1)


def _unpacked(contents: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Cut a zstd file as Spark cuts any other: at line ends, which it drops."""
    stream = pa.CompressedInputStream(pa.BufferReader(next(contents)), "zstd")
    try:
        yield from (line.removesuffix(b"\n") for line in io.BufferedReader(stream))
    except OSError as error:
        raise WedError(f"{name} is truncated or damaged ({error}). Fetch it again.") from error


def _counted(parser: Parser, name: str, lines: Iterator[str]) -> Iterator[Record]:
    total = 0

    def tallied() -> Iterator[str]:
        nonlocal total
        for total, line in enumerate(lines, 1):  # noqa: B007
            yield line

    yield from parser(name, tallied())
    yield Record(total, "", [], "")


def _arrays(records: list[Record], width: int, name: str, block: int) -> list[pa.Array]:
    texts = [[r.fields[n] if r.reason is None else None for r in records] for n in range(width)]
    texts += [
        [None if r.reason is None else name for r in records],
        [r.reason and r.raw for r in records],
        [r.reason for r in records],
    ]
    numbers = [r.line for r in records], [block] * len(records)
    return [*(pa.array(c, pa.string()) for c in texts), *(pa.array(c, pa.int64()) for c in numbers)]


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


def _pieces(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[tuple[str, int], bytes]]:
    for batch in batches:
        rows = zip(*(cells.to_pylist() for cells in batch.columns), strict=True)
        for block, group in groupby(rows, key=itemgetter(0, 1)):
            yield block, b"\n".join(map(itemgetter(2), group))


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
