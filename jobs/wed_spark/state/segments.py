"""A state's questions as Arrow tables."""

from collections.abc import Collection, Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wed_spark.state.manifest import File
from wed_spark.state.runs import Damaged, State
from wed_spark.state.upgrading import upgraded_rows


def read_segments(state: State, without: Collection[str] = ()) -> pa.Table | None:
    """Return the questions that count, in the newest format, and check that they are all there."""
    state.check()
    parts = list(_live(state, without))
    require_count(state, sum(map(len, parts)))
    if not sum(map(len, parts)):
        return None
    rows = pa.concat_tables(parts, promote_options="permissive")
    return upgraded_rows(rows, state.manifest.format, state.number)


def require_count(state: State, found: int) -> None:
    """Raise unless so many questions are what the run recorded."""
    if found != (recorded := state.manifest.totals.questions):
        folder = state.root / f"runs/{state.number}/state"
        place = folder / "questions" if state.manifest.format == 1 else folder
        raise Damaged(place, f"lacks a part: it has {found:,} questions, not {recorded:,}")


def _live(state: State, without: Collection[str]) -> Iterator[pa.Table]:
    file = state.manifest.dropped
    dropped = _table(state, file, only=["file", "seq"]) if file else None
    for segment in state.manifest.segments:
        table = _table(state, segment, without)
        if segment.dropped and dropped is not None:
            gone = dropped["seq"].filter(pc.equal(dropped["file"], segment.name))
            table = table.filter(pc.invert(pc.is_in(table["seq"], gone.combine_chunks())))
        yield table


def require_readable(state: State) -> None:
    """Read every page of a run's questions, and name the first file that is damaged."""
    state.check()
    for file in filter(None, (state.manifest.dropped, *state.manifest.segments)):
        _table(state, file)


def _table(
    state: State, file: File, without: Collection[str] = (), only: Collection[str] = ()
) -> pa.Table:
    content = (state.root / file.path).read()  # if this fails, the fault is not the file's
    try:
        parquet = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
        names = [name for name in only or parquet.schema_arrow.names if name not in without]
        return parquet.read(names).select(names)  # `read` passes over a column that is missing
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, KeyError, UnicodeError) as error:
        raise state.damaged(file, f"cannot be read ({str(error).strip()})") from error
