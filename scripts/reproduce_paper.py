"""Rebuild every table and the figure of docs/paper.md. A stopped run goes on where it was."""

import argparse
import time
from pathlib import Path

import torch
from paper.stages import Experiment
from paper.tables import all_tables, draw_figure_1


def main() -> None:
    """Write tables.md and figure-1.png."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/data.md describes")
    parser.add_argument("--spacy", type=Path, help="en_core_web_lg; default: DATA/en_core_web_lg")
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"))
    parser.add_argument("--output", type=Path, default=Path("out/paper"))
    given = parser.parse_args()
    spacy = given.spacy or given.data / "en_core_web_lg"
    for path in (given.data / "quora", spacy, given.wordnet / "index.noun"):
        if not path.exists():
            parser.error(f"{path} is missing. docs/paper.md says how to get it.")
    torch.set_num_threads(1)  # so that the sums, and so the results, repeat on any number of cores
    start = time.perf_counter()
    experiment = Experiment(given.data, spacy, given.wordnet, given.output / "stages")
    text = "".join(f"## {title}\n\n{table}\n\n" for title, table in all_tables(experiment))
    (given.output / "tables.md").write_text(text, encoding="utf-8")
    draw_figure_1(experiment, given.output / "figure-1.png")
    print(f"\n{text}Wrote {given.output} in {(time.perf_counter() - start) / 60:.0f} minutes.")


if __name__ == "__main__":
    main()
