import json
import os
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL

import pytest
from hypothesis import settings

from wed_spark import load_model
from wed_spark.cli.app import run

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

os.environ["PYSPARK_PYTHON"] = sys.executable
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
# The jobs here are tiny, so Java's optimising compiler costs more than it saves.
os.environ["JDK_JAVA_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"


@pytest.fixture(scope="session")
def mounted(tmp_path_factory):
    """The local folder behind viewfs://test/data."""
    return tmp_path_factory.mktemp("mounted")


@pytest.fixture(scope="session")
def spark(tmp_path_factory, mounted):
    from pyspark.sql import SparkSession

    from wed_spark.cli.launching import launch
    from wed_spark.cli.session import DEFAULTS, local_properties

    archive = launch("local[2,2]", small=True, streams={"stdout": DEVNULL, "stderr": DEVNULL})
    properties = (
        DEFAULTS
        | local_properties()
        | {
            "spark.ui.enabled": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
            "spark.hadoop.fs.viewfs.mounttable.test.link./data": mounted.as_uri(),
        }
    )
    session = SparkSession.builder.master("local[2,2]").config(map=properties).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    yield session
    if archive:
        archive.write_at_exit(session._jvm)
    session.stop()


@pytest.fixture(scope="session")
def connect_server(spark):
    """The address of a Connect server in the suite's JVM."""
    if spark.version < "4" and "spark-connect" not in os.environ.get("SPARK_DIST_CLASSPATH", ""):
        pytest.skip("pyspark 3.5 has no Connect server; .ci/run adds its jar")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    context = spark.sparkContext._jsc.sc()
    context.conf().set("spark.connect.grpc.binding.address", "127.0.0.1")
    context.conf().set("spark.connect.grpc.binding.port", str(port))
    service = spark._jvm.org.apache.spark.sql.connect.service.SparkConnectService
    service.start(context)
    return f"sc://127.0.0.1:{port}"


@pytest.fixture
def on_connect(connect_server, tmp_path):
    """Run a program in `tmp_path`, in a process whose `spark` has no JVM. Return what it prints."""

    def call(program):
        start = "from pyspark.sql import SparkSession\nspark = SparkSession.builder.getOrCreate()"
        client = subprocess.run(
            [sys.executable, "-c", f"{start}\n{program}\nspark.stop()"],
            env=os.environ | {"SPARK_REMOTE": connect_server},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert client.returncode == 0, client.stderr[-3000:]
        return client.stdout

    return call


@pytest.fixture(scope="session")
def model():
    return load_model("en-1")


@dataclass
class Result:
    status: int
    out: str
    err: str

    def refused(self, *phrases):
        assert self.status == 2, self.err
        message = self.err.strip().splitlines()[-1]
        assert message.startswith("Error: ") and "Traceback" not in self.err
        assert all(phrase in message for phrase in phrases), message

    def done(self):
        assert self.status == 0, self.err
        return self

    def json(self):
        return json.loads(self.done().out)


@pytest.fixture
def wed_alone(capsys):
    """Run a command line in this process."""

    def call(*arguments):
        capsys.readouterr()
        return Result(run(list(map(str, arguments))), *capsys.readouterr())

    return call


@pytest.fixture
def wed(spark, wed_alone):
    """Run a command line on the suite's Spark session."""
    return wed_alone
