"""The model-labelled pairs that ship with the package: the built-in models' common sense."""

import csv
from pathlib import Path

import pandas as pd


def written_pairs() -> pd.DataFrame:
    """Return kind, is_duplicate, question1, question2 and subject."""
    files = sorted(Path(__file__).with_name("data").glob("*.tsv"))
    read = (pd.read_csv(f, sep="\t", quoting=csv.QUOTE_NONE, keep_default_na=False) for f in files)
    return pd.concat(
        [pairs.assign(subject=file.stem) for pairs, file in zip(read, files, strict=True)],
        ignore_index=True,
    )
