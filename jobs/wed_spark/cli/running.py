"""Run a command's job: start Spark, show progress, and leave a note if it fails early."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from wed_spark.cli.session import Session, submitted
from wed_spark.cli.terminal import Display
from wed_spark.storage.fetching import awaiting, on_local_disk

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True)
class Running:
    """A command's session and display."""

    session: Session
    display: Display

    @cached_property
    def spark(self) -> "SparkSession":
        """The session. Ask for it last: whatever comes before is done while the JVM starts."""
        self.display.follow(spark := self.session.wait())
        return spark

    def probe(self) -> None:
        """Check the executors' Python, for a job that needs it only to read."""
        from wed_spark.runtime.probe import probe_executors

        probe_executors(self.spark)

    def finishing(self, show: Callable[[dict[str, Any]], None]) -> Callable[[dict[str, Any]], None]:
        """Return a job's last words: stop Spark, then print the result."""

        def done(summary: dict[str, Any]) -> None:
            self.display.close()
            self.session.stop(succeeded=True)
            show(summary)

        return done


@contextmanager
def running(
    name: str,
    master: str | None,
    output: str | None = None,
    note: str | None = None,
    reads: Sequence[str] | None = None,
) -> Iterator[Running]:
    """Give a command its session.

    `note` is the failure note of a job whose output is one file. `reads` is every place that the
    job will read, by whose size the JVM is set up.
    """
    with Display().showing() as display:
        run = Running(Session(name, master, reads), display)
        from wed_spark.storage.location import Location
        from wed_spark.storage.publishing import FAILURE, note_early_failure

        try:
            with awaiting(lambda: run.spark):
                yield run
            if note:
                Location.of_file(note, run.spark).delete()
        except BaseException as error:
            # A job notes its own failures once it holds the output. Before that, the output is
            # touched only under spark-submit, whose exit status cannot be trusted.
            with suppress(Exception):
                if submitted() and note:
                    note_early_failure(Location.of_file(note, run.spark), error)
                elif submitted() and output:
                    note_early_failure(Location.of(output, run.spark) / FAILURE, error)
            raise
        finally:
            display.close()
            with suppress(Exception):
                run.session.stop()


@contextmanager
def spark_for_uri(location: str) -> Iterator[None]:
    """Start Spark only if the location cannot be read without Hadoop."""
    with nullcontext() if on_local_disk(location) else running("fetch", None):
        yield
