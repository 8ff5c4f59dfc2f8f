"""The files that a run is given: its questions, ids to remove, decisions and labelled pairs."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from wed_spark.dedup.names import trimmed
from wed_spark.errors import WedError
from wed_spark.storage.location import Location
from wed_spark.tables.columns import column, find_text, key
from wed_spark.tables.listing import list_inputs
from wed_spark.tables.options import Source
from wed_spark.tables.reading import Input, open_input

_FILE_ENDINGS = (".csv", ".tsv", ".txt", ".parquet", ".orc", ".jsonl", ".json", ".gz")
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
        listed = (list_inputs(self.spark, Source((path,))) for path in paths if path)
        files = (file for inputs in listed for item in inputs for file in item.files)
        sides = [[file.location.uri, file.size, file.modified_ms] for file in files]
        return [self.questions and self.questions.version, sides]

    def files(self, path: str) -> list[Location]:
        """Return the files that a path stands for, by name."""
        listed = list_inputs(self.spark, Source((path,)))
        return sorted((file.location for item in listed for file in item.files), key=str)

    def open(self, path: str, expected: Sequence[Sequence[str]], **options: Any) -> Input:
        """Open a file beside the questions. If it shows its own encoding, that holds."""
        encoding = self.dialect.encoding
        for first in self.files(path)[:1]:
            head = first.read(64)
            if marked := [name for mark, name in _MARKS.items() if head.startswith(mark)]:
                encoding = encoding if encoding.startswith("utf-32") else marked[0]
            elif encoding.startswith(("utf-16", "utf-32")) and b"\0" not in head:
                encoding = "utf-8"
        source = replace(self.dialect, paths=(path,), encoding=encoding, **options)
        return open_input(self.spark, source, expected)

    def ids_to_remove(self, id_column: str) -> DataFrame | None:
        """Read `--remove` into one column, `named`. A value is ids, or a file with their column."""
        frames, ids = [], []
        for value in self.remove:
            if self._is_file(value):
                frame = self.open(value, [(id_column,)], max_rejected=0).read().frame
                name = find_text(frame, id_column, value, "--id, and give the file a header")
                refuse_ambiguous_ids(frame, [name], value)
                frames.append(frame.select(column(name).cast("string").alias("named")))
            else:
                ids += [F.lit(part.strip()) for part in value.split(",")]
        if ids:
            one = self.spark.range(1, numPartitions=1)
            frames.append(one.select(F.explode(F.array(*ids)).alias("named")))
        return reduce(lambda a, b: a.union(b), frames) if frames else None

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
