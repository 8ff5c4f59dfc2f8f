"""The flags that several commands share."""

from typing import Annotated, Any

import typer


def input_option(flag: str, help: str, metavar: str | None = None) -> Any:
    """Return a flag of the help's "Input options" panel."""
    return typer.Option(flag, help=help, metavar=metavar, rich_help_panel="Input options")


Left = Annotated[
    str | None,
    input_option(
        "--left", "The first text: a name, or a position from 1. Default: question1.", "COL"
    ),
]
Right = Annotated[
    str | None, input_option("--right", "The second text. Default: question2.", "COL")
]
Label = Annotated[
    str | None, input_option("--label", "The label. Default: is_duplicate, where it exists.", "COL")
]
TextColumns = Annotated[
    list[str] | None,
    input_option("--text", "The text columns. Default: question, or both texts of a pair.", "COL…"),
]

Output = Annotated[str, typer.Option("--output", metavar="DIR", help="The folder for the result.")]
OutputFormat = Annotated[
    str | None,
    typer.Option(
        "--output-format", metavar="NAME", help="parquet, csv or jsonl. Default: parquet."
    ),
]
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
        help="A model file, or a built-in name such as en-3.",
    ),
]
Threshold = Annotated[
    float | None,
    typer.Option(
        "--threshold",
        metavar="T",
        help="Overrule the score from which two texts are duplicates.",
    ),
]
Conflicts = Annotated[
    str | None,
    typer.Option(
        "--conflicts",
        metavar="KINDS",
        help="The differences that stop a merge: some of "
        "number,negation,direction,opposite,subject,asks; or none.",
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
Link = Annotated[
    str | None,
    typer.Option(
        "--link",
        metavar="URL",
        help="A post's address on your site, with {id} in it, for links in the HTML pages. "
        "Give it on every run.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]

# Flags that take several values in a row, as a shell's glob gives them.
MANY_VALUED = (
    "--input",
    "--tune-on",
    "--id",
    "--within",
    "--remove",
    "--text",
    "--carry",
    "--decisions",
    "--against",
    "--questions",
)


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
