"""Move a committed result into place, from any point at which a kill left off.

An object store renames a folder by copying each file and then deleting it. So a file that is
still staged is whole there, and one that is not is in place and may be the only copy.
"""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from wed_spark.errors import WedError
from wed_spark.storage.location import Location, json_text

SUMMARY, READY, RESULT = "summary.json", "ready.json", "result"
# Written first. A paused run whose folder another has deleted may wake and write ready.json into
# a new one; without this file, that commits nothing.
BEGUN = "begun"
FORMAT = 2

Sizes = dict[str, int]  # of files, by their paths from the top of a result


@dataclass(frozen=True)
class Ready:
    """A committed result: its `parts` go into the output's folder `into`, and hold `files`."""

    command: str
    into: str
    parts: list[str]
    files: Sizes
    summary: dict[str, Any]

    @classmethod
    def of(cls, staged: Location, command: str, into: str, summary: dict[str, Any]) -> "Ready":
        """List what is staged."""
        names = [entry.location.name for entry in staged.children()]
        parts = [name for name in names if not name.startswith(".")]
        return cls(command, into, parts, _sizes(staged, parts), json.loads(json_text(summary)))

    @classmethod
    def read(cls, folder: Location, output: Location) -> "Ready | None":
        """Return what a run's folder committed, if anything."""
        stored = (folder / READY).read_json()
        if not stored or not (folder / BEGUN).exists():
            return None
        if stored["format"] > FORMAT:
            raise WedError(
                f"A later release left {folder} half published. Run that release to finish it."
            )
        files = stored["files"] if "files" in stored else _unlisted_files(folder, stored, output)
        return cls(stored["command"], stored["into"], stored["parts"], files, stored["summary"])

    def to_json(self) -> dict[str, Any]:
        """Return the content of ready.json."""
        return {"format": FORMAT} | asdict(self)

    def target(self, output: Location) -> Location:
        """Return the folder that gets the parts and the summary."""
        return output / self.into if self.into else output

    def is_published(self, folder: Location, output: Location) -> bool:
        """Tell whether the last step was taken. The job may have changed the result since."""
        summary = (self.target(output) / SUMMARY).read_json()
        return summary == self.summary and not (folder / RESULT).files()


def move_into_place(
    folder: Location, ready: Ready, output: Location, confirm_lease: Callable[[], None]
) -> None:
    """Delete the old summary, move each part, check every file, and write the new summary."""
    source, target = folder / RESULT, ready.target(output)
    staged = _sizes(source, ready.parts)
    # Under a summary, the files are the earlier result's, whatever their names and sizes.
    placed = {} if (target / SUMMARY).read_json() else _sizes(target, ready.parts)
    _require_whole(ready.files, placed | staged, source, folder)
    target.make_folder()
    confirm_lease()
    (target / SUMMARY).delete()
    for part in ready.parts:
        confirm_lease()
        files = [name for name in ready.files if name.partition("/")[0] == part]
        _move_part(source, target, part, files, staged, confirm_lease)
    placed = _sizes(target, ready.parts)
    _require_whole(ready.files, placed, target, folder)
    if strays := sorted(placed.keys() - ready.files.keys()):
        raise WedError(
            f"{target / strays[0]} is no part of the result that is being published there. "
            "Move it away, and run the command again."
        )
    confirm_lease()
    (target / SUMMARY).write_whole(json_text(ready.summary))


def _move_part(
    source: Location,
    target: Location,
    part: str,
    files: list[str],
    staged: Sizes,
    confirm_lease: Callable[[], None],
) -> None:
    """A part that is wholly staged replaces what is there. Of any other, nothing is deleted."""
    waiting = [name for name in files if name in staged]
    if len(waiting) == len(files):
        if (source / part).exists():
            (source / part).move_to(target / part)
        return
    for name in waiting:
        confirm_lease()
        (target / name).parent.make_folder()
        (source / name).move_to(target / name)


def _sizes(folder: Location, parts: list[str]) -> Sizes:
    return {name: size for name, (size, _) in _facts(folder, parts).items()}


def _facts(folder: Location, parts: list[str]) -> dict[str, tuple[int, int]]:
    """Return the size and time of the parts' files. The folder may hold much else."""
    facts = {}
    for entry in folder.children():
        if (part := entry.location.name) in parts:
            inner = entry.location.files().items() if entry.is_folder else [("", entry)]
            for name, file in inner:
                facts[f"{part}/{name}" if name else part] = file.size, file.modified_ms
    return facts


def _require_whole(files: Sizes, found: Sizes, where: Location, folder: Location) -> None:
    for name, size in files.items():
        if found.get(name) != size:
            fault = f"has {found[name]:,} bytes, not {size:,}" if name in found else "is missing"
            raise WedError(
                f"{where / name} {fault}, so its result cannot be published. Restore that file; "
                f"or give the result up: delete {folder} and any parts that have no {SUMMARY} "
                "beside them, and run the command again."
            )


def _unlisted_files(folder: Location, stored: dict[str, Any], output: Location) -> Sizes:
    """Format 1 listed no files. A run's are those still staged, or written since it began."""
    target = output / stored["into"] if stored["into"] else output
    begun = (folder / BEGUN).entry().modified_ms
    placed = _facts(target, stored["parts"]).items()
    moved = {name: size for name, (size, time) in placed if time >= begun}
    return moved | _sizes(folder / RESULT, stored["parts"])
