"""SIGTERM unwinds the run, so that one that a scheduler stops gives up its lease and says why."""

import logging
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

MESSAGE = "Stopped by SIGTERM."


class Stopped(KeyboardInterrupt):
    """py4j passes on only an interrupt, and drops the connection on which it was waiting."""


@contextmanager
def stoppable() -> Iterator[threading.Event]:
    """Yield an event that is set if the block was stopped."""
    stopped = threading.Event()
    if threading.current_thread() is not threading.main_thread():  # as in some notebooks
        yield stopped
        return

    def stop(*_: object) -> None:
        if not stopped.is_set():  # a second signal must not cut the cleaning short
            stopped.set()
            logging.disable(logging.CRITICAL)  # py4j would log a traceback
            _cancel_jobs()
            raise Stopped(MESSAGE)

    def interrupt(*_: object) -> None:  # pyspark does this only for a session of the main thread
        _cancel_jobs()
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGTERM, stop)
    if plain := signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield stopped
    finally:
        signal.signal(signal.SIGTERM, before or signal.SIG_DFL)
        if plain:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if stopped.is_set():
            logging.disable(logging.NOTSET)


def _cancel_jobs() -> None:
    """Tasks would write on into the staging folder. A new thread has its own line to the JVM."""

    def cancel() -> None:
        with suppress(Exception):
            sys.modules["pyspark"].SparkContext._active_spark_context.cancelAllJobs()

    canceller = threading.Thread(target=cancel, daemon=True)
    canceller.start()
    canceller.join(5)
