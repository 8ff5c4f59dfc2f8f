"""What reading a state needs from a file system. Hadoop's `Location` has it, and so has Arrow."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from pyarrow import fs

from wed_spark.storage.arrow import arrow_path
from wed_spark.storage.fetching import on_local_disk


class Listed(Protocol):
    """An entry of a folder."""

    @property
    def location(self) -> "Place": ...
    @property
    def is_folder(self) -> bool: ...
    @property
    def size(self) -> int: ...


class Place(Protocol):
    """A file or a folder, which need not exist."""

    @property
    def name(self) -> str: ...
    def __truediv__(self, name: str) -> "Place": ...
    def exists(self) -> bool: ...
    def children(self) -> Sequence[Listed]: ...
    def read(self) -> bytes: ...


class ArrowEntry(NamedTuple):
    """An entry of a folder."""

    location: "ArrowPlace"
    is_folder: bool
    size: int


@dataclass(frozen=True)
class ArrowPlace:
    """A path on one of Arrow's file systems, which need no JVM."""

    system: fs.FileSystem
    path: str

    @classmethod
    def of(cls, location: "str | os.PathLike[str]") -> "ArrowPlace":
        """Resolve a local path or a URI."""
        given = os.fspath(location)
        if local := on_local_disk(given):
            return cls(fs.LocalFileSystem(), local.resolve().as_posix())
        return cls(*arrow_path(given, "Check the URI, or use a copy on the local disk."))

    def __truediv__(self, name: str) -> "ArrowPlace":
        return ArrowPlace(self.system, f"{self.path}/{name}")

    def __str__(self) -> str:
        return self.path

    @property
    def name(self) -> str:
        """The last part of the path."""
        return self.path.rpartition("/")[2]

    def exists(self) -> bool:
        """Tell whether anything is here."""
        return bool(self.system.get_file_info(self.path).type != fs.FileType.NotFound)

    def children(self) -> list[ArrowEntry]:
        """List a folder by name; nothing, if there is none."""
        if self.system.get_file_info(self.path).type != fs.FileType.Directory:
            return []
        found = self.system.get_file_info(fs.FileSelector(self.path, allow_not_found=True))
        return [
            ArrowEntry(self / info.base_name, not info.is_file, info.size or 0)
            for info in sorted(found, key=lambda info: info.path)
        ]

    def read(self) -> bytes:
        """Return a file's content."""
        with self.system.open_input_file(self.path) as file:
            return bytes(file.read())
