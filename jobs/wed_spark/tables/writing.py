"""DataFrames to files."""

from itertools import count

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame

from wed_spark.storage.location import Location
from wed_spark.tables.reading import Keep

_REJECTED = pa.schema(
    [("file", pa.string()), ("line", pa.int64()), ("raw", pa.string()), ("reason", pa.string())]
)


def write_parquet(frame: DataFrame, folder: Location) -> DataFrame:
    """Write a DataFrame, and return what was written."""
    frame.write.parquet(folder.uri)
    return frame.sparkSession.read.schema(frame.schema).parquet(folder.literal)


def write_lines(
    lines: DataFrame, folder: Location, ending: str, line_end: str, most: int, empty: str = ""
) -> None:
    """Write files of at `most` so many lines, named for their folder: kept.csv, kept-2.csv…"""
    options = {"lineSep": line_end, "maxRecordsPerFile": str(most), "compression": "none"}
    lines.write.options(**options).text(folder.uri)
    names = (f"{folder.name}{f'-{n}' if n > 1 else ''}.{ending}" for n in count(1))
    for entry in folder.children():
        if entry.location.name.startswith("part-") and entry.size:
            entry.location.move_to(folder / next(names))
        else:
            entry.location.delete()
    if not folder.children():
        (folder / next(names)).write(empty)


def keeper(scratch: Location) -> Keep:
    """Keep intermediate results as files, which outlive a lost executor and cut the lineage."""
    numbers = count()
    return lambda frame: write_parquet(frame, scratch / str(next(numbers)))


def write_rejected(rejected: DataFrame | None, folder: Location) -> None:
    """Write the rejected rows. With none, the folder still opens as an empty table."""
    if rejected is None:
        write_empty(_REJECTED, folder)
    else:
        write_parquet(rejected, folder)


def write_empty(schema: pa.Schema, folder: Location) -> None:
    """Write a table with no rows, which takes no Spark job."""
    sink = pa.BufferOutputStream()
    pq.write_table(schema.empty_table(), sink)
    (folder / "part-00000.parquet").write(sink.getvalue().to_pybytes())
    (folder / "_SUCCESS").write("")
