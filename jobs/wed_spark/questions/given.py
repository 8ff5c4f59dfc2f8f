"""The files that a run is given: its questions, ids to remove, decisions and labelled pairs."""

import codecs
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from wed_spark.engine.names import name_of
from wed_spark.errors import WedError
from wed_spark.questions.names import trimmed
from wed_spark.questions.reading import id_of
from wed_spark.state.manifest import Columns
from wed_spark.storage.location import Entry, Location, java_errors
from wed_spark.tables.columns import PairColumns, column, find_text, key
from wed_spark.tables.listing import list_inputs
from wed_spark.tables.options import Source
from wed_spark.tables.pairs import labelled
from wed_spark.tables.reading import Input, open_input

_MAX_REMOVED = 1_000_000  # by one file; the driver holds them
_FILE_ENDINGS = tuple(".csv .tsv .txt .parquet .orc .jsonl .json .gz .xml .xlsx".split())
_THOUSAND = r"^-?[1-9][0-9]{0,2}\.000$"
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


@dataclass(frozen=True)
class Given:
    """What is found, and not yet read. `dialect` holds for all the files but `questions`."""

    spark: SparkSession
    questions: Input | None
    remove: tuple[str, ...]
    decisions: tuple[str, ...]
    eval_pairs: str | None
    dialect: Source

    @property
    def version(self) -> list[Any]:
        """What changes when any of the files does."""
        paths = *filter(self._is_file, self.remove), *self.decisions, self.eval_pairs
        files = self.files(filter(None, paths))
        sides = [[file.location.uri, file.size, file.modified_ms] for file in files]
        return [self.questions and self.questions.version, sides]

    def files(self, paths: Iterable[str]) -> list[Entry]:
        """Return the files that paths stand for, each once."""
        listed = list_inputs(self.spark, Source(tuple(paths)))
        return [file for item in listed for file in item.files]

    def open(self, path: str, expected: Sequence[Sequence[str]], **options: Any) -> Input:
        """Open a file beside the questions. If it shows its own encoding, that holds."""
        encoding = self.dialect.encoding
        for first in self.files([path])[:1]:
            head = first.location.read(64)
            if marked := [name for mark, name in _MARKS.items() if head.startswith(mark)]:
                encoding = encoding if encoding.startswith("utf-32") else marked[0]
            elif encoding.startswith(("utf-16", "utf-32")) and b"\0" not in head:
                encoding = "utf-8"
        source = replace(self.dialect, paths=(path,), encoding=encoding, **options)
        return open_input(self.spark, source, expected)

    def ids_to_remove(self, columns: Columns) -> set[str]:
        """Read `--remove`. A value is ids, or a file with their columns."""
        ids: list[str | None] = []
        for value in self.remove:
            ids += self._ids_in(value, columns) if self._is_file(value) else value.split(",")
        names = set(map(name_of, ids)) - {""}
        if partial := sorted(id for id in names if id.count(":") < len(columns.id_prefix)):
            raise WedError(
                f'--remove names "{partial[0]}", but an id here is {":".join(columns.ids)}. '
                "Write it so, or give a file with those columns."
            )
        return names

    def _ids_in(self, file: str, columns: Columns) -> list[str | None]:
        frame = self.open(file, [columns.ids], max_rejected=0).read().frame
        names = [find_text(frame, n, file, "--id, and give the file a header") for n in columns.ids]
        ids = frame.select(id_of(frame, names, columns).cast("string"))
        with java_errors(f"Cannot read {file}"):
            refuse_ambiguous_ids(frame, names, file)
            rows = ids.limit(_MAX_REMOVED + 1).collect()
        if len(rows) > _MAX_REMOVED:
            raise WedError(f"{file} has over {_MAX_REMOVED:,} ids to remove. Give them in parts.")
        return [row[0] for row in rows]

    def _is_file(self, value: str) -> bool:
        if "/" in value or value.lower().endswith(_FILE_ENDINGS):
            return True
        return bool(value) and ":" not in value and Location.of(value, self.spark).exists()


def refuse_ambiguous_ids(frame: DataFrame, names: Sequence[str], file: str) -> None:
    """Ids meet by value, so 12,000 as a German spreadsheet saves it would name question 12."""
    texts = [trimmed(column(name)) for name in names if dict(frame.dtypes)[name] == "string"]
    found = [F.when(text.rlike(_THOUSAND), text) for text in texts]
    for [id] in frame.select(F.coalesce(*found).alias("id")).dropna().head(1) if found else ():
        raise WedError(
            f'{file} has the id "{id}", which may be {id[:-4]} or {id.replace(".", "")}. '
            "Save the ids as plain numbers, with no separator or decimals."
        )


def id_pairs(id_column: str) -> list[tuple[str, str]]:
    """Return the names that the two ids of a pair may have."""
    return [("qid1", "qid2"), (f"{key(id_column)}1", f"{key(id_column)}2"), ("id1", "id2")]


def unguarded(column: str) -> Column:
    """Drop the apostrophe that review.csv has before whatever a spreadsheet would alter."""
    return F.regexp_replace(F.col(column).cast("string"), "^'+", "")


def read_labelled_pairs(given: Given, id_column: str) -> tuple[DataFrame, str] | None:
    """Return left, right and label, and whether the two sides are an `id` or a `text`."""
    if not given.eval_pairs:
        return None
    found = given.open(given.eval_pairs, [*id_pairs(id_column), *PairColumns().expected()])
    names = {key(name) for frame, _ in found.shapes() for name in frame.columns}
    ids = next((pair for pair in id_pairs(id_column) if names.issuperset(pair)), None)
    return labelled(found, PairColumns(*ids) if ids else PairColumns())[0], "id" if ids else "text"
