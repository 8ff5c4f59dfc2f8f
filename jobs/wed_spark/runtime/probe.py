"""Check the executors' Python before any real work, so that a fault is one message."""

import sys
from collections.abc import Iterable, Iterator

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from wed_spark import __version__
from wed_spark.errors import WedError, root_cause

_REMEDY = (
    "Install the same wed-spark on every node, or pack it with scripts/pack_env.sh and pass "
    "--archives wed-env.tar.gz#env with PYSPARK_PYTHON=./env/bin/python."
)


def probe_executors(spark: SparkSession) -> None:
    """Raise if an executor lacks the package, or has another version of it."""
    context = spark.sparkContext
    if context.pythonExec == sys.executable and (
        context.master == "local" or str(context.master).startswith("local[")
    ):
        return

    # Nested, so that it travels as code and runs where the package is missing.
    def look(_: Iterable[int]) -> Iterator[tuple[str, str]]:
        import importlib
        import socket
        import sys

        try:
            found = "wed-spark " + importlib.import_module("wed_spark").__version__
            importlib.import_module("wed_spark.scoring.pairs")
        except ImportError as error:
            found = f"no usable wed-spark ({error})"
        yield found, f"{sys.executable} on {socket.gethostname()}"

    tasks = min(max(context.defaultParallelism, 2), 256)
    try:
        answers = dict(context.parallelize(range(tasks), tasks).mapPartitions(look).collect())
    except (Py4JJavaError, PySparkException) as error:
        raise WedError(f"The executors cannot run Python: {root_cause(error)} {_REMEDY}") from error
    for found, where in answers.items():
        if found != f"wed-spark {__version__}":
            raise WedError(
                f"An executor ({where}) has {found}, and the driver has wed-spark {__version__}. "
                f"{_REMEDY}"
            )
