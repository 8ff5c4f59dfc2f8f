"""Corpora for the measurements of dedup, and what its states say about them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bench.data import quora, quora_half, spliced_questions
from wed_spark import load_model
from wed_spark.engine.candidates import Queries, Shelf
from wed_spark.engine.judge import Judge
from wed_spark.engine.ranking import Aim, ranked, shortlist
from wed_spark.state.files import ArrowPlace
from wed_spark.state.opening import current_rule, newest_run
from wed_spark.state.segments import read_segments

_FILLERS = "please now today really again quickly simply easily just also soon here".split()
_PLANTED = 5_000


def latest_run(state: Path) -> Path:
    """Return the folder of a state's newest run."""
    return state / str(json.loads((state / "latest.json").read_text())["path"])


def clusters(state: Path) -> pd.DataFrame:
    """Return every question's group, by id."""
    return pd.read_parquet(latest_run(state) / "clusters").set_index("id").sort_index()


def near_copies(count: int) -> pd.DataFrame:
    """One question, with six fillers at its end."""
    endings = np.random.default_rng(0).choice(_FILLERS, (count, 6))
    texts = [f"How do I reset my forgotten Facebook password {' '.join(end)}?" for end in endings]
    return pd.DataFrame({"qid": range(count), "question": texts})


def planted(data: Path, count: int) -> pd.DataFrame:
    """Spliced questions, with real ones in random places. Those have their Quora id as `origin`."""
    questions, pairs = spliced_questions(data, count).assign(origin=-1), _plants(data)
    ids = np.union1d(pairs.qid1, pairs.qid2)
    places = np.random.default_rng(0).choice(count, len(ids), replace=False)
    questions.loc[places, "question"] = (
        quora(data, "questions").set_index("qid").question[ids].values
    )
    questions.loc[places, "origin"] = ids
    return questions


def planted_recall(questions: pd.DataFrame, folder: Path) -> str:
    """Search the planted questions by brute force. Of its merges, what do index and run find?"""
    state = newest_run(ArrowPlace.of(folder))
    posts, tenants, (model, threshold) = read_segments(state), state.tenants(), current_rule(state)
    assert posts is not None
    posts = posts.append_column("self", posts["seq"]).append_column("group", posts["cluster"])
    shelf, seqs = Shelf(posts, tenants), posts["seq"].to_numpy()
    judge, aim = Judge(model.scorer()), Aim.to_merge(model.spec, threshold, bodies=False)
    real = posts.filter(np.isin(posts["id"], questions.query("origin >= 0").qid))
    ever = np.full(len(real), np.inf)
    for name, values in {"limit": real["seq"], "since": -ever, "until": ever}.items():
        real = real.append_column(name, pa.array(values))

    def merges(exact: bool) -> set[int]:
        found = shelf.candidates(Queries.of(real, tenants, aim.depth, exact), judge.nearness)
        pairs = shortlist(np.concatenate(list(found)), aim)
        rows = (shelf.by_age[seqs.searchsorted(pairs[side], sorter=shelf.by_age)] for side in "ab")
        best = ranked(judge, pairs, posts.take(next(rows)), posts.take(next(rows)), aim)
        return set(best.filter(best["duplicate"])["a"].to_pylist())

    due, merged = merges(True), real.filter(pc.field("seq") != pc.field("anchor"))["seq"]
    by_index, by_run = (
        len(due & found) / len(due) for found in (merges(False), {*merged.to_pylist()})
    )
    return (
        f"of {len(due):,} planted merges, the index finds {by_index:.3f} and the run {by_run:.3f}"
    )


def _plants(data: Path) -> pd.DataFrame:
    """Quora's labelled pairs that the default pair model is sure of."""
    model, pairs = load_model(), quora_half(data, odd=False)
    merged = model.overruled(0.95).verdicts(pairs.question1, pairs.question2).wed_duplicate
    return pairs[merged.to_numpy(bool)][:_PLANTED]
