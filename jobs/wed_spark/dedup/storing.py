"""Add a run to the state. Only what is new or changed is written; the other segments are shared."""

import io
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from wed_spark.dedup.night import Night
from wed_spark.dedup.tonight import Tonight
from wed_spark.engine.statistics import to_table
from wed_spark.questions.column_types import Types
from wed_spark.questions.stored import segment_columns, undescribed
from wed_spark.questions.work import Work, nullable
from wed_spark.runtime.tasks import task_count
from wed_spark.state.compaction import SEGMENT_ROWS, worn_segments
from wed_spark.state.manifest import FORMAT, SHARED, File, Manifest, Segment, Totals
from wed_spark.state.runs import fingerprint
from wed_spark.storage.location import Location

_CELLS_TOGETHER = 8


@dataclass(frozen=True)
class Shelf:
    """The state's shared files. They count only once a published manifest lists them."""

    root: Location
    number: int
    added: list[Location] = field(default_factory=list)

    def put(self, name: str, content: bytes) -> File:
        """Store a small file under its fingerprint, unless an earlier run has."""
        stem, _, ending = name.partition(".")
        file = File(f"{SHARED}/{stem}-{fingerprint(content)}.{ending}", len(content))
        place = self.root / file.path
        if not place.exists() or place.read() != content:
            place.write_whole(content)
        return file

    def write(self, rows: DataFrame, most: int = 0) -> tuple[list[File], DataFrame]:
        """Write Parquet files of at `most` so many rows. Return them, and their rows."""
        path = f"{SHARED}/{self.number}-{uuid.uuid4().hex[:12]}"
        folder, files = self.root / path, []
        self.added.append(folder)
        writer = rows.write.option("maxRecordsPerFile", most)
        writer.option("parquet.enable.dictionary", False).parquet(folder.uri)
        for entry in folder.children():
            if entry.location.name.startswith("part-"):
                files.append(File(f"{path}/{entry.location.name}", entry.size))
            else:  # Hadoop's checksums would be more files to lose; Parquet has its own
                entry.location.delete()
        return files, rows.sparkSession.read.schema(rows.schema).parquet(folder.literal)


@contextmanager
def shelving(root: Location, number: int) -> Iterator[Shelf]:
    """Take back the segments that a run added, if it fails before it publishes."""
    shelf = Shelf(root, number)
    try:
        yield shelf
    except BaseException:
        with suppress(Exception):
            for folder in shelf.added:
                folder.delete()
            (root / SHARED).delete_if_empty()
        raise


@dataclass(frozen=True)
class Corpus:
    """The `questions` after a run, of which it has `written` some, and the files that hold them."""

    questions: DataFrame
    written: DataFrame | None
    segments: tuple[Segment, ...]
    dropped: File | None


def store(tonight: Tonight, night: Night, shelf: Shelf | None) -> Corpus:
    """Write the new segments. A dry run has no `shelf`."""
    work, stored, staying = tonight.work, tonight.stored, night.staying
    model = tonight.changes.arrivals if staying is None else staying
    names, dropped = segment_columns(model), None
    shared: list[Segment] = []
    file = stored.state.manifest.dropped if stored else None
    if stored and staying is not None and not tonight.reread and _same_columns(tonight):
        stale, lost = _stale(tonight, staying, night.described_anew)
        shared, rewritten = _sorted_out(tonight, lost)
        touched = F.col("touched") | F.col("file").isin([segment.name for segment in rewritten])
        staying = staying.where(touched) if stale is not None or rewritten else None
        dropped = stored.dropped
        if not any(segment.dropped for segment in shared):
            file = dropped = None
        elif stale is not None or rewritten:
            listed = work.union(dropped, stale).where(F.col("file").isin([s.name for s in shared]))
            [file], dropped = (
                shelf.write(listed.coalesce(1)) if shelf else ([None], work.keep(listed))
            )
    count = tonight.total - sum(segment.rows - segment.dropped for segment in shared)
    fresh = [rows.select(*names) for rows in (night.placed, staying) if rows is not None]
    written, segments = _written(work, work.union(*fresh), count, shelf) if count else (None, [])
    kept = stored.read(shared) if stored and shared else None
    if kept is not None and dropped is not None:
        kept = kept.join(work.lookup(dropped, 0), ["file", "seq"], "left_anti")
    questions = work.union(kept, written).select(*names) if tonight.total else _none(model, names)
    return Corpus(questions, written, (*shared, *segments), file if dropped is not None else None)


def manifest_of(
    tonight: Tonight,
    night: Night,
    corpus: Corpus,
    totals: Totals,
    clusters: Sequence[File],
    shelf: Shelf,
) -> Manifest:
    """Store the small files, and return the list of all."""
    rule, decisions, tenants = tonight.start.rule, tonight.rulings.after, io.BytesIO()
    pq.write_table(to_table(night.tenants.items()), tenants, write_statistics=False)
    decided = decisions.made or decisions.seen
    return Manifest(
        FORMAT,
        rule.threshold,
        rule.columns,
        totals,
        model=shelf.put("model.json", rule.model.spec.to_text().encode()),
        tenants=shelf.put("tenants.parquet", tenants.getvalue()),
        window=rule.window,
        named_model=rule.named_model,
        segments=corpus.segments,
        schema=nullable(corpus.questions.schema).jsonValue(),
        dropped=corpus.dropped,
        decisions=shelf.put("decisions.json", decisions.to_text().encode()) if decided else None,
        clusters=tuple(clusters),
    )


def _same_columns(tonight: Tonight) -> bool:
    """A time or a carried column that is given up must leave every segment."""
    assert tonight.stored and tonight.rows
    if tonight.stored.state.manifest.columns.time and not tonight.start.rule.columns.time:
        return False
    return Types.of(tonight.stored.rows.schema) == Types.of(tonight.rows.schema)


def _stale(
    tonight: Tonight, staying: DataFrame, anew: bool
) -> tuple[DataFrame | None, Counter[str]]:
    """Return the `file` and `seq` of the stored copies that tonight outdates, and their counts."""
    touching = anew or tonight.changes.updates is not None or tonight.rulings.joins_groups
    parts = [
        tonight.unsettled.rows if tonight.unsettled else None,
        staying.where("touched") if touching else None,
    ]
    if not (frames := [rows.select("file", "seq") for rows in parts if rows is not None]):
        return None, Counter()
    stale = tonight.work.keep(tonight.work.union(*frames))
    lost = Counter({row[0]: row[1] for row in stale.groupBy("file").count().collect()})
    return stale if lost else None, lost


def _sorted_out(tonight: Tonight, lost: Counter[str]) -> tuple[list[Segment], list[Segment]]:
    """Return the segments that stay, and those to write again: worn, or with a removed text."""
    assert tonight.stored
    segments = [
        replace(s, dropped=s.dropped + lost[s.name]) for s in tonight.stored.state.manifest.segments
    ]
    names: set[str] = set()
    if (removed := tonight.changes.removed) is not None:
        gone = tonight.work.lookup(removed.select("seq"), tonight.changes.counts["removed"])
        holding = tonight.stored.every_copy.join(gone, "seq", "left_semi").select("file").distinct()
        names = {row[0] for row in holding.collect()}
    names |= {s.name for s in worn_segments([s for s in segments if s.name not in names])}
    return [s for s in segments if s.name not in names], [s for s in segments if s.name in names]


def _written(
    work: Work, rows: DataFrame, count: int, shelf: Shelf | None
) -> tuple[DataFrame, list[Segment]]:
    if shelf is None:
        return work.keep(rows), []
    # A night searches a segment at a time, and is quickest where each has whole cells.
    tasks = task_count(work.spark, count, least=SEGMENT_ROWS // 3, most=2 * SEGMENT_ROWS // 3)
    neighbours = "scope", F.floor(F.col("cell") / _CELLS_TOGETHER)
    rows = work.fitted(rows) if work.small else rows.repartition(tasks, *neighbours)
    rows = rows.sortWithinPartitions("scope", "cell", "seq")
    files, written = shelf.write(rows, SEGMENT_ROWS)
    counts = {files[0].name: count}  # the tally checks the total
    if len(files) > 1:
        counts = {r[0]: r[1] for r in written.groupBy("_metadata.file_name").count().collect()}
    return work.fitted(written), [Segment(f.path, f.bytes, counts.get(f.name, 0)) for f in files]


def _none(model: DataFrame, names: list[str]) -> DataFrame:
    """Return no questions, in the types of a frame that may lack their places."""
    kinds = {"near": "long", "score": "double", "stop": "string"}
    blank = {name: F.lit(None).cast(kind) for name, kind in kinds.items()}
    own = {"anchor": "seq", "cluster": "seq", "anchor_id": "id", "cluster_id": "id"}
    return (
        model.withColumns(undescribed() | blank | {n: F.col(c) for n, c in own.items()})
        .select(*names)
        .limit(0)
    )
