"""What the tests of dedup read from a state."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq

from tests.samples import rows_of
from wed_spark.storage.location import Location

FAULTS = Path(__file__).parent / "faults"


def latest(state):
    return state / json.loads((state / "latest.json").read_text())["path"]


def groups(state, column="cluster_id"):
    return {row["id"]: row[column] for row in rows_of(latest(state) / "clusters")}


def changes(state):
    return [tuple(row.values()) for row in rows_of(latest(state) / "changes", by="id")]


def files_holding(state, *words):
    """Return the files in which any of the words can be read, compressed or not."""

    def content(file):
        parquet = file.suffix == ".parquet"
        return str(pq.read_table(file).to_pydict()) if parquet else str(file.read_bytes())

    found = {file: content(file) for file in state.rglob("*") if file.is_file()}
    return [file for file, text in found.items() if any(word in text for word in words)]


def kills(monkeypatch, state, run):
    """Run a command, and return a copy of the state from before each change to its files."""
    copies = []
    # Other threads go on while the state is copied, and these files come and go with them.
    fleeting = shutil.ignore_patterns("*lease-*", "_temporary")

    def noting(change):
        def changed(location, *arguments):
            if "lease-" not in location.uri:
                copies.append(state.with_name(f"killed-{len(copies)}"))
                shutil.copytree(state, copies[-1], ignore=fleeting)
            return change(location, *arguments)

        return changed

    with monkeypatch.context() as patch:
        for name in ("write", "_rename", "delete"):
            patch.setattr(Location, name, noting(getattr(Location, name)))
        run()
    return copies
