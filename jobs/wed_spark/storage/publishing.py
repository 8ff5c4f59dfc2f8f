"""The one way to publish. It needs no atomic rename of a folder.

The whole result is built in `_wed/run-ID/result`. Writing `_wed/run-ID/ready.json` commits it.
Then the old summary is deleted, each part is moved into place, and the new summary comes last.
After a kill, the next run finishes publishing whatever is ready and throws the rest away.
"""

import hashlib
import json
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from wed_spark.errors import WedError, root_cause
from wed_spark.storage.lease import Lease, LeaseLost, LeaseRefused
from wed_spark.storage.location import Location, json_text

SUMMARY, FAILURE, PRIVATE = "summary.json", "failure.json", "_wed"
SUMMARY_FORMAT = 1
# Written first. A paused run whose folder another has deleted may wake and write ready.json into
# a new one; without this file, that commits nothing.
_BEGUN = "begun"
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
    """A run that holds the lease on `output`. `finished` is a killed twin's result."""

    output: Location
    lease: Lease
    command: str
    finished: dict[str, Any] | None

    @property
    def _folder(self) -> Location:
        return self.output / PRIVATE / f"run-{self.lease.run_id}"

    @property
    def staged(self) -> Location:
        """Where the result is built."""
        return self._folder / "result"

    @property
    def scratch(self) -> Location:
        """Where intermediate data goes. It is deleted with the run."""
        return self._folder / "scratch"

    def publish(self, summary: dict[str, Any], into: str = "") -> dict[str, Any]:
        """Publish what is staged, in the output or in a folder inside it."""
        parts = [
            e.location.name for e in self.staged.children() if not e.location.name.startswith(".")
        ]
        ready = {
            "format": SUMMARY_FORMAT,
            "command": self.command,
            "into": into,
            "parts": parts,
            "summary": summary,
        }
        self.lease.confirm()
        (self._folder / "ready.json").write(json_text(ready))
        _move_into_place(self._folder, ready, self.output, self.lease)
        return summary


def command_key(*settings: Any) -> str:
    """Name a command by its settings and the state of its input."""
    return hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode()).hexdigest()[
        :32
    ]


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
        run = Run(output, lease, command, _recover(output, lease, command))
        try:
            (run._folder / _BEGUN).write("")
            yield run
        except (LeaseLost, BadOutput, OutputExists):
            raise
        except BaseException as error:
            with suppress(Exception):
                lease.confirm()
                write_failure(output / FAILURE, error)
            raise
        else:
            (output / FAILURE).delete()
            run._folder.delete()
        finally:
            with suppress(Exception):
                if not (run._folder / "ready.json").exists():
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
            _refuse_harm(output, job, parts, overwrite)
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


def _recover(output: Location, lease: Lease, command: str) -> dict[str, Any] | None:
    finished = None
    for entry in (output / PRIVATE).children():
        if entry.location.name.startswith("run-"):
            ready = (entry.location / "ready.json").read_json()
            if ready and (entry.location / _BEGUN).exists():
                log.info("Finishing the publication that an interrupted run began in %s", output)
                _move_into_place(entry.location, ready, output, lease)
                finished = ready["summary"] if ready["command"] == command else None
            entry.location.delete()
    return finished


def _move_into_place(
    folder: Location, ready: dict[str, Any], output: Location, lease: Lease
) -> None:
    """Every step may be repeated: a part that is no longer staged is already in place."""
    target = output / ready["into"] if ready["into"] else output
    target.make_folder()
    lease.confirm()
    (target / SUMMARY).delete()
    for part in ready["parts"]:
        if (folder / "result" / part).exists():
            lease.confirm()
            (folder / "result" / part).move_to(target / part)
    lease.confirm()
    (target / SUMMARY).write_whole(json_text(ready["summary"]))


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
