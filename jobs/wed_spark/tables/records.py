"""Lines of a delimited file to records, with Python's csv module. It runs on the executors.

Spark's own CSV reader is not used: it alters or merges rows with bare quotes, and hides bytes
that do not decode.
"""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

from wed_spark.errors import WedError
from wed_spark.tables.layout import Layout, quoting

MAX_FIELD = 16 * 2**20
_LINES_JUDGED = 5_000
_PADDING = " \t\x1a\ufeff"
_DOUBLED: dict[str, Any] = {"quotechar": '"'}
_BACKSLASH: dict[str, Any] = {"quotechar": '"', "backslashes": True}
_PADDED: dict[str, Any] = {"quotechar": '"', "skipinitialspace": True}
_UNQUOTED = quoting("")


class Record(NamedTuple):
    """A row's fields or, where `reason` is set, why it has none."""

    line: int
    raw: str
    fields: list[str]
    reason: str | None = None


def records(lines: Iterable[str], layout: Layout, quote: str | None, name: str) -> Iterator[Record]:
    """Parse a whole file. Unless `quote` is given, the lines from the first quote on decide it."""
    csv.field_size_limit(MAX_FIELD)
    rest, line = islice(lines, layout.skip, None), layout.skip + 1
    if quote == "" or (quote and quote != '"'):
        yield from _parse(rest, line, layout, quoting(quote))
        return
    while head := list(islice(rest, _LINES_JUDGED)):
        if any('"' in text for text in head):
            head += islice(rest, _LINES_JUDGED)
            yield from _parse(
                chain(head, rest), line, layout, _choose_quoting(head, layout, quote, name)
            )
            return
        yield from _parse(iter(head), line, layout, _UNQUOTED)
        line += len(head)


def _parse(
    lines: Iterator[str], line: int, layout: Layout, style: dict[str, Any]
) -> Iterator[Record]:
    """A bad record gives up only its first line, so a stray quote cannot swallow other rows."""
    width, header = len(layout.columns), list(layout.columns)
    taken: list[str] = []
    again: deque[str] = deque()
    style = dict(style)
    escaped = style.pop("backslashes", False)

    def feed() -> Iterator[str]:
        while (text := again.popleft() if again else next(lines, None)) is not None:
            taken.append(text)
            yield _undo_backslashes(text, layout.separator, len(taken) > 1) if escaped else text

    def reader() -> Iterator[list[str]]:
        return csv.reader(feed(), delimiter=layout.separator, strict=True, **style)

    rows = reader()
    while True:
        taken.clear()
        try:
            fields, reason = next(rows), None
        except StopIteration:
            return
        except csv.Error as error:
            fields, reason = [], f"bad quoting: {error}"
        if not reason and _is_no_row(fields, header):
            line += len(taken)
            continue
        if not reason and (len(fields) < width or any(map(str.strip, fields[width:]))):
            reason = f"{len(fields)} fields where {width} belong"
        if reason:
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            rows = reader()
        yield Record(line, "".join(taken).rstrip("\r\n"), fields[:width], reason)
        line += len(taken)


def _is_no_row(fields: list[str], header: list[str]) -> bool:
    """Find an empty row, or the header again where files were joined."""
    first = fields[0].replace('\ufeff"', "").strip(_PADDING) if fields else ""
    if first and first.removesuffix('"') != header[0]:
        return False
    cells = [field.strip(_PADDING) for field in fields[1:]]
    return cells == header[1:] if first else not any(cells)


def _undo_backslashes(line: str, separator: str, inside_quotes: bool) -> str:
    """Double the escaped quotes. The csv module's escapechar would also eat the \\ of C:\\Users."""

    def doubled(field: re.Match[str]) -> str:
        return field[1] + re.sub(r'\\(["\\])', lambda m: '""' if m[1] == '"' else "\\", field[2])

    quoted = rf'((?:^|{re.escape(separator)})")((?:[^"\\]|\\.)*"?)'
    return re.sub(quoted, doubled, '"' * inside_quotes + line, flags=re.DOTALL)[inside_quotes:]


@dataclass(frozen=True)
class _Evidence:
    bad: int  # rows that do not parse
    needed: int  # rows whose quotes protect a separator, a quote or a line break
    wrapped: int  # rows with a field in quotes
    bare: int  # rows with a quote in a field that is not in quotes
    spanning: int  # rows of several lines
    rows: int

    @classmethod
    def of(cls, lines: list[str], layout: Layout, style: dict[str, Any]) -> "_Evidence":
        parsed = list(_parse(iter(lines), 0, layout, style))
        good = [record for record in parsed if not record.reason and '"' in record.raw]
        opening = re.compile(rf'(^|{re.escape(layout.separator)})"')
        special = re.compile(rf'["\r\n{re.escape(layout.separator)}]')
        bare = [
            any(
                '"' in f
                and f in r.raw
                and f'"{f}"' not in r.raw
                and f[0] != '"'
                and '""' not in r.raw
                for f in r.fields
            )
            for r in good
        ]
        wrapped = [
            r for r, loose in zip(good, bare, strict=True) if not loose and opening.search(r.raw)
        ]
        return cls(
            bad=sum(bool(record.reason) for record in parsed),
            needed=sum(any(map(special.search, record.fields)) for record in wrapped),
            wrapped=len(wrapped),
            bare=sum(bare),
            spanning=sum("\n" in record.raw or "\r" in record.raw for record in good),
            rows=len(parsed),
        )


def _choose_quoting(
    lines: list[str], layout: Layout, given: str | None, name: str
) -> dict[str, Any]:
    styles = [_DOUBLED]
    if any(re.search(r'\\"', line) for line in lines):  # as Spark and MySQL write
        styles.append(_BACKSLASH)
    if any(f'{layout.separator} "' in line for line in lines) and layout.separator not in " \t":
        styles.append(_PADDED)
    judged = [(_Evidence.of(lines, layout, style), style) for style in styles]
    quoted, style = min(judged, key=lambda x: (x[0].bad, x[0].bare))
    if given or layout.quoted_header:
        return style
    unquoted_bad = sum(bool(record.reason) for record in _parse(iter(lines), 0, layout, _UNQUOTED))
    if unquoted_bad > quoted.bad:
        return style
    if layout.separator != "\t":  # quoting is the rule there, unless the file plainly has none
        return _UNQUOTED if unquoted_bad < quoted.bad and not quoted.wrapped else style
    against = quoted.bad - unquoted_bad + quoted.bare
    if against > quoted.needed - quoted.spanning or not quoted.wrapped:
        return _UNQUOTED
    if not quoted.spanning and (quoted.needed > against or quoted.wrapped == quoted.rows):
        return style
    raise WedError(
        f"{name} is ambiguous: its quotation marks may enclose fields, or be part of the text. "
        "Say which with --quote '\"' or --quote none."
    )
