"""A path on any file system that Hadoop knows."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import IllegalArgumentException, PySparkException
from pyspark.sql import SparkSession

from wed_spark.errors import WedError, root_cause
from wed_spark.storage import streams
from wed_spark.storage.fetching import hadoop_session, on_local_disk
from wed_spark.storage.names import file_uri, hadoop_name, local_name

_MOST_BYTES_A_CALL = 2**18  # py4j carries about 10 MB a second


@dataclass(frozen=True)
class Entry:
    """A file or folder in a listing."""

    location: "Location"
    is_folder: bool
    size: int
    modified_ms: int


class Location:
    """A qualified Hadoop path, reached through the driver's JVM."""

    def __init__(self, jvm: Any, fs: Any, uri: str, configuration: Any) -> None:
        self._jvm, self._fs, self.uri, self._configuration = jvm, fs, uri, configuration
        self.name = uri.rstrip("/").rpartition("/")[2]

    @classmethod
    def of(cls, location: str, spark: SparkSession | None = None) -> "Location":
        """Resolve a URI, or a path on the default file system."""
        session: Any = spark or hadoop_session()
        if not hasattr(session, "_jsparkSession"):
            raise WedError(
                f"Reaching {location} needs an active Spark session with a JVM, which Spark "
                "Connect lacks. Start a classic session first, or use a copy on the local disk."
            )
        configuration = session._jsparkSession.sessionState().newHadoopConf()
        with java_errors(f"Cannot reach {location or 'an empty path'}"):
            path = session._jvm.org.apache.hadoop.fs.Path(hadoop_name(location))
            fs = path.getFileSystem(configuration)
            qualified = fs.makeQualified(path)
        # The checksums that Hadoop keeps beside local files would make them fail once edited.
        if qualified.toUri().getScheme() == "file":
            fs = fs.getRawFileSystem() if "getRawFileSystem" in dir(fs) else fs
        return cls(session._jvm, fs, qualified.toString(), configuration)

    @classmethod
    def of_file(cls, location: str, spark: SparkSession) -> "Location":
        """Resolve a model or vectors, whose plain paths are on the driver's disk."""
        local = on_local_disk(location)
        return cls.of(file_uri(local.resolve()) if local else location, spark)

    def __truediv__(self, name: str) -> "Location":
        return self._at(f"{self.uri.removesuffix('/')}/{name}")

    def __str__(self) -> str:
        return local_name(self.uri) if self.uri.startswith("file:") else self.uri

    def _at(self, uri: str) -> "Location":
        return type(self)(self._jvm, self._fs, uri, self._configuration)

    @cached_property
    def _path(self) -> Any:
        return getattr(self._jvm, "org.apache.hadoop.fs.Path")(self.uri)

    @property
    def parent(self) -> "Location":
        """The folder above."""
        above = self.uri.rpartition("/")[0]
        return self._at(above if "/" in above.replace("://", "") else above + "/")

    @property
    def literal(self) -> str:
        """The URI for Spark's readers, which take every path for a glob."""
        return "".join("\\" + c if c in "\\[]{}*?" else c for c in self.uri)

    def holds(self, other: "Location") -> bool:
        """Tell whether the other is this location or lies inside it, through any local links."""
        own, inner = (
            Path(str(x)).resolve().as_posix() if x.uri.startswith("file:") else x.uri
            for x in (self, other)
        )
        return (inner + "/").startswith(own.rstrip("/") + "/")

    def exists(self) -> bool:
        """Tell whether anything is here."""
        with java_errors(f"Cannot reach {self}"):
            return bool(self._fs.exists(self._path))

    def entry(self) -> Entry:
        """Describe what is here."""
        status = self._fs.getFileStatus(self._path)
        return Entry(self, status.isDirectory(), status.getLen(), status.getModificationTime())

    def children(self) -> list[Entry]:
        """List a folder by name; nothing, if there is none."""
        if not self.exists():
            return []
        with java_errors(f"Cannot list {self}"):
            return self._entries(self._fs.listStatus(self._path))

    def files(self) -> dict[str, Entry]:
        """Return the files at any depth by their paths from here, except dot files and folders."""
        found: dict[str, Entry] = {}
        for entry in self.children():
            name = entry.location.name
            if not name.startswith("."):
                inner = entry.location.files().items() if entry.is_folder else [("", entry)]
                found |= {f"{name}/{path}" if path else name: file for path, file in inner}
        return found

    def matches(self) -> list[Entry]:
        """Return what is here or, failing that, what this matches as a glob."""
        if self.exists():
            return [self.entry()]
        with java_errors(f"Cannot match {self}"):
            try:
                return self._entries(self._fs.globStatus(self._path))
            except IllegalArgumentException:  # Hadoop's globber fails on any name with a colon
                wanted = self._jvm.org.apache.hadoop.fs.GlobFilter(self.name)
                folders = [entry.location for entry in self.parent.matches() if entry.is_folder]
                listed = (self._fs.listStatus(folder._path, wanted) for folder in folders)
                return [entry for statuses in listed for entry in self._entries(statuses)]

    def _entries(self, statuses: Any) -> list[Entry]:
        fields = sorted(streams.status_fields(self._jvm, statuses))
        return [Entry(self._at(uri), *facts) for uri, *facts in fields]  # type: ignore[arg-type]

    def read(self, limit: int = 2**31 - 16, *, raw: bool = False) -> bytes:
        """Return the first bytes, decompressed if the name says so, unless they are wanted raw."""
        raw = raw or not self.name.endswith(streams.COMPRESSED)
        if raw and (local := self.uri.startswith("file:") and on_local_disk(self.uri)):
            with suppress(OSError), local.open("rb") as file:  # Hadoop words any failure
                return file.read(min(limit, local.stat().st_size))
        stream = self._fs.open(self._path)
        if not raw:
            stream = streams.decompressing(self._jvm, stream, self._path, self._configuration)
        return streams.read_stream(self._jvm, stream, limit)

    def parquet_schema(self) -> Any:
        """Return the schema in a Parquet file's footer, as the JVM has it."""
        return streams.parquet_schema(self._jvm, self._path, self._configuration)

    def read_json(self) -> Any:
        """Return a JSON file's content; None if it is missing or was never finished."""
        try:
            return json.loads(self.read()) if self.exists() else None
        except (json.JSONDecodeError, UnicodeError):
            return None

    def write(self, content: str | bytes) -> None:
        """Write a file in place, making its folders."""
        content = content.encode() if isinstance(content, str) else content
        if len(content) > _MOST_BYTES_A_CALL:
            with TemporaryDirectory(prefix="wed-") as folder:
                (file := Path(folder, "content")).write_bytes(content)
                return self.upload(file)
        with java_errors(f"Cannot write {self}"):
            stream = self._fs.create(self._path, True)
            try:
                stream.write(content)
            finally:
                stream.close()
        return None

    def write_whole(self, content: str | bytes) -> None:
        """Write a file so that it is never seen in part."""
        if self._written_on_close:
            return self.write(content)
        draft = self.parent / f".{self.name}.draft"
        draft.write(content)
        return draft.move_to(self)

    @property
    def _written_on_close(self) -> bool:
        return bool(self._fs.hasPathCapability(self._path, "fs.capability.outputstream.abortable"))

    def make_folder(self) -> None:
        """Make this folder and those above it."""
        with java_errors(f"Cannot make the folder {self}"):
            if not self._fs.mkdirs(self._path):
                raise WedError(f"Cannot make the folder {self}. Check the permissions above it.")

    def delete(self) -> None:
        """Delete whatever is here."""
        if not self._fs.delete(self._path, True) and self.exists():
            raise OSError(f"Could not delete {self}")

    def delete_if_empty(self) -> None:
        """Delete this folder, unless something has just been put in it."""
        if not self.children():
            self._fs.delete(self._path, False)

    def move_to(self, target: "Location") -> None:
        """Replace the target. Hadoop would rename into an existing folder, so that goes first.

        A folder may be left half moved. Only `storage.moving` can go on from there.
        """
        if self.entry().is_folder or not self._replace_file(target):
            target.delete()
            self._rename(target)

    def _replace_file(self, target: "Location") -> bool:
        """Replace a file in one step, where the file system can."""
        if self.uri.startswith("file:") and not Path(str(target)).is_dir():
            self._rename(target)
            return True
        if self.uri.startswith("hdfs:") and target.exists() and not target.entry().is_folder:
            rename = getattr(self._jvm, "org.apache.hadoop.fs.Options$Rename")
            options = self._jvm.java.lang.reflect.Array.newInstance(rename._java_lang_class, 1)
            options[0] = rename.OVERWRITE
            self._fs.rename(self._path, target._path, options)
            return True
        return False

    def _rename(self, target: "Location") -> None:
        if not self._fs.rename(self._path, target._path):
            raise OSError(f"Could not rename {self} to {target}")

    def download(self, target: Path) -> None:
        """Copy this file or folder to the local disk."""
        with java_errors(f"Cannot read {self}"):
            self._fs.copyToLocalFile(False, self._path, self._local(target), True)

    def upload(self, source: Path) -> None:
        """Copy a local file here."""
        with java_errors(f"Cannot write {self}"):
            self._fs.copyFromLocalFile(False, True, self._local(source), self._path)

    def _local(self, path: Path) -> Any:
        return self._jvm.org.apache.hadoop.fs.Path(file_uri(path.resolve()))


def json_text(document: Any) -> str:
    """Return strict JSON, as the product writes it."""
    return json.dumps(document, indent=2, allow_nan=False, default=str) + "\n"


@contextmanager
def java_errors(doing: str) -> Iterator[None]:
    """Turn a failure inside the JVM into one line that gives its root cause."""
    try:
        yield
    except (Py4JJavaError, PySparkException) as error:
        raise WedError(f"{doing}: {root_cause(error)}") from error
