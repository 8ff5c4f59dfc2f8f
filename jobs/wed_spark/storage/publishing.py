"""The one way to publish. It needs no atomic rename of a folder.

The whole result is built in `_wed/run-ID/result`. Writing `_wed/run-ID/ready.json`, which lists
every file, commits it. `storage.moving` then puts it in place, and the new summary comes last.
After a kill, the next run finishes publishing whatever is ready and throws the rest away.
"""

import hashlib
import json
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from typing import Any

from wed_spark.errors import WedError, root_cause
from wed_spark.storage.lease import Lease, LeaseLost, LeaseRefused
from wed_spark.storage.location import Location, json_text
from wed_spark.storage.moving import BEGUN, READY, RESULT, SUMMARY, Ready, move_into_place

FAILURE, PRIVATE = "failure.json", "_wed"
SUMMARY_FORMAT = 1
log = logging.getLogger(__name__)

# A job's last words. They come before the run's traces go, so that a run killed while it says
# them, or while Spark stops, is still known to its rerun.
Done = Callable[[dict[str, Any]], None]


class BadOutput(WedError):
    """The output folder is not ours to write in, not even a failure note."""


class OutputExists(WedError):
    """The output holds an earlier result."""


@dataclass(frozen=True)
class Run:
    """A run that holds the lease on `output`.

    `finished` is a killed twin's result. `supersedes` says that the output holds a killed twin's
    result for an input that has changed since.
    """

    output: Location
    lease: Lease
    command: str
    finished: dict[str, Any] | None
    supersedes: bool = False

    @property
    def _folder(self) -> Location:
        return self.output / PRIVATE / f"run-{self.lease.run_id}"

    @property
    def staged(self) -> Location:
        """Where the result is built."""
        return self._folder / RESULT

    @property
    def scratch(self) -> Location:
        """Where intermediate data goes. It is deleted with the run."""
        return self._folder / "scratch"

    def publish(self, summary: dict[str, Any], into: str = "") -> dict[str, Any]:
        """Publish what is staged, in the output or in a folder inside it."""
        ready = Ready.of(self.staged, self.command, into, summary)
        self.lease.confirm()
        if self.finished:  # the twin's result is about to be replaced
            for folder in _run_folders(self.output):
                if folder.uri != self._folder.uri:
                    _discard(folder)
        (self._folder / READY).write(json_text(ready.to_json()))
        move_into_place(self._folder, ready, self.output, self.lease.confirm)
        return summary


def command_key(*settings: Any, inputs: Any = None) -> str:
    """Name a command by its settings and the state of its inputs."""
    texts = (json.dumps(part, sort_keys=True, default=str) for part in (settings, inputs))
    return "-".join(hashlib.sha256(text.encode()).hexdigest()[:32] for text in texts)


def refuse_overlap(output: Location, inputs: Iterable[Location]) -> None:
    """Refuse an output that holds an input, or lies inside one."""
    for source in inputs:
        if output.holds(source) or source.holds(output):
            raise BadOutput(
                f"The output {output} overlaps the input {source}. Choose a folder apart from it."
            )


@contextmanager
def leased(output: Location, command: str) -> Iterator[Run]:
    """Hold an output, first finishing what a killed run left ready. A failure leaves a note."""
    if output.exists() and not output.entry().is_folder:
        raise BadOutput(f"The output {output} is a file. Name a folder.")
    lease = Lease(output / PRIVATE, str(output))
    lease.acquire()
    try:
        run = Run(output, lease, command, None)
        try:
            run = _recovered(run)
            (run._folder / BEGUN).write("")
            yield run
        except (LeaseLost, BadOutput, OutputExists):
            raise
        except BaseException as error:
            for _ in range(2):  # py4j's handling of an interrupt can cut the next connection too
                with suppress(Exception):
                    lease.confirm()
                    write_failure(output / FAILURE, error)
                    break
            raise
        else:
            (output / FAILURE).delete()
            _clear_runs(output, lease)
        finally:
            with suppress(Exception):
                if not (run._folder / READY).exists():
                    run._folder.delete()
    finally:
        with suppress(Exception):
            lease.release()
            (output / PRIVATE).delete_if_empty()


@contextmanager
def publishing(
    output: Location, job: str, parts: Iterable[str], command: str, overwrite: bool
) -> Iterator[Run]:
    """Hold an output for a job whose result is `parts` and a summary."""
    with leased(output, command) as run:
        if not run.finished:
            _refuse_harm(output, job, parts, overwrite or run.supersedes)
        yield run


def _refuse_harm(output: Location, job: str, parts: Iterable[str], overwrite: bool) -> None:
    names = {entry.location.name for entry in output.children()} - {PRIVATE, FAILURE}
    names = {name for name in names if not name.startswith(".")}
    if names and not overwrite:
        raise OutputExists(
            f"The output {output} already exists. "
            "Pass --overwrite to replace its result, or choose another folder."
        )
    summary = (output / SUMMARY).read_json()
    written_by = (
        summary.get("job")
        if isinstance(summary, dict) and summary.get("product") == "wed-spark"
        else None
    )
    taken = sorted(names & {*parts, SUMMARY})
    if taken and written_by != job:
        raise BadOutput(
            f"{output} holds {', '.join(taken)}, but no summary by `wed {job}` says that they are "
            "its own, and --overwrite replaces nothing else. "
            "Move them away, or choose another folder."
        )


def _recovered(run: Run) -> Run:
    """Finish what was committed, and discard the rest.

    A twin's traces stay until this run succeeds, so that it may be killed too and still be known.
    """
    for folder in _run_folders(run.output):
        ready = Ready.read(folder, run.output)
        if ready and not ready.is_published(folder, run.output):
            log.info("Finishing the publication that an interrupted run began in %s", run.output)
            move_into_place(folder, ready, run.output, run.lease.confirm)
        if ready and ready.command == run.command:
            run = replace(run, finished=ready.summary)
            continue
        if ready and ready.command.partition("-")[0] == run.command.partition("-")[0]:
            run = replace(run, supersedes=True)
        _discard(folder)
    return run


def _run_folders(output: Location) -> list[Location]:
    return [e.location for e in (output / PRIVATE).children() if e.location.name.startswith("run-")]


def _clear_runs(output: Location, lease: Lease) -> None:
    with suppress(LeaseLost):  # the folders may be another run's by now, and it will clear ours
        lease.confirm()
        for folder in _run_folders(output):
            _discard(folder)


def _discard(folder: Location) -> None:
    (folder / READY).delete()  # first, since a folder is not deleted in one step either
    folder.delete()


def write_failure(file: Location, error: BaseException) -> None:
    """Leave the cause of a failure where a scheduler can find it."""
    mistake = isinstance(error, WedError)
    note = {
        "format": SUMMARY_FORMAT,
        "time": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "exit_status": 2 if mistake else 1,
        "cause": str(error) if mistake else root_cause(error),
    }
    file.write_whole(json_text(note))


def note_early_failure(file: Location, error: BaseException) -> None:
    """Leave the note for a run that never held its output, unless the output is another's."""
    if not isinstance(error, BadOutput | LeaseRefused | LeaseLost):
        write_failure(file, error)
