"""Start the JVM. What it must know then goes by variables, which spark-defaults.conf outranks."""

import os
from pathlib import Path
from typing import Any

from wed_spark.cli.jvm import ClassArchive, quick_options


def launch(master: str, small: bool, streams: dict[str, Any]) -> ClassArchive | None:
    """Give pyspark its JVM, which writes to `streams`. Return the archive that it may leave."""
    import pyspark
    from pyspark.errors import PySparkRuntimeError

    home = Path(os.environ.setdefault("SPARK_HOME", str(Path(pyspark.__file__).parent)))
    options = quick_options(home, master.partition("[")[0] == "local", small)
    if not os.environ.get("WED_DEBUG"):
        quiet = Path(__file__).with_name("log4j2.properties")
        options.append(f"-Dlog4j2.configurationFile={quiet.as_uri()}")
    archive = ClassArchive.of(home)
    sharing = archive.options() if archive else []
    try:
        _start(master, [*options, *sharing], streams)
    except PySparkRuntimeError:
        if not archive or not sharing:
            raise
        # Java 17 crashes on an archive that was cut short, and some builds can make none.
        _start(master, options, streams)
        archive.discard()
        return None
    return archive


def _start(master: str, options: list[str], streams: dict[str, Any]) -> None:
    from pyspark import SparkConf, SparkContext
    from pyspark.java_gateway import launch_gateway

    # Left alone, Spark takes its Python process for a shell, and draws a bar of its own.
    conf = SparkConf().setMaster(master).set("spark.ui.showConsoleProgress", "false")
    own = {"SPARK_LAUNCHER_OPTS": "-XX:TieredStopAtLevel=1", "SPARK_SUBMIT_OPTS": ""}
    if master.startswith("local"):
        own["SPARK_DRIVER_MEMORY"] = "2g"
    theirs = {name: os.environ[name] for name in own if name in os.environ}
    os.environ.update(own | theirs)
    os.environ["SPARK_SUBMIT_OPTS"] = " ".join([*options, os.environ["SPARK_SUBMIT_OPTS"]])
    try:
        SparkContext._ensure_initialized(gateway=launch_gateway(conf, dict(streams)))
    finally:
        for name in own:
            del os.environ[name]
        os.environ.update(theirs)
