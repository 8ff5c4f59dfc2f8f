"""The `wed` command, and its exit status: 0 done, 2 the user's mistake, 1 anything else."""

import gc
import os
import sys
import traceback
from collections.abc import Sequence
from typing import Annotated

import typer

from wed_spark import __version__
from wed_spark.cli import vectors
from wed_spark.cli.dedup import dedup
from wed_spark.cli.explain import explain
from wed_spark.cli.match import match
from wed_spark.cli.options import repeat_flags
from wed_spark.cli.score import score
from wed_spark.cli.stopping import MESSAGE, stoppable
from wed_spark.cli.terminal import printable
from wed_spark.cli.tune import compare, tune
from wed_spark.errors import WedError, root_cause

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)  # fmt: skip
for command in (score, tune, compare, explain, dedup, match):
    app.command()(command)
app.add_typer(vectors.app, name="vectors")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"wed-spark {__version__}")
        raise typer.Exit


@app.callback()
def wed(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Find duplicate questions on Apache Spark with WED, an edit distance over word vectors."""


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    with stoppable() as stopped:
        try:
            app(repeat_flags(list(arguments)), prog_name="wed")
        except (Exception, SystemExit) as error:
            if not stopped.is_set():
                return _status(error)
            print(MESSAGE, file=sys.stderr)
            return 1
    return 0


def _status(error: BaseException) -> int:
    """Say what went wrong, if anything did."""
    if isinstance(error, SystemExit):
        return int(error.code or 0)
    if isinstance(error, WedError):
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        return 2
    if os.environ.get("WED_DEBUG"):
        traceback.print_exception(error)
    print(
        f"Failed: {printable(root_cause(error))}\nWED_DEBUG=1 shows the details.", file=sys.stderr
    )
    return 1


def main(*command: str) -> None:
    """Run the process's arguments, after `command` if given.

    It exits only on a failure, since Databricks takes even `sys.exit(0)` for one.
    """
    gc.set_threshold(50_000)  # or importing, and a page's posts, set off collection upon collection
    if status := run([*command, *sys.argv[1:]]):
        sys.exit(status)
