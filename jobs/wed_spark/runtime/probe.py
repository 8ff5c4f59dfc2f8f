"""Check the executors' Python before any real work, so that a fault is one message."""

import shutil
import sys
import weakref
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from wed_spark import __version__
from wed_spark.errors import WedError, root_cause
from wed_spark.runtime.sessions import application, cores, is_local

_REMEDY = (
    "Install the same wed-spark on every node, or pack it with scripts/pack_env.sh and pass "
    "--archives wed-env.tar.gz#env with PYSPARK_PYTHON=./env/bin/python."
)
_passed: "weakref.WeakSet[Any]" = weakref.WeakSet()


def probe_executors(spark: SparkSession) -> None:
    """Raise if an executor lacks the package, or has another version of it. It asks only once."""
    if application(spark) in _passed:
        return
    if is_local(spark) and shutil.which(spark.sparkContext.pythonExec) == sys.executable:
        return
    for found, where in _answers(spark):
        if found != f"wed-spark {__version__}":
            raise WedError(
                f"An executor ({where}) has {found}, and the driver has wed-spark {__version__}. "
                f"{_REMEDY}"
            )
    _passed.add(application(spark))


def _answers(spark: SparkSession) -> set[tuple[str, str]]:
    # Nested, so that it travels as code and runs where the package is missing.
    def look(_: int) -> list[str]:
        import importlib
        import socket
        import sys

        try:
            found = "wed-spark " + importlib.import_module("wed_spark").__version__
            importlib.import_module("wed_spark.scoring.pairs")
        except ImportError as error:
            found = f"no usable wed-spark ({error})"
        return [found, f"{sys.executable} on {socket.gethostname()}"]

    tasks, asked = min(max(cores(spark), 2), 256), F.udf(look, "array<string>", useArrow=False)
    try:
        rows = spark.range(0, tasks, 1, tasks).select(asked("id")).collect()
    except (Py4JJavaError, PySparkException) as error:
        raise WedError(f"The executors cannot run Python: {root_cause(error)} {_REMEDY}") from error
    return {(row[0][0], row[0][1]) for row in rows}
