"""`--decisions`: the rows of the files that have not been applied yet."""

import logging
from collections.abc import Collection
from dataclasses import dataclass

from wed_spark.corpus.decisions import Decision
from wed_spark.corpus.state import fingerprint
from wed_spark.dedup.given import Given, id_pairs, refuse_ambiguous_ids
from wed_spark.errors import WedError
from wed_spark.storage.location import Location, java_errors
from wed_spark.tables.columns import bad_label, column, find_text, label_value, letters

MAX_DECISIONS = 500_000  # the driver holds them all
_MAX_BYTES = 2**28
_LABEL, _HEADER = "is_duplicate", "the header qid1,qid2,is_duplicate"
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DecisionFile:
    """`mark` is of the content and then the name: a moderator may come back to an old answer."""

    name: str
    mark: str
    decisions: list[Decision]


def read_decisions(given: Given, id_column: str, applied: Collection[str]) -> list[DecisionFile]:
    """Return the new files, in order. A blank answer is no decision."""
    found: dict[str, DecisionFile] = {}
    for file in (file for path in given.decisions for file in given.files(path)):
        if file.entry().size > _MAX_BYTES:
            raise WedError(f"{file} is over 256 MB. Give --decisions only the answered rows.")
        mark = f"{fingerprint(file.read(raw=True))}-{fingerprint(file.name.encode())[:8]}"
        if mark in applied or mark in found:
            log.info("Skipping %s: its decisions have been applied before", file)
        else:
            found[mark] = DecisionFile(str(file), mark, _rows(given, file, id_column))
    return list(found.values())


def _rows(given: Given, file: Location, id_column: str) -> list[Decision]:
    choices = id_pairs(id_column)
    frame = given.open(file.uri, choices, max_rejected=0).read().frame
    names = set(map(letters, frame.columns))
    ids = next((pair for pair in choices if names.issuperset(map(letters, pair))), choices[0])
    first, second, label = (find_text(frame, name, str(file), _HEADER) for name in (*ids, _LABEL))
    same, bad = label_value(frame, label), bad_label(frame, label)
    answered = frame.where(same.isNotNull() | bad.isNotNull())
    cells = answered.select(column(first).cast("string"), column(second).cast("string"), same, bad)
    with java_errors(f"Cannot read {file}"):
        refuse_ambiguous_ids(answered, [first, second], str(file))
        rows = cells.limit(MAX_DECISIONS + 1).collect()
    if len(rows) > MAX_DECISIONS:
        raise WedError(f"{file} has over {MAX_DECISIONS:,} decisions, which is the limit.")
    if wrong := [row for row in rows if row[3] is not None]:
        raise WedError(
            f'{file} answers "{wrong[0][3][:80]}" for {wrong[0][0]} and {wrong[0][1]}. '
            "Answers are 1/0, true/false or yes/no, or blank. Mend it."
        )
    if not rows:
        log.warning("%s holds no decision: its column %s is blank", file, label)
    return [Decision(row[0] or "", row[1] or "", row[2]) for row in rows]
