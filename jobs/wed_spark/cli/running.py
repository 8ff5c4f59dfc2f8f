"""Run a command's job: start Spark, show progress, and leave a note if it fails early."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from wed_spark.cli.session import start_spark, submitted
from wed_spark.cli.terminal import Display
from wed_spark.storage.fetching import on_local_disk

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True)
class Running:
    """A command's session and display."""

    spark: "SparkSession"
    display: Display
    stop: Callable[[], None]

    def probe(self) -> None:
        """Check the executors' Python, for a job that needs it only to read."""
        from wed_spark.runtime.probe import probe_executors

        probe_executors(self.spark)

    def finishing(self, show: Callable[[dict[str, Any]], None]) -> Callable[[dict[str, Any]], None]:
        """Return a job's last words: stop Spark, then print the result."""

        def done(summary: dict[str, Any]) -> None:
            self.display.close()
            self.stop()
            show(summary)

        return done


@contextmanager
def running(
    name: str, master: str | None, output: str | None = None, note: str | None = None
) -> Iterator[Running]:
    """Give a command its session. `note` is the failure note of a job whose output is one file."""
    with Display().showing() as display:
        spark, started = start_spark(name, master)
        from wed_spark.storage.location import Location
        from wed_spark.storage.publishing import FAILURE, note_early_failure

        display.follow(spark)
        stop = spark.stop if started else lambda: None
        try:
            yield Running(spark, display, stop)
            if note:
                Location.of_file(note, spark).delete()
        except BaseException as error:
            # A job notes its own failures once it holds the output. Before that, the output is
            # touched only under spark-submit, whose exit status cannot be trusted.
            with suppress(Exception):
                if submitted() and note:
                    note_early_failure(Location.of_file(note, spark), error)
                elif submitted() and output:
                    note_early_failure(Location.of(output, spark) / FAILURE, error)
            raise
        finally:
            display.close()
            with suppress(Exception):
                stop()


def spark_for_uri(location: str) -> AbstractContextManager[Any]:
    """Start Spark only if the location cannot be read without Hadoop."""
    return nullcontext() if on_local_disk(location) else running("fetch", None)
