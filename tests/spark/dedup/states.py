"""What the tests of dedup read from a state."""

import json

import pyarrow.parquet as pq

from tests.samples import rows_of


def latest(state):
    return state / json.loads((state / "latest.json").read_text())["path"]


def groups(state, column="cluster_id"):
    return {row["id"]: row[column] for row in rows_of(latest(state) / "clusters")}


def changes(state):
    return [tuple(row.values()) for row in rows_of(latest(state) / "changes", by="id")]


def files_holding(state, word):
    """Return the files in which a word can be read, compressed or not."""

    def content(file):
        parquet = file.suffix == ".parquet"
        return str(pq.read_table(file).to_pydict()) if parquet else str(file.read_bytes())

    return [file for file in state.rglob("*") if file.is_file() and word in content(file)]
