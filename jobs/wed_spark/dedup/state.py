"""The stored state: the highest `runs/N/` that has a summary."""

import io
import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pyspark.sql import DataFrame, SparkSession

from wed_core.arrays import Ints
from wed_spark.errors import WedError
from wed_spark.model.loading import Model, with_vectors
from wed_spark.model.spec import ModelSpec
from wed_spark.storage.location import Location, java_errors, json_text
from wed_spark.storage.publishing import SUMMARY, BadOutput

FORMAT = 1
_LATEST = "latest.json"
_REBUILD = "Leave it out to go on as before, or pass --rebuild to start again."


def dedup_threshold(model: Model, given: float | None) -> float:
    """Return the threshold for duplicate detection."""
    if given is not None:
        return model.overruled(given).threshold
    return model.threshold if model.spec.dedup_threshold is None else model.spec.dedup_threshold


@dataclass(frozen=True)
class State:
    """One complete run."""

    number: int
    folder: Location
    summary: dict[str, Any]

    def questions(self, spark: SparkSession) -> DataFrame:
        """Return every question so far, with its place in the index and its group."""
        with self._readable():
            return spark.read.parquet((self.folder / "state" / "questions").literal)

    def centroids(self) -> Ints:
        """Return the index's centroids."""
        with self._readable():
            return np.load(io.BytesIO((self.folder / "state" / "centroids.npy").read()))

    def model(self, named: Model | None) -> Model:
        """Return the stored model. Naming the same one, with its vectors anywhere, is allowed."""
        with self._readable():
            stored = ModelSpec.from_json(json.loads((self.folder / "state" / "model.json").read()))
        if named is None:
            return with_vectors(stored)
        if (
            replace(named.spec, vectors=stored.vectors, name=stored.name, tuning=stored.tuning)
            != stored
        ):
            raise WedError(
                f"The state in {self.folder} was made with the model {stored.name}, and --model "
                f"names another. {_REBUILD}"
            )
        return named

    def setting(self, name: str, given: Any) -> Any:
        """Return a stored setting, which a flag may repeat but not change."""
        stored = self.summary[name]
        if given is not None and given != stored:
            raise WedError(
                f"The state in {self.folder} was made with --{name} {stored or 'unset'}, not "
                f"{given}. {_REBUILD}"
            )
        return stored

    def _readable(self) -> Any:
        return java_errors(f"The state in {self.folder} is damaged; restore it, or pass --rebuild")


def stage_state(folder: Location, model: Model, centroids: Ints) -> None:
    """Write what a later run needs beside the questions."""
    buffer = io.BytesIO()
    np.save(buffer, centroids)
    (folder / "state" / "centroids.npy").write(buffer.getvalue())
    (folder / "state" / "model.json").write(model.spec.to_text())


def latest_state(root: Location) -> State | None:
    """Find the state, and refuse a folder that belongs to something else."""
    pointer = (root / _LATEST).read_json()
    if (root / SUMMARY).exists() or (pointer is not None and "path" not in pointer):
        raise BadOutput(
            f"{root} holds something other than the state of `wed dedup`. "
            "Choose another folder for --state."
        )
    for number in reversed(_numbers(root)):
        folder = root / "runs" / str(number)
        if not (folder / SUMMARY).exists():
            continue
        summary = (folder / SUMMARY).read_json()
        if not isinstance(summary, dict) or summary.get("job") != "dedup":
            raise BadOutput(
                f"{folder / SUMMARY} is damaged, or not by `wed dedup`. "
                "Restore it, or move that run away."
            )
        if summary["state_format"] != FORMAT:
            raise WedError(
                f"The state in {root} has format {summary['state_format']}, and this release reads "
                f"{FORMAT}. Upgrade wed-spark."
            )
        return State(number, folder, summary)
    return None


def next_number(root: Location) -> int:
    """Return a run number that no folder has, not even one without a summary."""
    return max(_numbers(root), default=0) + 1


def point_at_latest(root: Location, keep_runs: int | None = None) -> None:
    """Rewrite latest.json from the state, then delete all but the newest `keep_runs` runs."""
    state = latest_state(root)
    if state is None:
        return
    pointer = {"format": FORMAT, "run": state.number, "path": f"runs/{state.number}"}
    if (root / _LATEST).read_json() != pointer:
        (root / _LATEST).write_whole(json_text(pointer))
    if keep_runs:
        folders = [
            root / "runs" / str(number) for number in _numbers(root) if number <= state.number
        ]
        own = [folder for folder in folders if (folder / "state" / "centroids.npy").exists()]
        for folder in own[:-keep_runs]:
            (folder / SUMMARY).delete()  # first, so that no reader trusts the rest
            folder.delete()


def _numbers(root: Location) -> list[int]:
    return sorted(
        int(e.location.name) for e in (root / "runs").children() if e.location.name.isdecimal()
    )
