"""The public data sets, and the inputs that the benchmarks make from them."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

COLUMNS = ["question1", "question2", "is_duplicate"]
LANGUAGES = ("ar", "zh", "de", "ru")


def quora(data: Path, name: str) -> pd.DataFrame:
    """Return dev, test, pairs or questions."""
    return pd.read_parquet(data / "quora" / f"{name}.parquet")


def quora_half(data: Path, odd: bool) -> pd.DataFrame:
    """Built-in models see only the pairs with odd ids; the even ones judge them."""
    pairs = quora(data, "pairs")
    return pairs[pairs.id % 2 == int(odd)]


def quora_rates(data: Path, group: pd.Series) -> str:
    """Give the precision and recall of groups by `qid`, on pairs that nothing was tuned on."""
    pairs = quora(data, "pairs").query("id % 4 == 2")
    together = group[pairs.qid1].to_numpy() == group[pairs.qid2].to_numpy()
    same = pairs.is_duplicate.to_numpy() == 1
    return f"{same[together].mean():.3f} right, {together[same].mean():.3f} found"


def banking(data: Path, split: str) -> pd.DataFrame:
    """Return the requests of banking77's train or test split."""
    requests = pd.read_csv(data / "banking77" / "questions.csv")
    return requests[requests.split == split]


def everyday(data: Path) -> pd.DataFrame:
    """Return the model-labelled help-desk pairs, which nothing learns from."""
    return pd.read_csv(data / "everyday" / "pairs.tsv", sep="\t", quoting=csv.QUOTE_NONE)


def small_differences(name: str) -> pd.DataFrame:
    """Return the model-labelled pairs that rules were developed on, "dev", or "test"."""
    file = Path(__file__).with_name("small_differences") / f"{name}.tsv"
    return pd.read_csv(file, sep="\t", quoting=csv.QUOTE_NONE)


def language(data: Path, code: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a language's even rows, to tune on, and its odd rows, to report on."""
    pairs = pd.read_csv(data / "languages" / f"{code}.csv", keep_default_na=False)[COLUMNS]
    return pairs[::2], pairs[1::2]


def tuning_and_test(data: Path, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the pairs to tune on and the pairs to report on, for quora, msrp or paws."""
    if name == "quora":
        return quora(data, "dev")[COLUMNS], quora(data, "test")[COLUMNS]
    if name == "msrp":
        columns = ["#1 String", "#2 String", "Quality"]
        train, test = (
            _tsv(data / "msrp" / f"msr_paraphrase_{part}.txt", columns)
            for part in ("train", "test")
        )
        return train, test
    pairs = _tsv(data / "paws" / "wiki_dev.tsv", ["sentence1", "sentence2", "label"])
    # Pairs that share a sentence, even through others, go to the same half.
    codes, sentences = pd.factorize(pd.concat([pairs.question1, pairs.question2]))
    links = coo_array(
        (np.ones(len(pairs)), tuple(codes.reshape(2, -1))), shape=(len(sentences),) * 2
    )
    first = connected_components(links, directed=False)[1][codes[: len(pairs)]] % 2 == 0
    return pairs[first], pairs[~first]


def _tsv(path: Path, columns: list[str]) -> pd.DataFrame:
    table = pd.read_csv(
        path, sep="\t", quoting=csv.QUOTE_NONE, encoding="utf-8-sig", keep_default_na=False
    )
    return table[columns].set_axis(COLUMNS, axis=1)


def write_random_pairs(data: Path, count: int, folder: Path) -> Path:
    """Draw pairs from the corpus, into an even number of files, so that peers use two cores."""
    questions, random = pa.array(quora(data, "questions").question), np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    for number, ids in enumerate(np.array_split(np.arange(count), 2 * -(-count // 1_000_000))):
        left, right = (
            questions.take(random.integers(len(questions), size=len(ids))) for _ in range(2)
        )
        pq.write_table(
            pa.table({"id": ids, "question1": left, "question2": right}),
            folder / f"{number}.parquet",
        )
    return folder


def spliced_questions(data: Path, count: int, seed: int = 0) -> pd.DataFrame:
    """Join the first half of one real question to the second half of another."""
    words = [question.split() for question in quora(data, "questions").question]
    picks = np.random.default_rng(seed).integers(len(words), size=(count, 2))
    texts = [
        " ".join(words[a][: len(words[a]) // 2] + words[b][len(words[b]) // 2 :]) for a, b in picks
    ]
    return pd.DataFrame({"qid": range(count), "question": texts})
