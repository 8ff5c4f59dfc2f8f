"""A corpus too large for one worker, on many shelves, and two ways to bring the queries to them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from wed_core.arrays import Ints
from wed_spark.corpus.posts import SAMPLE_BITS, Layout
from wed_spark.corpus.shelf import COLUMNS, Queries, Shelf
from wed_spark.corpus.vocabulary import FEWEST_POSTS, MAX_WORDS, Bags, Vocabulary
from wed_spark.dedup.indexing import Index
from wed_spark.dedup.work import Work, collected
from wed_spark.match.sides import Side
from wed_spark.match.stages import FOUND, Batches, found_on
from wed_spark.runtime.batches import broadcast, chunks, shard_pieces
from wed_spark.runtime.progress import counting
from wed_spark.runtime.tasks import task_count

ASKED = ["seq", "scope", "self", "words", "body_words", "vector", "body_vector"]
QUERIES_AT_ONCE = 10_000
_WORDS = ["scope", "words", "body_words"]


@dataclass(frozen=True)
class Shelves:
    """The `count` stored `posts`, of which a shelf has `room` for so many."""

    work: Work
    posts: DataFrame
    count: int
    room: int
    layout: Layout
    vocabulary: Vocabulary

    @classmethod
    def of(cls, work: Work, posts: DataFrame, side: Side, blank: Layout, room: int) -> "Shelves":
        """Count the words and, unless a state brings its own, fit the cells."""
        if (layout := side.layout) is None:
            count = int(posts.count())  # on Connect 3.5 it is NumPy's, which columns refuse
            drawn = posts.where(F.col("key").bitwiseAND(SAMPLE_BITS) < Layout.sampled(count))
            sample = collected(drawn.select("key", "vector", "body_vector").dropDuplicates(["key"]))
            layout = blank.fitted(sample, count)
            index = Index(layout.settings, layout.centroids, layout.bodies)
            with counting(work.spark, count, "questions") as progress:
                narrow = posts.select("self", *(name for name in COLUMNS if name != "cell"))
                posts = index.located(work, narrow, 1, progress)
        posts = posts.select(*COLUMNS, "self")
        return cls(work, posts, side.count, room, layout, _vocabulary(posts, room))

    @property
    def _tasks(self) -> int:
        """Every shelf gives a query as many candidates as the whole would, so they are few."""
        return task_count(self.work.spark, self.count, least=max(1, self.room // 4), most=self.room)

    def scanned(self, queries: DataFrame, top: int) -> DataFrame:
        """Broadcast the queries, and leave the posts where they are."""
        layout, room, asked = (
            self.layout,
            self.room,
            collected(queries.select(*ASKED)).sort_by("scope"),
        )
        parts = (asked[at : at + QUERIES_AT_ONCE] for at in range(0, len(asked), QUERIES_AT_ONCE))
        blocks = [(p["seq"].to_numpy(), Queries.of(p, layout, self.vocabulary)) for p in parts]
        shared = broadcast(self.work.spark, (self.vocabulary, blocks))

        def scan(batches: Batches) -> Iterator[pa.RecordBatch]:
            vocabulary, blocks = shared()
            for posts in chunks(batches, room):
                shelf = Shelf(posts, layout, vocabulary)
                for seqs, block in blocks:
                    yield from found_on(shelf, seqs, block, top)

        return self.posts.coalesce(self._tasks).mapInArrow(scan, FOUND)

    def joined(self, queries: DataFrame, top: int) -> DataFrame:
        """Shard the posts by cell, and send each query to the shards that can hold its matches."""
        work, layout, room = self.work, self.layout, self.room
        shards = _Shards(layout, self._tasks, self._large_scopes())
        vocabulary = broadcast(work.spark, self.vocabulary)
        home = F.pmod(F.xxhash64("scope"), F.lit(shards.count)).cast("int")
        by_cell = (F.col("cell").cast("long") * shards.count / len(layout.centroids)).cast("int")
        posts = self.posts.withColumn(
            "shard", F.when(F.col("scope").isin(shards.large), by_cell).otherwise(home)
        )
        queries = queries.select(*ASKED)
        routes = queries.withColumn("home", home).mapInArrow(
            lambda batches: shards.routes(batches, vocabulary()), "seq long, shard int, word long"
        )
        routes = work.keep(routes)
        words = posts.where(F.col("scope").isin(shards.large)).select(*_WORDS, "shard")
        words = words.mapInArrow(lambda b: shards.rare_words(b, vocabulary), "word long, shard int")
        by_word = routes.where("shard < 0").drop("shard").join(words.distinct(), "word")
        routes = work.union(routes.where("shard >= 0"), by_word).select("seq", "shard").distinct()
        asking = queries.join(routes, "seq").withColumn("asks", F.lit(1))
        rows = work.union(posts.withColumn("asks", F.lit(0)), asking)

        def join(batches: Batches) -> Iterator[pa.RecordBatch]:
            for _, shard in groupby(
                shard_pieces(batches), key=lambda piece: piece["shard"][0].as_py()
            ):
                shelves: list[Shelf] = []
                for asks, some in groupby(shard, key=lambda piece: piece["asks"][0].as_py()):
                    if not asks:
                        shelves = [
                            Shelf(held, layout, vocabulary()) for held in chunks(some, 2 * room)
                        ]
                        continue
                    for asked in chunks(some, QUERIES_AT_ONCE):
                        block = Queries.of(asked, layout, vocabulary())
                        for shelf in shelves:
                            yield from found_on(shelf, asked["seq"].to_numpy(), block, top)

        # Hashing fills partitions unevenly, so there are more of them than shards.
        rows = rows.repartition(4 * shards.count, "shard").sortWithinPartitions("shard", "asks")
        return rows.mapInArrow(join, FOUND)

    def _large_scopes(self) -> list[str]:
        """Those that are searched by cell. Any other is searched whole, and lies in one shard."""
        sizes = self.posts.groupBy("scope").count().where(F.col("count") > self.layout.compared)
        return [row.scope for row in sizes.collect()]


@dataclass(frozen=True)
class _Shards:
    """It goes to the workers."""

    layout: Layout
    count: int
    large: list[str]

    def routes(self, batches: Batches, vocabulary: Vocabulary) -> Iterator[pa.RecordBatch]:
        """Yield the shards of each query's cells and, with a shard of -1, its rarest words."""
        for table in chunks(batches, QUERIES_AT_ONCE):
            queries, seqs = Queries.of(table, self.layout, vocabulary), table["seq"].to_numpy()
            spread = pc.is_in(table["scope"], pa.array(self.large, table["scope"].type)).to_numpy()
            yield _routes(seqs[~spread], table["home"].to_numpy()[~spread], 0)
            rows, words = queries.rarest
            yield _routes(seqs[rows[spread[rows]]], -1, words[spread[rows]])
            for rows, cells in (queries.scopes[s] for s in self.large if s in queries.scopes):
                visits = np.full((len(rows), self.count), cells is None)
                if cells is not None:
                    shards = cells.astype(np.int64) * self.count // len(self.layout.centroids)
                    np.put_along_axis(visits, shards, True, axis=1)
                asking, shard = np.nonzero(visits)
                yield _routes(seqs[rows[asking]], shard, 0)

    def rare_words(
        self, batches: Batches, vocabulary: Callable[[], Vocabulary]
    ) -> Iterator[pa.RecordBatch]:
        """Yield the shards in which each rare word stands."""
        for table in chunks(batches, QUERIES_AT_ONCE):
            rows, words = Bags.of(table).words.flat()
            rare = vocabulary().posts_with(words) <= self.layout.rare
            columns = words[rare].astype(np.int64), table["shard"].to_numpy()[rows[rare]]
            yield pa.RecordBatch.from_arrays(list(map(pa.array, columns)), ["word", "shard"])


def _routes(seqs: Ints, shards: Ints | int, words: Ints | int) -> pa.RecordBatch:
    columns = seqs, np.full(len(seqs), shards, np.int32), np.full(len(seqs), words, np.int64)
    return pa.RecordBatch.from_arrays(list(map(pa.array, columns)), ["seq", "shard", "word"])


def _vocabulary(posts: DataFrame, room: int) -> Vocabulary:
    def tally(batches: Batches) -> Iterator[pa.RecordBatch]:
        for table in chunks(batches, room):
            columns = [pa.array(column, pa.int64()) for column in Bags.of(table).tally()]
            yield pa.RecordBatch.from_arrays(columns, ["word", "posts"])

    counts = posts.select(*_WORDS).mapInArrow(tally, "word long, posts long")
    counts = counts.groupBy("word").agg(F.sum("posts").alias("posts"))
    commonest = counts.where(F.col("posts") >= FEWEST_POSTS).orderBy(F.desc("posts"), "word")
    found = collected(commonest.limit(MAX_WORDS))
    return Vocabulary.of(found["word"].to_numpy(), found["posts"].to_numpy())
