"""The flags that say where rows are and how they are written, declared once for every command."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any

import typer

from wed_spark.cli.options import input_option
from wed_spark.cli.session import submitted
from wed_spark.tables.options import FORMATS, Source

Command = Callable[..., None]


@dataclass(frozen=True)
class InputFlags:
    """The flags as they were typed."""

    inputs: Annotated[
        list[str] | None,
        typer.Option(
            "--input", metavar="PATH…", help="Files, folders or globs, at any Hadoop URI."
        ),
    ] = None
    table: Annotated[
        str | None, input_option("--table", "Read a table of the catalog instead of files.", "NAME")
    ] = None
    format: Annotated[
        str | None,
        input_option("--format", f"{', '.join(FORMATS)}. Default: by the file.", "NAME"),
    ] = None
    no_header: Annotated[
        bool,
        input_option(
            "--no-header", "The first row is data. The columns are then column1, column2 and so on."
        ),
    ] = False
    separator: Annotated[
        str | None,
        input_option("--separator", "One character, or tab. Default: by the file.", "CHAR"),
    ] = None
    quote: Annotated[
        str | None,
        input_option("--quote", "The quote character, or none. Default: by the file.", "CHAR"),
    ] = None
    encoding: Annotated[str, input_option("--encoding", "The encoding of text files.", "NAME")] = (
        "utf-8"
    )
    max_rejected: Annotated[
        float,
        input_option(
            "--max-rejected", "Fail if a greater share of the rows cannot be parsed.", "SHARE"
        ),
    ] = 0.01

    def source(self) -> Source:
        """Return the checked flags of a command that needs rows."""
        return Source.checked(*vars(self).values())

    def places(self, *others: str | None) -> list[str] | None:
        """Return the paths that a job reads, with any others; None if a table's are not known."""
        return None if self.table else [*(self.inputs or ()), *filter(None, others)]

    def optional_source(self) -> Source | None:
        """Return the checked flags, or None if they name no rows."""
        return self.source() if self.inputs or self.table else None


def reads_input(*, optional: bool = False, **respelled: Any) -> Callable[[Command], Command]:
    """Spread a command's `given: InputFlags` into flags, since Typer reads them from signatures.

    `respelled` gives a field another annotation, where the command has its own flag of that name.
    """
    flags = [
        field.replace(name=f"input_{name}", annotation=respelled.get(name, field.annotation))
        for name, field in inspect.signature(InputFlags).parameters.items()
    ]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_flags(**values: Any) -> None:
            given = InputFlags(*(values.pop(flag.name) for flag in flags))
            # Under spark-submit the JVM is up already, and a mistake must leave a failure note.
            if not submitted():
                given.optional_source() if optional else given.source()
            command(given=given, **values)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "given"]
        spread = [p.replace(kind=p.KEYWORD_ONLY) for p in (flags[0], *own, *flags[1:])]
        with_flags.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {p.name: p.annotation for p in spread}
        return with_flags

    return decorate
