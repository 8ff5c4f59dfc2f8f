"""The flags that several commands share."""

from typing import Annotated, Any

import typer


def _input(flag: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(flag, help=help, metavar=metavar, rich_help_panel="Input options")


Inputs = Annotated[
    list[str] | None,
    typer.Option("--input", metavar="PATH…", help="Files, folders or globs, at any Hadoop URI."),
]
Table = Annotated[
    str | None, _input("--table", "Read a table of the catalog instead of files.", "NAME")
]
Left = Annotated[
    str | None,
    _input("--left", "The first text: a name, or a position from 1. Default: question1.", "COL"),
]
Right = Annotated[str | None, _input("--right", "The second text. Default: question2.", "COL")]
Label = Annotated[
    str | None, _input("--label", "The label. Default: is_duplicate, where it exists.", "COL")
]
NoHeader = Annotated[bool, _input("--no-header", "The first row is data.")]
Format = Annotated[
    str | None, _input("--format", "parquet, orc, csv, tsv or jsonl. Default: by the file.", "NAME")
]
Separator = Annotated[
    str | None, _input("--separator", "One character, or tab. Default: by the file.", "CHAR")
]
Quote = Annotated[
    str | None, _input("--quote", "The quote character, or none. Default: by the file.", "CHAR")
]
Encoding = Annotated[str, _input("--encoding", "The encoding of text files.", "NAME")]
MaxRejected = Annotated[
    float,
    _input("--max-rejected", "Fail if a greater share of the rows cannot be parsed.", "SHARE"),
]
TextColumns = Annotated[
    list[str] | None,
    _input("--text", "The text columns. Default: question, or both texts of a pair.", "COL…"),
]

Output = Annotated[str, typer.Option("--output", metavar="DIR", help="The folder for the result.")]
Overwrite = Annotated[
    bool,
    typer.Option("--overwrite", help="Replace an earlier result, once the new one is complete."),
]
Master = Annotated[
    str | None,
    typer.Option("--master", metavar="URL", help="Spark's master. Default: all local cores."),
]
Model = Annotated[
    str,
    typer.Option(
        "--model",
        metavar="M",
        help="A model file, or a built-in name such as en-1 or en-boosted-1.",
    ),
]
Threshold = Annotated[
    float | None, typer.Option("--threshold", metavar="T", help="Overrule the model's threshold.")
]
Conflicts = Annotated[
    str | None,
    typer.Option(
        "--conflicts", metavar="KINDS", help="Some of number,negation,direction; or none."
    ),
]
Vectors = Annotated[
    str,
    typer.Option("--vectors", metavar="V", help="A vector file or folder, hf:NAME, or default."),
]
Seed = Annotated[
    int, typer.Option("--seed", min=0, max=2**31, help="The same seed gives the same result.")
]
MaxPairs = Annotated[
    int,
    typer.Option(
        "--max-pairs", min=50, help="Use a sample of this size, by hash, of a larger input."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]

# Flags that take several values in a row, as a shell's glob gives them.
MANY_VALUED = ("--input", "--tune-on", "--within", "--remove", "--text")


def repeat_flags(arguments: list[str]) -> list[str]:
    """Turn `--input a b` into `--input a --input b`, which is the form that Click reads."""
    spread: list[str] = []
    flag = None
    for argument in arguments:
        if argument.startswith("--") or argument == "-h":
            flag = argument.partition("=")[0] if argument.partition("=")[0] in MANY_VALUED else None
        elif flag and spread[-1] != flag:
            spread.append(flag)
        spread.append(argument)
    return spread
