"""Every query's matches: those that `search` gives."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from wed_spark.engine.ranking import Aim
from wed_spark.engine.statistics import Tenants
from wed_spark.match.sides import Side
from wed_spark.model.encoder import OK, STATUSES
from wed_spark.questions.describing import Describer
from wed_spark.questions.names import name_of
from wed_spark.questions.searching import Search
from wed_spark.runtime.columns import named
from wed_spark.tables.columns import key

OUTPUT = [
    "id", "rank", "match_id", "match_text", "cluster_id", "wed_relevance", "wed_score",
    "wed_duplicate", "wed_conflict", "wed_status", "wed_suggested", "wed_reasons",
]  # fmt: skip
_ASKED = "id", "text", "status", "scope", "subject", "lead"


@dataclass(frozen=True)
class Matching:
    """Finds the best stored questions of each query."""

    describer: Describer
    tenants: Tenants
    aim: Aim
    queries: Side
    stored: Side
    shared_ids: bool = True  # row numbers of different files say nothing of each other

    @cached_property
    def search(self) -> Search:
        """A query meets the posts from before its time, and never its own stored copy."""
        queries, stored = (
            side.rows.where(F.col("status") == OK).withColumn("self", itself())
            for side in (self.queries, self.stored)
        )
        queries = queries if self.shared_ids else queries.withColumn("self", F.lit(-1).cast("long"))
        limits = {"limit": F.lit(2**62), "exact": F.lit(False), "since": F.lit(-np.inf)}
        queries = queries.withColumns(limits | {"until": F.coalesce("time", F.lit(np.inf))})
        stored, count = stored.withColumn("group", F.col("cluster")), self.queries.count
        bodies = bool(self.queries.columns.body or self.stored.columns.body)
        return Search(self.describer, self.tenants, self.aim, queries, count, stored, bodies)

    def rows(self) -> DataFrame:
        """Return a row for each match, or for a query without any. `published` tidies them."""
        work, count = self.describer.work, self.queries.count
        asked = self.queries.rows.select(
            F.col("seq").alias("a"), *_ASKED, *_carried(self.queries.rows, "own")
        )
        stored = self.stored.rows.select(
            F.col("seq").alias("b"),
            F.col("id").alias("match_id"),
            F.col("text").alias("match_text"),
            "cluster",
            "cluster_id",
            *_carried(self.stored.rows, "theirs"),
        )
        found = self.search.judged(self.search.shortlists())
        found = stored.join(work.lookup(found, 10 * count * self.aim.top), "b")
        both = work.spread(asked, count, "a").join(
            work.spread(found, count, "a").hint("merge"), "a", "left"
        )
        return work.keep(both.sortWithinPartitions("a", "rank"))


def itself() -> Column:
    """Return what is equal for a query and its stored copy."""
    return F.xxhash64(name_of(F.col("id")), "text")


def _carried(rows: DataFrame, name: str) -> list[Column]:
    return [F.col("carried").alias(name)] if "carried" in rows.columns else []


def published(rows: DataFrame, top: int) -> DataFrame:
    """Return the rows of matches/. A carried column whose name is taken gets a prefix."""
    renamed = {
        f"wed_{name}": F.col(name)
        for name in ("relevance", "score", "duplicate", "suggested", "reasons")
    }
    renamed["wed_conflict"] = F.col("stop")
    renamed["wed_status"] = named(F.col("status"), STATUSES)
    cells, taken = [F.col(name) for name in OUTPUT], set(OUTPUT)
    for struct, prefix in (("own", "query_"), ("theirs", "match_")):
        for name in rows.select(f"{struct}.*").columns if struct in rows.columns else ():
            free = name
            while key(free) in taken:
                free = prefix + free
            taken.add(key(free))
            cells.append(F.col(struct)[name].alias(free))
    return shown(rows, top).withColumns(renamed).select(*cells)


def shown(rows: DataFrame, top: int) -> DataFrame:
    """Leave out the matches that were found only to be measured."""
    return rows.where(F.col("rank").isNull() | (F.col("rank") <= top))
