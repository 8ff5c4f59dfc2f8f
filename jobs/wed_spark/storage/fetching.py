"""Bring a model or vectors from a Hadoop URI to the driver's disk."""

import atexit
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_awaited: list[Callable[[], Any]] = []


@contextmanager
def awaiting(session: Callable[[], Any]) -> Iterator[None]:
    """While the block runs, a URI is resolved by a session that may still be starting."""
    _awaited.append(session)
    try:
        yield
    finally:
        _awaited.remove(session)


def awaited_session() -> Any:
    """Wait for the session that a command is starting, if one is."""
    return _awaited[-1]() if _awaited else None


def is_uri(location: str) -> bool:
    """Tell whether a location names its file system."""
    return re.match(r"[A-Za-z][A-Za-z0-9+.-]+:/", location) is not None


def on_local_disk(location: str) -> Path | None:
    """Return the path of a plain or `file:` location, and None for any other."""
    if location.startswith("file:/"):
        return Path("/" + location.removeprefix("file:").lstrip("/"))
    return None if is_uri(location) else Path(location).expanduser()


def temporary_folder() -> Path:
    """Make a folder that lasts as long as this process."""
    folder = tempfile.mkdtemp(prefix="wed-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def local_copy(location: str) -> Path:
    """Return a local path with the location's content. If there is none, it does not exist."""
    if path := on_local_disk(location):
        return path
    from wed_spark.storage.location import Location  # only a URI needs pyspark and a JVM

    source = Location.of(location)
    copy = temporary_folder() / (source.name or "root")
    if source.exists():
        source.download(copy)
    return copy
