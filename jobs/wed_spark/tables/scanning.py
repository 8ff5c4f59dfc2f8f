"""Hand listed files to Spark's readers."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from pyspark.sql import DataFrame, DataFrameReader

from wed_spark.errors import WedError
from wed_spark.storage.location import Entry, Location

_READS_AT_ONCE = 16
_TINY_FILES, _TINY_BYTES = 8, 2**19
T = TypeVar("T")


def load(reader: DataFrameReader, files: Sequence[Location]) -> DataFrame:
    """Read exactly these files, whatever characters their names hold."""
    for file in files:
        if file.literal != file.uri and ":" in re.sub(r"^[^:]*:(//[^/]*)?", "", file.uri):
            raise WedError(
                f"Hadoop cannot read {file}, whose path has both a colon and one of []{{}}*?\\. "
                "Rename it."
            )
    if any(":" in file.name and file.uri.startswith("file:") for file in files):
        # Hadoop's usual local file system cannot name such a file's checksum, and fails.
        reader = reader.option("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem")
        reader = reader.option("fs.file.impl.disable.cache", True)
    return reader.load([file.literal for file in files])


def is_tiny(files: Sequence[Entry]) -> bool:
    """Tell whether one task would read these files in less time than a shuffle takes to start."""
    return len(files) <= _TINY_FILES and sum(file.size for file in files) < _TINY_BYTES


def look_at_each(look: Callable[[Location], T], files: Sequence[Location]) -> list[T]:
    """Open files on the driver; remote ones side by side, since each is mostly a wait."""
    if len(files) < _READS_AT_ONCE or files[0].uri.startswith("file:"):
        return [look(file) for file in files]
    pool = ThreadPoolExecutor(_READS_AT_ONCE)
    try:
        return list(pool.map(look, files))
    finally:
        pool.shutdown(cancel_futures=True)
