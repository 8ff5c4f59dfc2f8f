"""A path on any file system that Hadoop knows."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from wed_spark.errors import WedError, root_cause
from wed_spark.storage.fetching import on_local_disk


@dataclass(frozen=True)
class Entry:
    """A file or folder in a listing."""

    location: "Location"
    is_folder: bool
    size: int
    modified_ms: int


class Location:
    """A qualified Hadoop path, reached through the driver's JVM."""

    def __init__(self, jvm: Any, fs: Any, path: Any, configuration: Any) -> None:
        self._jvm, self._fs, self._path, self._configuration = jvm, fs, path, configuration
        self.uri: str = path.toString()
        self.name = self.uri.rstrip("/").rpartition("/")[2]

    @classmethod
    def of(cls, location: str, spark: SparkSession | None = None) -> "Location":
        """Resolve a URI, or a path on the default file system."""
        session: Any = spark or SparkSession.getActiveSession()
        if not hasattr(session, "_jsparkSession"):
            raise WedError(
                f"Reaching {location} needs an active Spark session with a JVM, which Spark "
                "Connect lacks. Start a classic session first, or use a copy on the local disk."
            )
        configuration = session._jsparkSession.sessionState().newHadoopConf()
        with java_errors(f"Cannot reach {location or 'an empty path'}"):
            path = session._jvm.org.apache.hadoop.fs.Path(location)
            fs = path.getFileSystem(configuration)
            qualified = fs.makeQualified(path)
        # The checksums that Hadoop keeps beside local files would make them fail once edited.
        if qualified.toUri().getScheme() == "file":
            fs = fs.getRawFileSystem() if "getRawFileSystem" in dir(fs) else fs
        return cls(session._jvm, fs, qualified, configuration)

    @classmethod
    def of_file(cls, location: str, spark: SparkSession) -> "Location":
        """Resolve a model or vectors, whose plain paths are on the driver's disk."""
        local = on_local_disk(location)
        return cls.of(f"file:{local.resolve()}" if local else location, spark)

    def __truediv__(self, name: str) -> "Location":
        return self._at(self._path.suffix("/" + name))

    def __str__(self) -> str:
        return self.uri.removeprefix("file:")

    def _at(self, path: Any) -> "Location":
        return Location(self._jvm, self._fs, path, self._configuration)

    @property
    def parent(self) -> "Location":
        """The folder above."""
        return self._at(self._path.getParent())

    @property
    def literal(self) -> str:
        """The URI for Spark's readers, which take every path for a glob."""
        return "".join("\\" + c if c in "\\[]{}*?" else c for c in self.uri)

    def holds(self, other: "Location") -> bool:
        """Tell whether the other is this location or lies inside it, through any local links."""
        own, inner = (
            str(Path(str(x)).resolve()) if x.uri.startswith("file:") else x.uri
            for x in (self, other)
        )
        return (inner + "/").startswith(own.rstrip("/") + "/")

    def exists(self) -> bool:
        """Tell whether anything is here."""
        with java_errors(f"Cannot reach {self}"):
            return bool(self._fs.exists(self._path))

    def entry(self) -> Entry:
        """Describe what is here."""
        return self._entry(self._fs.getFileStatus(self._path))

    def children(self) -> list[Entry]:
        """List a folder by name; nothing, if there is none."""
        if not self.exists():
            return []
        with java_errors(f"Cannot list {self}"):
            return self._entries(self._fs.listStatus(self._path))

    def matches(self) -> list[Entry]:
        """Return what is here or, failing that, what this matches as a glob."""
        if self.exists():
            return [self.entry()]
        with java_errors(f"Cannot match {self}"):
            return self._entries(self._fs.globStatus(self._path) or [])

    def _entries(self, statuses: Any) -> list[Entry]:
        return sorted(map(self._entry, statuses), key=lambda entry: entry.location.uri)

    def _entry(self, status: Any) -> Entry:
        return Entry(
            self._at(status.getPath()),
            status.isDirectory(),
            status.getLen(),
            status.getModificationTime(),
        )

    def read(self, limit: int = 2**31 - 16) -> bytes:
        """Return the first bytes, decompressed if the name says so."""
        stream = self._fs.open(self._path)
        try:
            codecs = self._jvm.org.apache.hadoop.io.compress.CompressionCodecFactory(
                self._configuration
            )
            if codec := codecs.getCodec(self._path):
                stream = codec.createInputStream(stream)
            bounded = self._jvm.org.apache.commons.io.input.BoundedInputStream(stream, limit)
            return bytes(self._jvm.org.apache.commons.io.IOUtils.toByteArray(bounded))
        finally:
            stream.close()

    def read_json(self) -> Any:
        """Return a JSON file's content; None if it is missing or was never finished."""
        try:
            return json.loads(self.read()) if self.exists() else None
        except (json.JSONDecodeError, UnicodeError):
            return None

    def write(self, content: str | bytes) -> None:
        """Write a file in place, making its folders."""
        with java_errors(f"Cannot write {self}"):
            stream = self._fs.create(self._path, True)
            try:
                stream.write(content.encode() if isinstance(content, str) else content)
            finally:
                stream.close()

    def write_whole(self, content: str | bytes) -> None:
        """Write a file so that it is never seen in part."""
        draft = self.parent / f".{self.name}.draft"
        draft.write(content)
        draft.move_to(self)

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
        """Replace the target. Hadoop would rename into an existing folder, so that goes first."""
        replaces_in_one_step = self.uri.startswith("file:") and not self.entry().is_folder
        if not replaces_in_one_step:
            target.delete()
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
        return self._jvm.org.apache.hadoop.fs.Path(f"file:{path.resolve()}")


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
