"""Gather what a run's pages show. What reaches the driver has fixed limits."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from wed_spark.engine.judge import COLUMNS, DOUBTED
from wed_spark.questions.names import id_key
from wed_spark.questions.work import Work, collected, nullable
from wed_spark.report import survey as s
from wed_spark.report.bands import BARS_IN_A_STEP
from wed_spark.report.nights import date_of
from wed_spark.report.piles import sifted, tops
from wed_spark.report.run import Pages
from wed_spark.report.sheet import MAX_CELL, Post
from wed_spark.runtime.batches import Batches, chunks
from wed_spark.state.manifest import Columns
from wed_spark.storage.location import Location
from wed_spark.tables.columns import letters

_VALUE_SHOWN, _MOST_TASKS, _POSTS_AT_ONCE = 200, 8, 200_000
_MOST_ROW_BYTES = 4_000  # with a tenant's name and an id
_LISTED = "name", "size", "label", "seq", "scope", "anchor", "cluster", "group"
_CALL = "other", "score", "bar", "stop", "tonight", "ticket"
_UNDECIDED_FIRST = "if(measured is null, 0, 1e16d) + ticket"
# For each pile: who is in it, and what orders it.
_PILES = {
    s.MERGES: ("tonight and merged", "score"),
    s.DOUBTS: (f"stop = '{DOUBTED}'", _UNDECIDED_FIRST),
    s.SUGGESTED: ("true", "-offered"),
    s.SAMPLE: (f"in_a_band and not is_copy and not stop <=> '{DOUBTED}'", _UNDECIDED_FIRST),
    s.LARGEST: ("id = best_id", "-size"),
    s.RISING: ("id = best_id and last_7_days > greatest(previous_7_days, 1)", "-rise"),
    s.NEWEST: ("true", "-seq"),
    s.DECIDED: ("measured", "seq"),
}


@dataclass(frozen=True)
class Surveyor:
    """Reads the `questions`, and the groups/ and suggestions/ that the run's `folder` has."""

    work: Work
    questions: DataFrame
    folder: Location
    columns: Columns
    pages: Pages
    draw: int  # each deals other tickets

    def survey(self) -> s.Survey:
        """Count all posts, and fetch the top of each pile with the posts that those point to."""
        heights = [self.pages.limits.of_piles(n) for n in (0, len(self.pages.paged))]
        heights[0][s.DECIDED] = 2 * len(self.pages.measured)

        def sift(batches: Batches) -> Iterator[pa.RecordBatch]:
            held: list[pa.Table] = []
            for posts in chunks(batches, _POSTS_AT_ONCE):
                held = [sifted([*held, posts], heights)]
            yield from held[0].combine_chunks().to_batches() if held else ()

        rows = self._in_piles().coalesce(_MOST_TASKS)
        with self.work.batches_of(_MOST_ROW_BYTES):
            posts = sifted([collected(rows.mapInArrow(sift, nullable(rows.schema)))], heights)
        found, seqs = tops(posts, heights), posts["seq"].fill_null(0).to_numpy()
        shown = [at for (_, pile), rows in found.items() if pile != s.NEWEST for at in rows]
        whole = posts.take(pa.array(shown, pa.int64()))
        offers = self._offers(whole["suggested_for"].drop_null().to_pylist())
        cells = [
            s.Cell(*row) for row in _tuples(posts.filter(posts["posts"].is_valid()), s.Cell._fields)
        ]
        piles = {key: seqs[rows].tolist() for key, rows in found.items()}
        oldest = {who: some[-1] for (who, pile), some in piles.items() if pile == s.NEWEST and some}
        return s.Survey(cells, self._fetched(whole, offers, oldest), piles)

    def _table(self, name: str, columns: str) -> DataFrame:
        schema = columns.format(id=self.questions.schema["id"].dataType.simpleString())
        return self.work.spark.read.schema(schema).parquet((self.folder / name).literal)

    def _name(self, column: str) -> Any:
        return id_key(F.col(column), self.questions.schema["id"].dataType).cast("string")

    @cached_property
    def _named(self) -> DataFrame:
        return self.work.fitted(self.questions).withColumn("name", self._name("id"))

    @cached_property
    def _groups(self) -> DataFrame:
        counts = "size long, last_7_days long, previous_7_days long"
        groups = self._table("groups", "cluster_id {id}, best_id {id}, " + counts)
        return self.work.lookup(groups, self.pages.summary["groups"])

    def _with_places(self, posts: DataFrame) -> DataFrame:
        """Copies, and the members of a format 1 state, have no `near`."""
        bands = self.pages.bands
        bar = F.least(
            F.floor((F.col("score") - bands.threshold) / bands.width), F.lit(bands.stop - 1)
        )
        return posts.join(self._groups, "cluster_id", "left").withColumns({
            "group": self._name("cluster_id"),
            "size": F.expr("coalesce(size, 1)"),
            "label": F.expr("left(coalesce(nullif(trim(text), ''), subject, ''), 160)"),
            "other": F.expr("coalesce(near, nullif(anchor, seq))"),
            "bar": F.when(F.expr("score is not null and (near is not null or anchor != seq)"), bar),
            "ticket": F.shiftrightunsigned(F.xxhash64("id", F.lit(self.draw)), 11),
        })  # fmt: skip

    def _in_piles(self) -> DataFrame:
        """Return what `sifted` takes: no text. The sample has a pile for each `step` of scores."""
        work, pages = self.work, self.pages
        offers = work.fitted(self._table("suggestions", "id {id}, wed_score double"))
        offers = offers.groupBy("id").agg(F.max("wed_score").alias("offered"))
        rows = self._with_places(self._named).join(work.lookup(offers, work.size), "id", "left")
        named = {id: False for decision in pages.decisions for id in decision[:2]}
        named |= {id: True for decision in pages.measured for id in decision[:2]}
        if named:
            rows = rows.join(
                work.listed(named.items(), "name string, measured boolean"), "name", "left"
            )
        else:
            rows = rows.selectExpr("*", "boolean(null) as measured")
        rows = rows.withColumn("tenant", F.when(F.col("scope").isin(pages.paged), F.col("scope")))
        rows = rows.selectExpr(
            "*",
            "(near is null and score >= 1) <=> true as is_copy",
            "anchor != seq as merged",
            "cluster != seq as member",
            "offered is not null as suggested",
            "last_7_days - previous_7_days as rise",
            f"bar >= if(stop is null, {pages.bands.starts[0]}, 0) as in_a_band",
            f"2 * if(stop is null, floor(bar / {BARS_IN_A_STEP}), 999) + int(tonight) as step",
            "1L as posts",
        )
        piles = (
            f"if({who}, double({by}), null) as in_{pile}" for pile, (who, by) in _PILES.items()
        )
        name = "if(suggested, name, null) as suggested_for"
        return rows.selectExpr("seq", "anchor", "other", name, "step", *s.Cell._fields, *piles)

    def _offers(self, names: list[str]) -> dict[str, list[Any]]:
        """Return the suggestions for these posts, the best first."""
        columns = "id {id}, rank int, match_id {id}, wed_score double, reasons array<string>"
        rows = self._table("suggestions", columns).withColumn("name", self._name("id"))
        rows = rows.join(self.work.listed([(n,) for n in set(names)], "name string"), "name")
        rows = rows.select("name", "rank", self._name("match_id"), "wed_score", "reasons")
        offers = defaultdict(list)
        for name, _, *offer in sorted(rows.collect()) if names else ():
            offers[name].append(offer)
        return offers

    def _fetched(
        self, shown: pa.Table, offers: dict[str, list[Any]], oldest: dict[str, int]
    ) -> dict[int, s.Entry]:
        """Return the `shown` posts whole, with their best candidates and what they are offered.

        Those from each audience's `oldest` seq on are only listed.
        """
        seqs = {seq for row in _tuples(shown, ("seq", "anchor", "other")) for seq in row}
        names = {offer[0] for some in offers.values() for offer in some}
        rows = self._named
        for key, values, kind in (("seq", seqs - {None}, "long"), ("name", names, "string")):
            marks = self.work.listed([(v, True) for v in values], f"{key} {kind}, by_{key} boolean")
            rows = rows.join(marks, key, "left")
        own = {letters(n) for n in (self.columns.id, self.columns.text, self.columns.body) if n}
        carry = [name for name in self.columns.carry if letters(name) not in own]
        cells = (F.substring(F.col("carried")[n].cast("string"), 1, _VALUE_SHOWN) for n in carry)
        more = {name: F.col(name) for name in (*_CALL, *COLUMNS, "last_7_days", "previous_7_days")}
        more["body"] = F.substring("body", 1, MAX_CELL + 1)
        more["values"] = F.array(*cells).cast("array<string>")
        listed, whole = F.lit(False), F.expr("(by_seq or by_name) <=> true")
        for audience, seq in oldest.items():
            ours = F.lit(True) if audience == s.EVERYONE else F.col("scope") == audience
            listed |= ours & (F.col("seq") >= seq)
        in_full = (F.when(whole, cell).alias(name) for name, cell in more.items())
        rows = self._with_places(rows.where(whole | listed))
        posts = collected(rows.select(*_LISTED, whole.alias("whole"), *in_full))
        found = posts.filter(posts["whole"]).to_pylist()
        seq_of = {row["name"]: row["seq"] for row in found}

        def entry(row: dict[str, Any]) -> s.Entry:
            date = None if row["time"] is None else date_of(row["time"])
            text, carried = row["text"] or "", dict(zip(carry, row["values"], strict=True))
            return s.Entry(
                Post(row["name"], text[: MAX_CELL + 1], row["body"], carried, date, row["size"]),
                **{name: row[name] for name in (*_LISTED[2:], *_CALL)},
                weeks=(row["last_7_days"], row["previous_7_days"]),
                offers=[s.Offer(seq_of[id], *more) for id, *more in offers.get(row["name"], ())],
                described={name: row[name] for name in COLUMNS},
            )

        return {
            row[3]: s.Entry(Post(row[0], row[2], group_size=row[1]), *row[2:])
            for row in _tuples(posts, _LISTED)
        } | {row["seq"]: entry(row) for row in found}


def _tuples(rows: pa.Table, names: tuple[str, ...]) -> Iterator[tuple[Any, ...]]:
    return zip(*rows.select(names).to_pydict().values(), strict=True)
