"""Options that make the JVM of a `wed` command start quickly. Any of the user's own outranks them.

Most of a small job is loading 18,000 classes, and optimising code that is about to end. So the
first job that succeeds leaves an archive of its classes for later ones to map, and a small job
does without the optimising compiler.
"""

import glob
import hashlib
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from wed_spark.storage.fetching import on_local_disk

SMALL_BYTES, _SMALL_FILES = 200 * 2**20, 2_000
_GROWTH = {"dedup": 8, "match": 8}  # their vectors and candidates far outweigh their input
# Every stage has new code, and with the usual inlining a third of the time goes to compiling it.
_LESS_INLINING = {
    name: f"-XX:{name}={value}"
    for name, value in {"MaxInlineLevel": 9, "InlineSmallCode": 1000, "FreqInlineSize": 150}.items()
}
_DAY = 24 * 3600
_VARIABLES = (
    "SPARK_SUBMIT_OPTS", "PYSPARK_SUBMIT_ARGS", "JDK_JAVA_OPTIONS", "JAVA_TOOL_OPTIONS",
    "_JAVA_OPTIONS",
)  # fmt: skip


def java_program() -> str | None:
    """Return the `java` that Spark will run."""
    home = os.environ.get("JAVA_HOME")
    return shutil.which(str(Path(home, "bin", "java")) if home else "java")


def is_small(places: Sequence[str] | None, job: str = "score") -> bool:
    """Tell whether all that a job reads is on this disk, and is little."""
    paths = [path for path in map(on_local_disk, places or ()) if path]
    if places is None or len(paths) < len(places) or "HADOOP_CONF_DIR" in os.environ:
        return False
    try:
        found = list(islice(_everything_at(paths), _SMALL_FILES))
        growth = _GROWTH.get(job, 1)  # a state's segments have their vectors, and are only scanned
        size = sum(f.stat().st_size * (1 if "segments" in f.parts else growth) for f in found)
        return len(found) < _SMALL_FILES and size < SMALL_BYTES
    except (OSError, ValueError):
        return False


def _everything_at(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        pattern = re.sub(r"\{.*?\}", "*", str(path))  # Hadoop's globs have alternatives too
        for match in [path] if path.exists() else map(Path, glob.iglob(pattern)):  # noqa: PTH207
            yield match
            yield from _everything_at(match.iterdir()) if match.is_dir() else ()


def quick_options(spark_home: Path, local: bool, small: bool) -> list[str]:
    """Return options for the compiler and the collector, on which the user has said nothing."""
    ours = {"MetaspaceSize": "-XX:MetaspaceSize=256m"}  # or loading classes sets off collections
    if local:
        ours[r"Use\w+GC|AggressiveHeap"] = "-XX:+UseParallelGC"
        # Arrow's own switch for a check that it repeats for every value on the way to Python.
        ours["enable_unsafe_memory_access"] = "-Darrow.enable_unsafe_memory_access=true"
        # Without the optimising compiler Java keeps a fifth of this, which Spark's code outgrows.
        ours["CodeCache"] = "-XX:ReservedCodeCacheSize=240m"
        ours |= {"Tiered|CompilationMode": "-XX:TieredStopAtLevel=1"} if small else _LESS_INLINING
    theirs = _users_options(spark_home)
    return [option for topic, option in ours.items() if not re.search(topic, theirs)]


def _users_options(spark_home: Path) -> str:
    texts = [os.environ.get(name, "") for name in _VARIABLES]
    for name in ("spark-defaults.conf", "spark-env.sh", "java-opts"):
        with suppress(OSError):
            texts.append((_settings_folder(spark_home) / name).read_text(errors="replace"))
    return "\n".join(texts)


def _settings_folder(spark_home: Path) -> Path:
    return Path(os.environ.get("SPARK_CONF_DIR") or spark_home / "conf")


@dataclass(frozen=True)
class ClassArchive:
    """The classes of one Spark on one Java. The JVM ignores a file that is altered or stale."""

    file: Path

    @classmethod
    def of(cls, spark_home: Path) -> "ClassArchive | None":
        """Return where the archive belongs, or None where there can be none."""
        if re.search("Xshare|SharedArchive|ArchiveClasses|AOT|Xlog", _users_options(spark_home)):
            return None
        with suppress(OSError, RuntimeError):
            # The settings' folder leads the class path, and Java archives nothing behind files.
            if any(_settings_folder(spark_home).glob("*")) or not (folder := _cache_folder()):
                return None
            java = Path(java_program() or "").resolve().parents[1]
            release = re.search(r'JAVA_VERSION="(\d+)', (java / "release").read_text())
            if release and int(release[1]) >= 17:
                parts = [java / "lib" / "modules", *sorted(spark_home.glob("jars/*.jar"))]
                facts = [(part, part.stat().st_size, part.stat().st_mtime) for part in parts]
                name = hashlib.sha256(repr((facts, _settings_folder(spark_home))).encode())
                return cls(folder / f"{name.hexdigest()[:16]}.jsa")
        return None

    @property
    def _claim(self) -> Path:
        return self.file.with_suffix(".claim")

    def options(self) -> list[str]:
        """Return the options that map the archive or, if it is yet to be made, prepare for that."""
        quiet = ["-Xlog:cds*=off"]  # its warnings would go to standard output
        with suppress(OSError):  # which also renews one that was damaged
            for file in self.file.parent.iterdir():
                if not _is_recent(file, 30 * _DAY if file.suffix == ".jsa" else _DAY):
                    file.unlink()
        if self.file.exists():
            return [f'"-XX:SharedArchiveFile={self.file}"', "-XX:+VerifySharedSpaces", *quiet]
        wanted = os.access(self.file.parent, os.W_OK) and not self._claim.exists()
        return ["-XX:+RecordDynamicDumpInfo", *quiet] if wanted else []

    def discard(self) -> None:
        """Do without the archive until tomorrow."""
        with suppress(OSError):
            self.file.unlink(missing_ok=True)
            self._claim.touch()

    def write_at_exit(self, jvm: Any) -> None:
        """Have the JVM write the archive as it ends, which Python does not wait for.

        Java writes a draft and renames it. The claim keeps two runs from sharing that draft, and
        a failure from being repeated that day.
        """
        with suppress(Exception):
            if not self.file.exists():
                self._claim.touch(exist_ok=False)
                dump = _diagnostic_command(jvm, "vmCds", ["dynamic_dump", f'"{self.file}"'])
                jvm.Runtime.getRuntime().addShutdownHook(jvm.Thread(dump))


def _cache_folder() -> Path | None:
    """The archive is code, so it lives only where nobody else can write."""
    given = os.environ.get("WED_CACHE")
    if given in ("", "none") or os.name != "posix":
        return None
    top = given or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "wed-spark")
    folder = Path(top, "classes").absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    private = folder.stat().st_uid == os.getuid() and not folder.stat().st_mode & 0o022
    return folder if private and not re.search(r"""["'\\:]""", str(folder)) else None


def _is_recent(file: Path, seconds: float) -> bool:
    with suppress(OSError):
        return time.time() - file.stat().st_mtime < seconds
    return False


def _diagnostic_command(jvm: Any, name: str, arguments: list[str]) -> Any:
    """Return a Runnable that does what `jcmd` would, which a JRE lacks."""

    def array(kind: str, values: Sequence[Any]) -> Any:
        made = jvm.java.lang.reflect.Array.newInstance(jvm.Class.forName(kind), len(values))
        for at, value in enumerate(values):
            made[at] = value
        return made

    call = [
        jvm.javax.management.ObjectName("com.sun.management:type=DiagnosticCommand"),
        name,
        array("java.lang.Object", [array("java.lang.String", arguments)]),
        array("java.lang.String", ["[Ljava.lang.String;"]),
    ]
    server = jvm.java.lang.management.ManagementFactory.getPlatformMBeanServer()
    methods = jvm.Class.forName("javax.management.MBeanServer").getMethods()
    invoke = jvm.java.lang.invoke
    handle = invoke.MethodHandles.publicLookup().unreflect(
        next(method for method in methods if method.getName() == "invoke")
    )
    bound = invoke.MethodHandles.insertArguments(
        handle, 0, array("java.lang.Object", [server, *call])
    )
    runnable = jvm.Class.forName("java.lang.Runnable")
    return invoke.MethodHandleProxies.asInterfaceInstance(runnable, bound)
