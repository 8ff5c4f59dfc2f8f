"""Start the servers, each a process of its own, and stop them."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from xml.sax.saxutils import escape

from cluster.parts import SPARK_HOME, hadoop_jars, seaweedfs

HOST, BUCKET = "127.0.0.1", "wed"
_KEY, _SECRET = "made-up-key", "made-up-secret"
_NAMED_PORTS = "namenode", "resources", "scheduler", "tracker", "s3", "master", "volume", "filer"
_DAEMONS = {
    "namenode": "org.apache.hadoop.hdfs.server.namenode.NameNode",
    "datanode": "org.apache.hadoop.hdfs.server.datanode.DataNode",
    "resourcemanager": "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager",
    "nodemanager": "org.apache.hadoop.yarn.server.nodemanager.NodeManager",
}
_FLAGS = {"nodemanager": ["-Dfs.file.impl=com.globalmentor.apache.hadoop.fs.BareLocalFileSystem"]}
_SIGNS_OF_LIFE = {
    "datanode": "Successfully sent block report",
    "nodemanager": "Registered with ResourceManager",
}
_LOG_SETTINGS = """rootLogger = info, out
appender.out.type = Console
appender.out.name = out
appender.out.layout.type = PatternLayout
appender.out.layout.pattern = %d{HH:mm:ss} %p %c{1}: %m%n
"""

Ports = dict[str, int]


@contextmanager
def cluster(work: Path, *, hadoop: bool = True) -> Iterator[dict[str, str]]:
    """Run an S3 server and, with `hadoop`, HDFS and YARN. Yield the environment for clients."""
    servers, connector = hadoop_jars()
    ports = _free_ports([*_NAMED_PORTS, *(f"{name}.grpc" for name in _NAMED_PORTS[4:])])
    conf = _write_settings(work, ports, hadoop)
    with ExitStack() as running:
        running.enter_context(_process(work, "seaweedfs", _s3_command(work, ports)))
        if hadoop:
            path = os.pathsep.join(map(str, [conf, SPARK_HOME / "jars" / "*", *servers]))
            logs = f"-Dlog4j2.configurationFile={work / 'log4j2.properties'}"
            java = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", logs]
            java += ["--add-opens=java.base/java.lang=ALL-UNNAMED", "-cp", path]
            subprocess.run(
                [*java, _DAEMONS["namenode"], "-format"], check=True, capture_output=True
            )
            for name, main in _DAEMONS.items():
                running.enter_context(_process(work, name, [*java, main, *_FLAGS.get(name, [])]))
            for name, sign in _SIGNS_OF_LIFE.items():
                _await_line(work / f"{name}.log", sign)
        _make_bucket(ports)
        yield {
            "HADOOP_CONF_DIR": str(conf),
            "SPARK_HOME": str(SPARK_HOME),
            "SPARK_DIST_CLASSPATH": os.pathsep.join(map(str, connector)),
            "SPARK_LOCAL_IP": HOST,
            "AWS_EC2_METADATA_DISABLED": "true",
            "WED_S3_FOR_ARROW": f"s3://{_KEY}:{_SECRET}@{BUCKET}/PATH?scheme=http&region=us-east-1"
            f"&endpoint_override={HOST}:{ports['s3']}",
        }


def _write_settings(work: Path, ports: Ports, hadoop: bool) -> Path:
    conf = work / "conf"
    conf.mkdir(parents=True)
    (work / "log4j2.properties").write_text(_LOG_SETTINGS)
    default = f"hdfs://{HOST}:{ports['namenode']}" if hadoop else "file:///"
    files = {
        "core-site": {"fs.defaultFS": default, "hadoop.tmp.dir": work / "hadoop", **_s3a(ports)},
        "hdfs-site": _hdfs(),
        "yarn-site": _yarn(work, ports),
        "capacity-scheduler": {
            "yarn.scheduler.capacity.root.queues": "default",
            "yarn.scheduler.capacity.root.default.capacity": 100,
        },
    }
    for name, settings in files.items():
        lines = (
            f"<property><name>{key}</name><value>{escape(str(value))}</value></property>\n"
            for key, value in settings.items()
        )
        (conf / f"{name}.xml").write_text(f"<configuration>\n{''.join(lines)}</configuration>\n")
    return conf


def _s3a(ports: Ports) -> dict[str, object]:
    """The endpoint, region and keys are all given, so that nothing is looked for elsewhere."""
    return {
        "fs.s3a.endpoint": f"http://{HOST}:{ports['s3']}",
        "fs.s3a.endpoint.region": "us-east-1",
        "fs.s3a.cross.region.access.enabled": "false",
        "fs.s3a.path.style.access": "true",
        "fs.s3a.connection.ssl.enabled": "false",
        "fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "fs.s3a.access.key": _KEY,
        "fs.s3a.secret.key": _SECRET,
        "fs.s3a.bulk.delete.page.size": 10,  # so that even a small folder is moved in stages
    }


def _hdfs() -> dict[str, object]:
    listeners = "namenode.http-address datanode.address datanode.http.address datanode.ipc.address"
    settings: dict[str, object] = {f"dfs.{name}": f"{HOST}:0" for name in listeners.split()}
    return settings | {"dfs.replication": 1, "dfs.datanode.hostname": HOST}


def _yarn(work: Path, ports: Ports) -> dict[str, object]:
    """The limits on one container, 8 GB and 4 cores, are left as YARN ships them."""
    listeners = (
        "resourcemanager.admin.address resourcemanager.webapp.address nodemanager.address "
        "nodemanager.localizer.address nodemanager.webapp.address"
    )
    settings: dict[str, object] = {f"yarn.{name}": f"{HOST}:0" for name in listeners.split()}
    return settings | {
        "yarn.resourcemanager.webapp.address": f"{HOST}:{_free_ports(['web'])['web']}",
        "yarn.resourcemanager.address": f"{HOST}:{ports['resources']}",
        "yarn.resourcemanager.scheduler.address": f"{HOST}:{ports['scheduler']}",
        "yarn.resourcemanager.resource-tracker.address": f"{HOST}:{ports['tracker']}",
        "yarn.resourcemanager.connect.retry-interval.ms": 500,
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 200,
        "yarn.nodemanager.hostname": HOST,
        "yarn.nodemanager.resource.memory-mb": 24 * 1024,
        "yarn.nodemanager.vmem-check-enabled": "false",
        "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": 99.9,
        "yarn.nodemanager.log-dirs": work / "containers",
        "yarn.nodemanager.env-whitelist": "JAVA_HOME,PATH,LANG,SPARK_LOCAL_IP,JDK_JAVA_OPTIONS,"
        "AWS_EC2_METADATA_DISABLED",
    }


def _s3_command(work: Path, ports: Ports) -> list[str]:
    keys = [{"accessKey": _KEY, "secretKey": _SECRET}]
    identity = {"name": "wed", "credentials": keys, "actions": ["Admin", "Read", "List", "Write"]}
    (work / "s3.json").write_text(json.dumps({"identities": [identity]}))
    (work / "s3").mkdir()
    flags = {
        "dir": work / "s3", "ip": HOST, "ip.bind": HOST, "s3": "true", "s3.ip.bind": HOST,
        "s3.config": work / "s3.json", "s3.port.iceberg": 0, "master.telemetry": "false",
        "master.volumeSizeLimitMB": 256, "volume.max": 32,
    }  # fmt: skip
    for name in _NAMED_PORTS[4:]:
        flags |= {f"{name}.port": ports[name], f"{name}.port.grpc": ports[f"{name}.grpc"]}
    return [str(seaweedfs()), "server", *(f"-{name}={value}" for name, value in flags.items())]


def _make_bucket(ports: Ports) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    make = urllib.request.Request(
        f"http://{HOST}:{ports['filer']}/buckets/{BUCKET}/", method="POST"
    )
    for _ in range(240):
        with suppress(OSError), socket.create_connection((HOST, ports["s3"]), timeout=1):
            direct.open(make, timeout=10).close()
            return
        time.sleep(0.5)
    sys.exit("The S3 server did not start.")


def _free_ports(names: Sequence[str]) -> Ports:
    with ExitStack() as held:
        return {
            n: held.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for n in names
        }


@contextmanager
def _process(work: Path, name: str, command: Sequence[str]) -> Iterator[None]:
    """Containers get this environment, so it must not lead them to the package."""
    java = Path(os.path.realpath(shutil.which("java") or "java"))
    environment = {
        "JAVA_HOME": os.environ.get("JAVA_HOME", str(java.parents[1])),
        "PATH": f"{java.parent}{os.pathsep}{os.defpath}",
        "LANG": "C.UTF-8",
        "HOME": str(work),
        "SPARK_LOCAL_IP": HOST,
        "AWS_EC2_METADATA_DISABLED": "true",
        "JDK_JAVA_OPTIONS": os.environ.get("JDK_JAVA_OPTIONS", ""),
    }
    with (work / f"{name}.log").open("w") as log:
        process = subprocess.Popen(
            command, cwd=work, env=environment, stdout=log, stderr=log, start_new_session=True
        )
    try:
        yield
    finally:
        # The node manager must have the time to stop its containers.
        process.send_signal(signal.SIGTERM if name == "nodemanager" else signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):
            process.wait(15)
        process.kill()
        process.wait()


def _await_line(log: Path, sign: str) -> None:
    for _ in range(240):
        if sign in log.read_text():
            return
        if any("SHUTDOWN_MSG" in file.read_text() for file in log.parent.glob("*.log")):
            break
        time.sleep(0.5)
    tails = (f"== {file.name}\n{file.read_text()[-1500:]}" for file in log.parent.glob("*.log"))
    sys.exit("\n".join([*tails, f"The {log.stem} did not start."]))
