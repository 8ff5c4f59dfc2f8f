"""Paths, folders and globs to files, each with its format."""

from collections.abc import Iterator
from dataclasses import dataclass

from pyspark.sql import SparkSession

from wed_spark.errors import WedError
from wed_spark.storage.location import Entry, Location, java_errors
from wed_spark.tables.options import FORMATS, Source

_BY_SUFFIX = {
    "parquet": "parquet", "pq": "parquet", "orc": "orc", "csv": "csv", "tsv": "tsv", "tab": "tsv",
    "jsonl": "jsonl", "ndjson": "jsonl", "json": "jsonl",
}  # fmt: skip
_NOT_TABLES = {
    b"PK\x03\x04": "a zip archive or an Excel workbook. Unzip it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"\x1f\x8b": "compressed with gzip. Give its name the ending .gz",
    b"\xfd7zXZ": "compressed with xz. Unpack it, or compress it with gzip",
    b"Obj\x01": "an Avro file. Load it into a table and use --table",
}
_TABLE_LOGS = ("_delta_log", ".hoodie")


@dataclass(frozen=True)
class Listed:
    """One input: the file or folder that was named, and the data files in it."""

    root: Entry
    files: list[Entry]


def list_inputs(spark: SparkSession, source: Source) -> list[Listed]:
    """Expand the paths. A file that is named twice is read once."""
    listed, seen = [], set[str]()
    for path in source.paths:
        location = Location.of(path, spark)
        roots = [e for e in location.matches() if e.location.uri == location.uri or not _hidden(e)]
        if not roots:
            raise WedError(
                f"The input {path} does not exist. Check the path, which was read as {location}."
            )
        found = [Listed(root, list(_data_files(root))) for root in roots]
        if not any(item.files for item in found):
            raise WedError(
                f"The input {path} holds no data: it is empty, without even a header. "
                "Check what wrote it."
            )
        for item in found:
            files = [file for file in item.files if file.location.uri not in seen]
            seen.update(file.location.uri for file in files)
            listed += [Listed(item.root, files)] if files else []
    return listed


def _hidden(entry: Entry) -> bool:
    return entry.location.name.startswith(("_", ".")) and "=" not in entry.location.name


def _data_files(entry: Entry) -> Iterator[Entry]:
    if not entry.is_folder:
        if _hidden(entry):
            raise WedError(
                f"Spark skips files whose names start with _ or a dot. Rename {entry.location}."
            )
        if entry.size:
            yield entry
        return
    for child in entry.location.children():
        if child.location.name in _TABLE_LOGS:
            raise WedError(
                f"{entry.location} is a Delta or Hudi table, whose files include deleted rows. "
                "Read it with --table."
            )
        if not _hidden(child):
            yield from _data_files(child)


def head_of(file: Location, size: int) -> bytes:
    """Return the first bytes of a file."""
    with java_errors(f"Cannot read {file}, which may be truncated or damaged"):
        return file.read(size)


def format_of(file: Location, source: Source) -> str:
    """Return a file's format: the flag's, or else by its name, or else by its first bytes."""
    suffixes = file.name.lower().removesuffix(".gz").removesuffix(".bz2").split(".")[1:]
    named = source.format or _BY_SUFFIX.get(suffixes[-1] if suffixes else "")
    if named in ("parquet", "orc"):
        return named
    head = head_of(file, 64)
    for magic, what in _NOT_TABLES.items():
        if head.startswith(magic):
            raise WedError(f"{file} is {what}. The formats are {', '.join(FORMATS)}.")
    if head.startswith((b"PAR1\x15", b"ORC\x11")) and not source.format:
        return "parquet" if head.startswith(b"PAR1") else "orc"
    return named or (
        "orc"
        if head.startswith(b"ORC")
        else "jsonl"
        if head.lstrip(b"\xef\xbb\xbf \r\n").startswith(b'{"')
        else "csv"
    )
