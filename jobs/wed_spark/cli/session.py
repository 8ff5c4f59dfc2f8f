"""The Spark session of a command. Under spark-submit, the user's master and properties stand."""

import logging
import os
import re
import shutil
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wed_spark.cli.jvm import ClassArchive, is_small, java_program
from wed_spark.cli.launching import launch
from wed_spark.errors import WedError, root_cause
from wed_spark.storage.fetching import temporary_folder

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
    "spark.python.sql.dataFrameDebugging.enabled": "false",  # it slows every column operation
    "spark.executorEnv.PYTHONWARNINGS": "ignore::FutureWarning",
}
_WORKERS_IMPORT = dict.fromkeys(("dedup", "match"), "wed_spark.questions.searching")
_SOCKET_FOLDER_BYTES = 60  # with Spark's name for a socket, about all that its path may have


def submitted() -> bool:
    """Tell whether spark-submit started this process, and so the JVM is there already."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


class Session:
    """Spark, started by a thread while the command imports, loads its model and checks its flags.

    A session that is active already is joined. `reads` is all that the job will read, if known.
    """

    def __init__(self, name: str, master: str | None, reads: Sequence[str] | None = None) -> None:
        _refuse_unfit(master)
        from pyspark.sql import SparkSession

        warnings.filterwarnings("ignore", category=FutureWarning, module="pyspark")
        if not os.environ.get("WED_DEBUG"):  # pyspark would print each Java stack trace as JSON
            for logger in ("DataFrameQueryContextLogger", "SQLQueryContextLogger"):
                logging.getLogger(logger).disabled = True
        self._spark = SparkSession.getActiveSession()
        self._own, self._unwanted, self._handed_over = not self._spark, False, bool(self._spark)
        self._error: BaseException | None = None
        self._archive: ClassArchive | None = None
        self._ready = threading.Event()
        self._borrowed = ExitStack()
        if self._spark:
            from wed_spark.storage.properties import with_properties

            conf, own = self._spark.conf, [name for name in DEFAULTS if ".parquet." in name]
            unset = {name: DEFAULTS[name] for name in own if conf.get(name, None) is None}
            self._borrowed.enter_context(with_properties(self._spark, unset))
            self._ready.set()
        else:
            threading.Thread(target=self._start, args=(name, master, reads), daemon=True).start()

    def wait(self) -> "SparkSession":
        """Return the session, once it is up."""
        self._ready.wait()
        if self._spark is None:
            raise self._error or RuntimeError("Spark was stopped before it had started.")
        if not self._handed_over:  # the JVM has an active session for each thread
            self._handed_over = True
            self._spark = type(self._spark)(self._spark.sparkContext, self._spark._jsparkSession)
        return self._spark

    def stop(self, succeeded: bool = False) -> None:
        """Stop a session that was started here. Only a whole job has met the classes to keep."""
        self._unwanted = True
        self._borrowed.close()
        self._ready.wait()
        if self._own and self._spark:
            self._own = False
            if succeeded and self._archive:
                self._archive.write_at_exit(self._spark._jvm)
            self._spark.stop()

    def _start(self, name: str, master: str | None, reads: Sequence[str] | None) -> None:
        from pyspark import SparkConf, SparkContext
        from pyspark.sql import SparkSession

        def start(streams: dict[str, Any]) -> None:
            if not submitted() and not SparkContext._gateway:
                self._archive = launch(master or "local[*]", is_small(reads, name), streams)
            SparkContext._ensure_initialized()
            if not self._unwanted:
                # Only once the JVM is up does a SparkConf hold the user's properties.
                conf = _completed(SparkConf(), name, master)
                self._spark = SparkSession.builder.config(conf=conf).getOrCreate()

        try:
            start({}) if submitted() or os.environ.get("WED_DEBUG") else _quietly(start)
        except BaseException as error:
            self._error = error
        finally:
            self._ready.set()
        if self._spark and name in _WORKERS_IMPORT:
            _start_a_worker(self._spark)


def _start_a_worker(spark: "SparkSession") -> None:
    """Let the workers' daemon import while the JVM reads the input."""
    with suppress(Exception):
        if spark.conf.get("spark.executorEnv.WED_WORKER_MODULE", None):
            spark.range(0, 1, 1, 1).mapInArrow(lambda batches: batches, "id long").count()


def local_properties() -> dict[str, str]:
    """Return the properties that spare a session on this machine work and risk at every task."""
    # With isolation, each class that generated code names is first asked for over the network.
    properties = {"spark.sql.artifact.isolation.enabled": "false"}
    # Linux can stall a TCP connection for good once it is full both ways, as a busy worker's is.
    # These sockets take no password, so their folder is private. Spark before 4.1 ignores them.
    if sys.platform == "linux" and len(bytes(folder := temporary_folder())) <= _SOCKET_FOLDER_BYTES:
        properties["spark.python.unix.domain.socket.enabled"] = "true"
        properties["spark.python.unix.domain.socket.dir"] = str(folder)
    with suppress(PackageNotFoundError, OSError):
        installed = Path(str(distribution("pyspark").locate_file("pyspark")))
        own_python = shutil.which(os.environ.get("PYSPARK_PYTHON", "python3")) == sys.executable
        if own_python and installed.samefile(os.environ.get("SPARK_HOME", installed)):
            properties["spark.python.daemon.module"] = "wed_spark.runtime.daemon"
    return properties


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
    if conf.get("spark.master", "").partition("[")[0] == "local":
        own |= local_properties()
        own["spark.executorEnv.WED_WORKER_MODULE"] = _WORKERS_IMPORT.get(name, "")
    for key, value in (DEFAULTS | own).items():
        conf.setIfMissing(key, value)
    return conf


def _refuse_unfit(master: str | None) -> None:
    if "SPARK_REMOTE" in os.environ or (master or "").startswith("sc://"):
        raise WedError(
            "The jobs need Hadoop's file system API, which Spark Connect lacks. Use spark-submit, "
            "unset SPARK_REMOTE, or call score_pairs or find_duplicates from Python."
        )
    if not submitted() and not java_program():
        home = os.environ.get("JAVA_HOME")
        where = (
            f"JAVA_HOME is {home}, which has no bin/java" if home else "there is no `java` on PATH"
        )
        raise WedError(
            f"Spark needs Java, and {where}. Install Java 17, and set JAVA_HOME or PATH to it."
        )
    if not submitted() and (home := os.environ.get("SPARK_HOME")):
        _refuse_another_spark(home)


def _refuse_another_spark(home: str) -> None:
    """pyspark calls into the jars of SPARK_HOME, and only patch releases keep those calls."""
    from pyspark import __version__ as ours

    if not Path(home, "bin", "spark-submit").exists():
        raise WedError(
            f"SPARK_HOME is {home}, which has no bin/spark-submit. Unset it to use pyspark {ours}."
        )
    for jar in Path(home).glob("jars/spark-core_*.jar"):
        found = re.search(r"-(\d+\.\d+\.\d+)", jar.name)
        if found and found[1].split(".")[:2] != ours.split(".")[:2]:
            raise WedError(
                f"SPARK_HOME is {home}, which has Spark {found[1]}, but the installed pyspark is "
                f"{ours}. Unset SPARK_HOME, or run `pip install pyspark=={found[1]}`."
            )


def _quietly(start: Callable[[dict[str, Any]], None]) -> None:
    """Give the JVM a file to write to, which is read only if it fails to start.

    With our own streams, whoever reads them would also wait for the JVM to end.
    """
    with tempfile.TemporaryFile() as noise:
        try:
            start({"stdout": noise, "stderr": noise})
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
