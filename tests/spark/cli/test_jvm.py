import os
import subprocess
import sys
import time
from pathlib import Path

import pyspark
import pytest

from wed_spark.cli import jvm
from wed_spark.cli.jvm import ClassArchive, is_small, quick_options

HOME = Path(pyspark.__file__).parent
RECORD = "-XX:+RecordDynamicDumpInfo"


@pytest.fixture(autouse=True)
def plain_environment(tmp_path, monkeypatch):
    for name in (*jvm._VARIABLES, "HADOOP_CONF_DIR"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "conf").mkdir()
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path / "conf"))
    monkeypatch.setenv("WED_CACHE", str(tmp_path / "the cache"))


def test_only_a_job_known_to_be_small_goes_without_the_optimising_compiler(tmp_path):
    (tmp_path / "in" / "day=1").mkdir(parents=True)
    (tmp_path / "little.csv").write_text("a,b")
    with (tmp_path / "in" / "day=1" / "big.csv").open("w") as file:
        file.truncate(jvm.SMALL_BYTES)
    assert is_small([f"{tmp_path}/little.csv", f"file:{tmp_path}/new-state"])
    for large in ("in", "i*/*/*.csv", "{in,out}"):
        assert not is_small([f"{tmp_path}/little.csv", f"{tmp_path}/{large}"])
    with (middling := tmp_path / "middling.csv").open("w") as file:
        file.truncate(jvm.SMALL_BYTES // 4)
    assert is_small([str(middling)]) and not is_small([str(middling)], "dedup")
    (tmp_path / "segments").mkdir()
    assert is_small([str(middling.rename(tmp_path / "segments" / "part"))], "dedup")
    assert not is_small(["hdfs:///pairs"]) and not is_small(None)
    assert "-XX:TieredStopAtLevel=1" in quick_options(HOME, local=True, small=True)
    large = " ".join(quick_options(HOME, local=True, small=False))
    assert "Tiered" not in large and "UseParallelGC" in large and "MaxInlineLevel" in large
    assert quick_options(HOME, local=False, small=True) == ["-XX:MetaspaceSize=256m"]


def test_the_users_own_java_options_stand(tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:-TieredCompilation -Xshare:off")
    monkeypatch.setenv("SPARK_SUBMIT_OPTS", "-Darrow.enable_unsafe_memory_access=false")
    assert ClassArchive.of(HOME) is None
    (tmp_path / "conf" / "spark-defaults.conf").write_text(
        "spark.driver.extraJavaOptions -XX:+UseG1GC -XX:MaxMetaspaceSize=200m "
        "-XX:ReservedCodeCacheSize=64m"
    )
    assert quick_options(HOME, local=True, small=True) == []


def test_a_cache_that_is_off_blocked_or_shared_is_done_without(tmp_path, monkeypatch):
    ClassArchive.of(HOME).file.parent.chmod(0o777)
    assert ClassArchive.of(HOME) is None
    (tmp_path / "file").touch()
    for place in ("none", tmp_path / "file"):
        monkeypatch.setenv("WED_CACHE", str(place))
        assert ClassArchive.of(HOME) is None


WRITE = """
import pathlib, pyspark
from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway
from wed_spark.cli.jvm import ClassArchive, java_program
home = pathlib.Path(pyspark.__file__).parent
archive = ClassArchive.of(home)
port, token, process = launch_gateway(
    jarpath=str(next(home.glob("jars/py4j-*.jar"))), javaopts=archive.options(),
    java_path=java_program(), die_on_exit=True, enable_auth=True, return_proc=True,
)
gateway = JavaGateway(gateway_parameters=GatewayParameters(port=port, auth_token=token))
archive.write_at_exit(gateway.jvm)
print(archive.options(), flush=True)
process.stdin.close()
process.wait()
__import__("os")._exit(0)
"""
LAUNCH = """
import pyspark
from wed_spark.cli.launching import launch
launch("local", True, {})
print("answer", pyspark.SparkContext._jvm.Math.abs(-42))
"""


def test_the_archive_is_written_once_is_mapped_and_harms_nothing_when_damaged(tmp_path):
    def output(*command):
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path).stdout

    def is_mapped():
        options = [option.strip('"') for option in archive.options()]
        jar = next(HOME.glob("jars/py4j-*.jar"))
        log = output(
            jvm.java_program(), *options, "-Xlog:class+load", "-cp", jar, "py4j.Py4JException"
        )
        assert "py4j.Py4JException source" in log and "[warning" not in log
        return "py4j.Py4JException source: shared objects file" in log

    def damage(content):
        archive.file.unlink()
        archive.file.write_bytes(content)

    archive = ClassArchive.of(HOME)
    assert RECORD in archive.options()
    assert output(sys.executable, "-c", WRITE) == "[]\n"  # a run beside it leaves it to this one
    assert is_mapped()
    whole = archive.file.read_bytes()
    half = whole[: len(whole) // 2]
    damage(half + b"x" * 9999 + whole[len(half) + 9999 :])
    assert not is_mapped()
    damage(half)
    assert "answer 42" in output(sys.executable, "-c", LAUNCH)
    for file in archive.file.parent.iterdir():
        os.utime(file, (time.time() - 31 * 86400,) * 2)
    assert RECORD in archive.options()
