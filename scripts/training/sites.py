"""The public sites that the judge learns from and is measured on, each in one shape."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd
from bench.data import banking, quora, quora_half

from wed_spark import build_corpus
from wed_spark.engine.corpus import Corpus
from wed_spark.model.loading import Model

LABELS = Path(__file__).with_name("labels")
NAMES = ("titanium", "travel", "hadoop", "askubuntu", "quantum", "quora", "banking", "mattress")
_FOLDERS = {
    "titanium": "titanium_bugs", "travel": "travel_forum", "hadoop": "hadoop_bugs",
    "quantum": "quantum_forum",
}  # fmt: skip
_IDS = ["qid1", "qid2"]


@dataclass(frozen=True)
class Site:
    """`posts` has qid, question, body and created. `links` are the duplicates that it came with."""

    name: str
    posts: pd.DataFrame
    links: pd.DataFrame

    def corpus(self, model: Model | str = "default") -> Corpus:
        """Build it as a user would, who names no bodies where there are none."""
        posts = self.posts
        bodies = posts.body if posts.body.notna().any() else None
        return build_corpus(posts.question, posts.qid, bodies, model, times=posts.created)

    def labels(self) -> pd.DataFrame:
        """Return the project's model-labelled pairs: qid1, qid2, is_duplicate and drawn_from."""
        file = LABELS / f"{self.name}.csv"
        names = [*_IDS, "is_duplicate", "drawn_from"]
        return pd.read_csv(file) if file.exists() else pd.DataFrame(columns=names)


@cache
def site(data: Path, name: str) -> Site:
    """Read a site. Of Quora's links and banking77's requests, it has only those to learn from."""
    links = pd.DataFrame(columns=_IDS)
    if name in _FOLDERS:
        folder = data / _FOLDERS[name]
        [file] = folder.glob("questions.*")
        posts = pd.read_parquet(file) if file.suffix == ".parquet" else pd.read_csv(file)
        posts, links = (
            posts.rename(columns={"body_html": "body"}),
            pd.read_csv(folder / "pairs.csv"),
        )
        posts["created"] = pd.to_datetime(posts.created, utc=True, format="mixed")
    elif name == "askubuntu":
        posts, links = _askubuntu(pd.read_csv(data / name / "pairs.csv"))
    elif name == "quora":
        posts, links = quora(data, "questions"), quora_half(data, True).query("is_duplicate == 1")
    elif name == "banking":
        posts = banking(data, "train")
    else:
        posts = pd.concat(
            pd.read_csv(data / "mattress_faq" / f"{n}.csv") for n in ("faq", "tickets")
        )
    posts = posts.assign(**{n: None for n in ("body", "created") if n not in posts})
    return Site(name, posts.reset_index(drop=True), links[_IDS])


def given_labels(data: Path, name: str) -> pd.DataFrame:
    """Return the model-labelled pairs that come with Titanium and travel."""
    return pd.read_csv(data / _FOLDERS[name] / "labelled.csv").dropna()


def _askubuntu(pairs: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """It has no ids. A post's is twice the row in which it first stands, plus 1 on the right."""
    sides = [
        pd.DataFrame(
            {
                "qid": 2 * pairs.index + n - 1,
                "question": pairs[f"question{n}"],
                "body": pairs[f"body{n}"],
            }
        )
        for n in (1, 2)
    ]
    every = pd.concat(sides).sort_values("qid")
    first = every.groupby("question").qid.transform("min").to_numpy().reshape(-1, 2)
    links = pd.DataFrame(first[pairs.is_duplicate == 1], columns=_IDS)
    return every.drop_duplicates("question"), links.query("qid1 != qid2")
