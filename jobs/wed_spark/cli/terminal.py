"""What the user sees: results on standard output, progress and messages on standard error."""

import logging
import re
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_LOG_LINE_EVERY = 30.0
log = logging.getLogger("wed_spark")


def printable(text: str) -> str:
    """Spell out control characters, so that a user's text cannot steer the terminal."""
    return re.sub(
        r"[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text
    )


def show(value: Any) -> str:
    """Format one cell."""
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.4f}"
    return f"{value:,}" if type(value) is int else printable(str(value))


def print_table(
    rows: Iterable[Sequence[Any]], header: Sequence[str] = (), text_columns: Sequence[int] = (0,)
) -> None:
    """Print rows, with numbers to the right."""
    table = Table(
        *header, show_header=bool(header), box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False
    )
    for row in rows:
        table.add_row(*map(show, row))
    for at, column in enumerate(table.columns):
        column.justify, column.overflow = "left" if at in text_columns else "right", "fold"
    Console(
        markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 200
    ).print(table)


class _Lines(logging.Handler):
    def __init__(self, bar: Progress) -> None:
        super().__init__()
        self.bar, self.task = bar, bar.add_task("Starting Spark", total=None, count="")

    def emit(self, record: logging.LogRecord) -> None:
        message = printable(record.getMessage())
        if self.bar.disable or record.levelno > logging.INFO:
            warning = "Warning: " if record.levelno > logging.INFO else ""
            print(
                f"{time.strftime('%Y-%m-%d %H:%M:%S')} {warning}{message}",
                file=sys.stderr,
                flush=True,
            )
        else:
            self.bar.update(self.task, description=message[:60], completed=0, count="")


class Display:
    """A progress bar on a terminal, and plain lines in a log."""

    def __init__(self) -> None:
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[count]}"),
            TimeElapsedColumn(),
        )
        self._bar = Progress(
            *columns,
            console=Console(stderr=True),
            transient=True,
            disable=not sys.stderr.isatty(),
            redirect_stdout=False,
        )
        self._lines, self._closed = _Lines(self._bar), threading.Event()
        self._last_line = time.monotonic()

    @contextmanager
    def showing(self) -> Iterator["Display"]:
        """Show the product's log for as long as the block runs."""
        log.setLevel(logging.INFO)
        log.addHandler(self._lines)
        try:
            yield self
        finally:
            self.close()
            log.removeHandler(self._lines)

    def follow(self, spark: "SparkSession") -> None:
        """Start the bar, and move it with the job's own count or else with Spark's tasks."""
        self._bar.start()
        threading.Thread(
            target=self._poll, args=(spark.sparkContext.statusTracker(),), daemon=True
        ).start()

    def advance(self, done: int, total: int, unit: str) -> None:
        """Move the bar or, in a log, write a line now and then."""
        count = f"{min(done, total):,} of {total:,} {unit}"
        self._bar.update(
            self._lines.task,
            completed=min(done, total - 0.01),
            total=total,
            count="" if unit == "tasks" else count,
        )
        if self._bar.disable and time.monotonic() - self._last_line > _LOG_LINE_EVERY:
            self._last_line = time.monotonic()
            log.info(f"{count} done")

    def close(self) -> None:
        """Take the bar away, before a result is printed."""
        self._closed.set()
        if not self._bar.disable:
            self._bar.stop()

    def _poll(self, tracker: Any) -> None:
        from wed_spark.runtime.progress import current_count

        while not self._closed.wait(5 if self._bar.disable else 0.3):
            if count := current_count():
                self.advance(count.done, max(count.total, 1), count.unit)
                continue
            try:
                stages = [
                    stage
                    for stage in map(tracker.getStageInfo, tracker.getActiveStageIds())
                    if stage
                ]
            except Exception:  # Spark has stopped, and the job itself says why
                return
            if total := sum(stage.numTasks for stage in stages):
                self.advance(sum(stage.numCompletedTasks for stage in stages), total, "tasks")
