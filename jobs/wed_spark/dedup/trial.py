"""Search a sample of many questions by brute force, to learn how far the index must look."""

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from wed_core.arrays import Ints
from wed_spark.dedup.candidates import MOST_AUDITED, Candidates
from wed_spark.dedup.indexing import lottery
from wed_spark.dedup.neighbours import Queries
from wed_spark.dedup.work import collected
from wed_spark.index.reach import DEEPEST, Reach, Trial, aim_for, probes_to_meet

_TRIED = 3_000
_PRODUCTS_A_PAIR = 600  # so many cosines take as long as a pair's WED; trees triple that
_PRODUCTS_A_PROBE = 100  # and so many as bringing a question to a cell


def learnt_reach(found: Candidates) -> tuple[Reach, list[int]]:
    """Return the reach, and those of a second sample that have a match, to check it by."""
    index, size = found.judge.index, _TRIED + MOST_AUDITED
    drawn = found.queries.where(lottery(size, found.count, draw=1))
    audited = lottery(MOST_AUDITED, found.count, draw=1).alias("audited")
    asked = collected(drawn.select("rank", audited, *index.vector_columns)).sort_by("rank")
    everything = Queries(drawn, size, Reach(DEEPEST))
    pairs = found.search([everything], found.targets(found.queries), every=True)
    match = found.judge.match.alias("match")
    judged = collected(pairs.select("a", "score", match, "cosine", "place", "b"))
    judged = judged.sort_by([("a", "ascending"), ("place", "ascending")])
    checking = pc.is_in(judged["a"], asked["rank"].filter(asked["audited"]).combine_chunks())
    matched = judged["a"].filter(pc.and_(checking, judged["match"])).unique().to_pylist()
    *columns, targets = (column.to_numpy() for column in judged.filter(pc.invert(checking)).columns)
    trial = Trial(*columns)
    probes = _probes(found, trial, asked, targets, pairs)
    cells, aim = len(index.centroids), aim_for(found.count)
    return trial.reach(probes, cells, _probe_cost(found), aim), matched


def _probes(
    found: Candidates, trial: Trial, asked: pa.Table, targets: Ints, pairs: DataFrame
) -> Ints:
    """Return how many cells it takes to find each of the trial's wanted pairs."""
    index, wanted = found.judge.index, trial.wanted()
    close = pairs.where(F.col("score") >= float(trial.scores[wanted].min(initial=1)))
    ranks = found.work.lookup(close.select(F.col("b").alias("rank")), len(targets))
    met = found.targets(found.queries).join(ranks, "rank", "left_semi")
    known = collected(met.select("rank", *index.vector_columns)).sort_by("rank")
    a = asked["rank"].to_numpy().searchsorted(trial.questions[wanted])
    b = known["rank"].to_numpy().searchsorted(targets[wanted])
    return probes_to_meet(index.vectors(asked), index.vectors(known), a, b, index.centroids)


def _probe_cost(found: Candidates) -> float:
    """Return the pairs that could be scored while a question searches one cell."""
    earlier = (found.count / 2 + found.stored_count) / len(found.judge.index.centroids)
    products = earlier + _PRODUCTS_A_PROBE
    return products / (_PRODUCTS_A_PAIR * (3 if found.judge.shipped.spec.boosted else 1))
