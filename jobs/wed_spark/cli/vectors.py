"""`wed vectors inspect`, `convert` and `train`."""

import json
from dataclasses import asdict
from enum import Enum
from typing import Annotated, Any

import typer

from wed_spark.cli import options as flag
from wed_spark.cli.inputs import InputFlags, reads_input
from wed_spark.cli.running import running, spark_for_uri
from wed_spark.cli.terminal import print_table, printable

app = typer.Typer(help="Inspect, convert and train word vectors.", no_args_is_help=True)

Named = Annotated[
    str, typer.Argument(metavar="V", help="A vector file or folder, hf:NAME, or default.")
]
VectorEncoding = Annotated[
    str, typer.Option("--encoding", metavar="NAME", help="The encoding of the vector file's words.")
]
InputEncoding = Annotated[
    str,
    typer.Option(
        "--input-encoding",
        metavar="NAME",
        help="The encoding of --input.",
        rich_help_panel="Input options",
    ),
]
AllowPickle = Annotated[
    bool,
    typer.Option(
        "--allow-pickle", help="Open gensim's .kv or .model: a pickle, which can run any code."
    ),
]


class Method(str, Enum):
    """How vectors are trained."""

    word2vec = "word2vec"
    fasttext = "fasttext"
    ppmi = "ppmi"


@app.command()
@reads_input(optional=True, encoding=InputEncoding)
def inspect(
    given: InputFlags,
    vectors: Named,
    encoding: VectorEncoding = "utf-8",
    allow_pickle: AllowPickle = False,
    as_json: flag.Json = False,
    master: flag.Master = None,
    text: flag.TextColumns = None,
) -> None:
    """Show a table's size and kind and, with --input, how much of your text it covers."""
    from wed_spark.vectors.sources import open_vectors

    with spark_for_uri(vectors):
        opened = open_vectors(vectors, encoding=encoding, allow_pickle=allow_pickle)
    facts = asdict(opened.header)
    if given.optional_source():
        with running("vectors inspect", master, reads=given.places()) as run:
            from wed_spark.vectors.jobs import coverage

            run.probe()
            facts["coverage"] = coverage(run.spark, opened, given.source(), text or ())
    if as_json:
        print(json.dumps(facts, indent=2))
    else:
        _show(facts)


@app.command()
@reads_input(optional=True, encoding=InputEncoding)
def convert(
    given: InputFlags,
    vectors: Named,
    output: flag.Output,
    top: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Keep the first N words; or, with --input, its N commonest."
        ),
    ] = None,
    encoding: VectorEncoding = "utf-8",
    allow_pickle: AllowPickle = False,
    overwrite: flag.Overwrite = False,
    master: flag.Master = None,
    text: flag.TextColumns = None,
) -> None:
    """Write a table that opens at once and that workers share; with --input, only its words."""
    with running("vectors convert", master, reads=given.places()) as run:
        from wed_spark.vectors.jobs import ConvertJob

        if source := given.optional_source():
            run.probe()
        summary = ConvertJob(
            vectors, output, encoding, allow_pickle, top, source, text or (), overwrite
        ).run(run.spark)
    _show(summary["vectors"])
    print(f"Wrote {printable(output)}")


@app.command()
@reads_input()
def train(
    given: InputFlags,
    output: flag.Output,
    method: Annotated[
        Method, typer.Option(help="Skip-gram, skip-gram with sub-words, or counts with SVD.")
    ] = Method.word2vec,
    dimensions: Annotated[
        int, typer.Option(min=2, max=2048, help="The length of each vector.")
    ] = 100,
    window: Annotated[
        int, typer.Option(min=1, max=100, help="Tokens on each side that count as context.")
    ] = 5,
    min_count: Annotated[
        int, typer.Option(min=1, help="Rarer words get no vector of their own.")
    ] = 2,
    epochs: Annotated[
        int, typer.Option(min=1, help="Passes over the text, for word2vec and fasttext.")
    ] = 10,
    workers: Annotated[
        int, typer.Option(min=1, help="More than one is faster, but not repeatable.")
    ] = 1,
    seed: flag.Seed = 0,
    overwrite: flag.Overwrite = False,
    master: flag.Master = None,
    text: flag.TextColumns = None,
) -> None:
    """Train word vectors on your own questions."""
    with running("vectors train", master, reads=given.places()) as run:
        from wed_spark.vectors.jobs import TrainJob
        from wed_spark.vectors.training import Training

        source = given.source()
        run.probe()
        training = Training(method.value, dimensions, window, min_count, epochs, workers, seed)
        summary = TrainJob(source, output, training, text or (), overwrite).run(run.spark)
    _show(summary["vectors"])
    print(f"Wrote {printable(output)}")


def _show(facts: dict[str, Any]) -> None:
    rows = [(name, value) for name, value in facts.items() if not isinstance(value, dict)]
    rows += facts["irregular"].items()
    if found := facts.get("coverage"):
        rows += [("texts sampled", found["texts"]), ("coverage of tokens", found["tokens"])]
        rows += [
            ("coverage of distinct words", found["distinct_words"]),
            ("commonest missing", " ".join(found["commonest_missing"])),
        ]
    print_table([(name.replace("_", " "), value) for name, value in rows], text_columns=(0, 1))
