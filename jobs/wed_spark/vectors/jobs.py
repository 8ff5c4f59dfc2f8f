"""The jobs that write a word table: `wed vectors convert` and `wed vectors train`."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from pyspark.sql import SparkSession

from wed_core.text import ENGLISH_1
from wed_core.word_table import row_norms
from wed_spark.storage.fetching import on_local_disk, temporary_folder
from wed_spark.storage.location import Location
from wed_spark.storage.provenance import Stopwatch
from wed_spark.storage.publishing import command_key, publishing, refuse_overlap
from wed_spark.tables.corpus import open_corpus, stream_texts
from wed_spark.tables.options import Source
from wed_spark.vectors.sources import is_path, open_vectors
from wed_spark.vectors.stored import write_table
from wed_spark.vectors.table import VectorTable
from wed_spark.vectors.training import Corpus, Training, train
from wed_spark.vectors.trimming import most_frequent, only_words

_TEXTS_INSPECTED = 20_000
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ConvertJob:
    """The settings of `wed vectors convert`."""

    vectors: str
    output: str
    encoding: str = "utf-8"
    allow_pickle: bool = False
    top: int | None = None
    source: Source | None = None
    text: Sequence[str] = ()
    overwrite: bool = False

    def run(self, spark: SparkSession) -> dict[str, Any]:
        """Run the job, and return its summary."""
        found = self.source and open_corpus(spark, self.source, self.text)
        log.info("Opening %s", self.vectors)
        table = open_vectors(self.vectors, encoding=self.encoding, allow_pickle=self.allow_pickle)

        def trimmed() -> VectorTable:
            if found:
                counts = Counter(
                    token
                    for text in stream_texts(found, self.text)
                    for token in ENGLISH_1.scorable_tokens(text)
                )
                return only_words(
                    table, sorted(counts, key=lambda word: (-counts[word], word))[: self.top]
                )
            return most_frequent(table, self.top) if self.top else table

        inputs = [
            *(found.roots if found else []),
            *([Location.of_file(self.vectors, spark)] if is_path(self.vectors) else []),
        ]
        return _publish(
            spark, self, inputs, [found and found.version, table.header.fingerprint], trimmed
        )


@dataclass(frozen=True)
class TrainJob:
    """The settings of `wed vectors train`."""

    source: Source
    output: str
    training: Training
    text: Sequence[str] = ()
    overwrite: bool = False

    def run(self, spark: SparkSession) -> dict[str, Any]:
        """Run the job, and return its summary."""
        found = open_corpus(spark, self.source, self.text)

        def trained() -> VectorTable:
            log.info("Tokenising %s", found.name)
            spool = temporary_folder() / "corpus.txt"
            with spool.open("w", encoding="utf-8", newline="\n") as file:
                lists = map(ENGLISH_1.scorable_tokens, stream_texts(found, self.text))
                file.writelines(" ".join(tokens) + "\n" for tokens in lists if tokens)
            return train(Corpus(spool), self.training)

        return _publish(spark, self, found.roots, found.version, trained)


def coverage(
    spark: SparkSession, table: VectorTable, source: Source, text: Sequence[str]
) -> dict[str, Any]:
    """Say how much of a sample of the user's text the table has vectors for."""
    texts = list(stream_texts(open_corpus(spark, source, text), text, _TEXTS_INSPECTED))
    counts = Counter(token for one in texts for token in ENGLISH_1.scorable_tokens(one))
    words = [word for word, _ in counts.most_common()]
    missing = [
        word for word, norm in zip(words, row_norms(table.lookup(words)), strict=True) if not norm
    ]
    return {
        "texts": len(texts),
        "tokens": 1 - sum(counts[word] for word in missing) / counts.total() if words else None,
        "distinct_words": 1 - len(missing) / len(words) if words else None,
        "commonest_missing": missing[:20],
    }


def _publish(
    spark: SparkSession,
    job: ConvertJob | TrainJob,
    inputs: list[Location],
    version: Any,
    make: Callable[[], VectorTable],
) -> dict[str, Any]:
    watch, output = Stopwatch(), Location.of_file(job.output, spark)
    refuse_overlap(output, inputs)
    command = command_key(asdict(job) | {"overwrite": None}, inputs=version)
    with publishing(output, "vectors", ["vectors"], command, job.overwrite) as run:
        if run.finished:
            return run.finished
        table, staged = make(), run.staged / "vectors"
        with watch.step("write", f"Writing {table.header.words:,} words"):
            local = on_local_disk(staged.uri)
            files = write_table(table, local or temporary_folder())
            for file in [] if local else files:
                (staged / file.name).upload(file)
        return run.publish(
            watch.provenance(spark, "vectors")
            | {"vectors": asdict(table.header), "settings": asdict(job)}
        )
