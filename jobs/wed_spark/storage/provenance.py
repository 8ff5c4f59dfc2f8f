"""What every summary starts with, and the stopwatch behind its timings."""

import logging
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from importlib.metadata import version
from typing import Any

from pyspark.sql import SparkSession

from wed_spark import __version__
from wed_spark.storage.publishing import SUMMARY_FORMAT

log = logging.getLogger(__name__)


class Stopwatch:
    """Times the steps of a job, and logs each as it begins."""

    def __init__(self) -> None:
        self.started = datetime.now(timezone.utc)
        self._start = time.perf_counter()
        self.seconds: dict[str, float] = {}

    @contextmanager
    def step(self, name: str, message: str) -> Iterator[None]:
        """Time one step."""
        log.info(message)
        start = time.perf_counter()
        yield
        self.seconds[name] = round(time.perf_counter() - start, 3)

    def provenance(self, spark: SparkSession, job: str) -> dict[str, Any]:
        """Return the part of a summary that says what ran, when and for how long."""
        libraries = {name: version(name) for name in ("numpy", "pandas", "pyarrow")}
        return {
            "format": SUMMARY_FORMAT,
            "product": "wed-spark",
            "job": job,
            "started": self.started.isoformat(timespec="seconds"),
            "versions": {
                "wed_spark": __version__,
                "spark": spark.version,
                "python": platform.python_version(),
                **libraries,
            },
            "timings": self.seconds | {"total": round(time.perf_counter() - self._start, 3)},
        }
