"""The Spark session of a command. Under spark-submit, the user's master and properties stand."""

import logging
import os
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from wed_spark.errors import WedError, root_cause

if TYPE_CHECKING:
    from pyspark import SparkConf
    from pyspark.sql import SparkSession

# Each applies only where the user has not set it.
DEFAULTS = {
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.legacy.parquet.nanosAsLong": "true",  # or Spark refuses pandas' timestamps
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    **{  # or Spark 3 refuses old dates; a file that says which calendar it has is still believed
        f"spark.sql.parquet.{kind}RebaseModeIn{way}": "CORRECTED"
        for kind in ("datetime", "int96")
        for way in ("Read", "Write")
    },
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "64",  # or a task for each file
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",  # site=007 stays 007
    "spark.python.sql.dataFrameDebugging.enabled": "false",  # it slows every column operation
    "spark.executorEnv.PYTHONWARNINGS": "ignore::FutureWarning",
}


def submitted() -> bool:
    """Tell whether spark-submit started this process, and so the JVM is there already."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def start_spark(name: str, master: str | None) -> tuple["SparkSession", bool]:
    """Start a session or join the active one, and say whether it was started here."""
    warnings.filterwarnings("ignore", category=FutureWarning, module="pyspark")
    if "SPARK_REMOTE" in os.environ or (master or "").startswith("sc://"):
        raise WedError(
            "The jobs need Hadoop's file system API, which Spark Connect lacks. Use spark-submit, "
            "unset SPARK_REMOTE, or call score_pairs or find_duplicates from Python."
        )
    if not submitted():
        _require_java()
    import pyspark
    from pyspark import SparkConf, SparkContext
    from pyspark.sql import SparkSession

    if not os.environ.get("WED_DEBUG"):  # pyspark would print each Java stack trace as JSON
        for logger in ("DataFrameQueryContextLogger", "SQLQueryContextLogger"):
            logging.getLogger(logger).disabled = True
    if active := SparkSession.getActiveSession():
        return active, False
    if not submitted():
        _prepare_launch(Path(pyspark.__file__).parent, master or "local[*]")
    with _startup_noise_hidden():
        # Only once the JVM is up does a SparkConf hold the user's properties.
        launch = None if submitted() else SparkConf().setAll(_at_launch(master))
        SparkContext._ensure_initialized(conf=launch)
        conf = _completed(SparkConf(), name, master)
        return SparkSession.builder.config(conf=conf).getOrCreate(), True


def _at_launch(master: str | None) -> list[tuple[str, str]]:
    """Left alone, Spark takes its Python process for a shell, and draws a bar of its own."""
    return [("spark.master", master or "local[*]"), ("spark.ui.showConsoleProgress", "false")]


def _prepare_launch(spark_home: Path, master: str) -> None:
    """What the JVM must know at its start goes by variables, which spark-defaults.conf outranks."""
    os.environ.setdefault("SPARK_HOME", str(spark_home))
    if master.startswith("local"):
        os.environ.setdefault("SPARK_DRIVER_MEMORY", "2g")
    if not os.environ.get("WED_DEBUG"):
        quiet = (
            f"-Dlog4j2.configurationFile={Path(__file__).with_name('log4j2.properties').as_uri()}"
        )
        os.environ["SPARK_SUBMIT_OPTS"] = f"{quiet} {os.environ.get('SPARK_SUBMIT_OPTS', '')}"


def _completed(conf: "SparkConf", name: str, master: str | None) -> "SparkConf":
    """Add what the user has not set."""
    if submitted() and master and master != conf.get("spark.master"):
        raise WedError(
            "Under spark-submit, give --master to spark-submit, before the name of the script."
        )
    # pyspark tells the executors which Python to run from the driver's own variable.
    if python := conf.get("spark.executorEnv.PYSPARK_PYTHON"):
        os.environ["PYSPARK_PYTHON"] = python
    own = {}
    if not submitted():
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        conf.setAppName(f"wed {name}").setMaster(master or "local[*]")
        own["spark.ui.enabled"] = "false"
        if (master or "local").startswith("local"):
            own["spark.driver.host"] = "127.0.0.1"
            own["spark.sql.shuffle.partitions"] = str(4 * (os.cpu_count() or 1))
    for key, value in (DEFAULTS | own).items():
        conf.setIfMissing(key, value)
    return conf


def _require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(str(Path(home, "bin", "java")) if home else "java"):
        where = (
            f"JAVA_HOME is {home}, which has no bin/java" if home else "there is no `java` on PATH"
        )
        raise WedError(
            f"Spark needs Java, and {where}. Install Java 17, and set JAVA_HOME or PATH to it."
        )


@contextmanager
def _startup_noise_hidden() -> Iterator[None]:
    """The JVM inherits standard error. Give it a file, which is read only if it fails to start."""
    if submitted() or os.environ.get("WED_DEBUG"):
        yield
        return
    with tempfile.TemporaryFile() as noise:
        own = os.dup(2)
        os.dup2(noise.fileno(), 2)
        try:
            yield
        except Exception as error:
            noise.seek(0)
            said = [
                line
                for line in noise.read().decode(errors="replace").splitlines()
                if "Error" in line or "Exception" in line
            ]
            raise WedError(
                f"Spark did not start: {said[-1][:400] if said else root_cause(error)}. "
                "Check --master and that Java is 17 or later; WED_DEBUG=1 shows Spark's log."
            ) from error
        finally:
            os.dup2(own, 2)
            os.close(own)
