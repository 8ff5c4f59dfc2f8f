"""What the judge merges, ranks and answers, each on a site that it was not fitted to.

python scripts/measure_judge.py DATA [--only merges ranking] [--model M] [--sheets FOLDER]

Titanium, travel and Hadoop are measured by a judge fitted without them, which takes a few minutes.
A model without a judge is measured as it is. `--sheets` draws unlabelled merges for a reader.
"""

import argparse
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from bench.data import banking, quora, quora_rates
from label_pairs import unlabelled, write_sheets
from training.judges import School
from training.sites import given_labels, site
from training.sources import MINILM

from wed_spark import build_corpus, load_model
from wed_spark.engine.corpus import Corpus
from wed_spark.engine.vectors import units
from wed_spark.model.encoder import as_arrow
from wed_spark.model.loading import Model, with_vectors

_TOPS, _READ = (1, 3, 10), 100


class Measures:
    """Each public method prints its figures."""

    def __init__(self, data: Path, model: Model, sheets: Path | None = None) -> None:
        self._data, self._model, self._sheets = data, model, sheets
        self._school, self._corpus = School(data, model.spec), cache(self._built)

    def merges(self) -> None:
        """Of the labelled merges, those that are right; of the same pairs, those found."""
        for name in ("titanium", "travel", "hadoop"):
            corpus, posts = self._corpus(name), self._school.shelved(name)
            group = corpus.duplicates().set_index("id").cluster_id
            key = pd.Series(posts.posts["key"].to_numpy(), posts.typed.qid)
            members = group[key[group.index].to_numpy() != key[group].to_numpy()]
            print(f"{name}: {len(members)} merges beside exact copies")
            own = site(self._data, name).labels()
            given = given_labels(self._data, name) if name != "hadoop" else own[:0]
            every = pd.concat([own.dropna(), given]).drop_duplicates(["qid1", "qid2"])
            for source, labels in (("all labels", every), ("its labelled.csv", given)):
                labels = labels[key[labels.qid1].to_numpy() != key[labels.qid2].to_numpy()]
                a, b = group[labels.qid1].to_numpy(), group[labels.qid2].to_numpy()
                same, merged = labels.is_duplicate == 1, a == labels.qid2
                print(
                    f"  by {source}: {same[merged].sum()} of {merged.sum()} merges are right; "
                    f"{(a == b)[same].sum()} of {same.sum()} same pairs are found"
                )
            if self._sheets:
                rows = posts.rows(members.rename_axis("qid1").reset_index(name="qid2"))
                pairs = pd.DataFrame(dict(zip("ab", rows, strict=True))).sample(frac=1)
                write_sheets(name, posts, unlabelled(pairs, posts, own)[:_READ], self._sheets)

    def ranking(self) -> None:
        """For each post with a known earlier duplicate, its group's place among the earlier."""
        for name in ("titanium", "travel"):
            corpus, posts = self._corpus(name), self._school.shelved(name)
            linked = pd.Series(posts.linked(site(self._data, name).links), posts.typed.qid)
            places, seconds, suggested = [], [], []
            for post in posts.typed[linked.duplicated().to_numpy()].itertuples():
                started = time.perf_counter()
                found = corpus.search(post.question, 10, post.body, time=post.created)
                seconds.append(time.perf_counter() - started)
                right = [linked[match.id] == linked[post.qid] for match in found]
                places.append(right.index(True) + 1 if any(right) else np.inf)
                suggested += [found[0].suggested] if right[0] else []
            print(
                f"{name}: {_rates(places)} of {len(places)}; {np.mean(suggested):.2f} of the "
                f"firsts are suggested; 95% of the searches take {np.quantile(seconds, 0.95):.3f} s"
            )

    def minilm(self) -> None:
        """The same ranking by MiniLM's cosine of the title and 400 characters of body."""
        encoder = with_vectors(replace(self._model.spec, sentences=MINILM)).scorer().sentences
        assert encoder
        for name in ("travel", "titanium"):
            posts, started = self._school.shelved(name), time.perf_counter()
            texts = posts.typed.question + " " + posts.typed.body.fillna("").str[:400]
            vectors, seconds = units(encoder.embed(as_arrow(texts))), time.perf_counter() - started
            linked = posts.linked(site(self._data, name).links)
            places = [
                np.argmax(linked[np.argsort(vectors[:row] @ -vectors[row])] == linked[row]) + 1
                for row in np.flatnonzero(pd.Series(linked).duplicated())
            ]
            print(f"{name}, MiniLM: {_rates(places)}; it embeds the site in {seconds:.0f} s")

    def answers(self) -> None:
        """A ticket is right if it gets its answer, or rightly none. The even ones set the level."""
        faq, tickets = (
            pd.read_csv(self._data / "mattress_faq" / f"{n}.csv") for n in ("faq", "tickets")
        )
        corpus = build_corpus(faq.question, model=self._model, groups=faq.answer)
        firsts = (corpus.search(ticket, 1)[0] for ticket in tickets.question)
        right = tickets.right_answer.fillna("") == [
            m.cluster_id if m.suggested else "" for m in firsts
        ]
        for name, rows in (("all", right), ("odd", right[1::2])):
            answered = rows[tickets.right_answer.notna()].mean()
            print(f"mattress_faq, {name}: {rows.mean():.3f}; of those with one, {answered:.3f}")

    def short(self) -> None:
        """Quora's questions, and banking77's test requests."""
        print("Quora:", quora_rates(self._data, self._groups(quora(self._data, "questions"))))
        requests = banking(self._data, "test")
        group, intent = self._groups(requests), requests.set_index("qid").intent
        members = group[group.index != group]
        within = intent[members.index].to_numpy() == intent[members].to_numpy()
        print(f"banking77: {len(members):,} merges, {within.mean():.3f} within an intent")

    def _groups(self, posts: pd.DataFrame) -> pd.Series:
        corpus = build_corpus(posts.question, posts.qid, model=self._model)
        return corpus.duplicates().set_index("id").cluster_id

    def _built(self, name: str) -> Corpus:
        model = (
            with_vectors(self._school.fit(without=name)) if self._model.spec.judge else self._model
        )
        return site(self._data, name).corpus(model)


def _rates(places: Sequence[Any]) -> str:
    return " / ".join(f"{np.mean(np.array(places) <= top):.3f}" for top in _TOPS)


if __name__ == "__main__":
    every = [name for name in vars(Measures) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that docs/data.md describes")
    parser.add_argument("--only", nargs="+", choices=every, default=every)
    parser.add_argument("--model", default="default")
    parser.add_argument("--sheets", type=Path)
    given = parser.parse_args()
    measures = Measures(given.data, load_model(given.model), given.sheets)
    for chosen in given.only:
        getattr(measures, chosen)()
