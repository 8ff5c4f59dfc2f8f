"""Count each tenant's words, describe its posts by those counts, and fit its cells."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from wed_spark.engine import statistics
from wed_spark.engine.cells import LOCATED, SAMPLE_BITS, probed, sample_bound, with_cells
from wed_spark.engine.cleaning import entered
from wed_spark.engine.posts import describe, tally
from wed_spark.engine.statistics import TENANTS, Tenant, Tenants, added, from_table, to_table
from wed_spark.engine.vectors import VECTORS
from wed_spark.errors import WedError
from wed_spark.model.encoder import OK
from wed_spark.model.language import Languages, warn_if_foreign
from wed_spark.model.loading import Model
from wed_spark.questions.stored import DESCRIBED
from wed_spark.questions.work import Work, collected, nullable
from wed_spark.runtime.batches import Batches, broadcast, chunks
from wed_spark.runtime.progress import counting
from wed_spark.runtime.sessions import is_connect
from wed_spark.runtime.shipping import Shipped, ship

_LOCATED = from_arrow_schema(LOCATED)
MAX_TERMS = 50_000_000  # of all tenants: the driver and each worker hold them, at 8 bytes each
_POSTS_AT_ONCE, _BYTES_AT_ONCE = 50_000, 24 * 2**20


@dataclass(frozen=True)
class Describer:
    """It takes posts with `scope`, `text`, `body` and `raw`: as typed, and not yet as stored."""

    work: Work
    model: Model
    shipped: Shipped
    markup: str | None
    embedded: int = 0  # the length of the `embedding` that each post brings, if it does

    @classmethod
    def of(cls, work: Work, model: Model, markup: str | None, embedded: int = 0) -> "Describer":
        """Send the model to the workers. `markup` names the column that is HTML."""
        return cls(work, model, ship(work.spark, model), markup, embedded)

    def counted(self, posts: DataFrame, count: int, stored: Tenants) -> tuple[Tenants, set[str]]:
        """Add `count` posts to the stored counts, or take out those that are `gone`.

        Return the tenants, and the scopes that have outgrown their descriptions and cells.
        """
        shipped, markup, shards = self.shipped, self.markup, self.work.tasks(count)

        def count_some(batches: Batches) -> Iterator[pa.RecordBatch]:
            for table in chunks(batches, _POSTS_AT_ONCE, _BYTES_AT_ONCE):
                table = _as_stored(table, markup)
                came = tally(shipped.scorer(), table.filter(pc.invert(table["gone"])))
                went = tally(shipped.scorer(), table.filter(table["gone"]))
                sums = added([*came.items(), *((s, t.negated()) for s, t in went.items())])
                for shard in range(shards):
                    rows = to_table((scope, t.part(shard, shards)) for scope, t in sums.items())
                    yield from rows.append_column("shard", pa.repeat(shard, len(rows))).to_batches()

        def add_up(batches: Batches) -> Iterator[pa.RecordBatch]:
            sums: dict[str, Tenant] = {}
            own: set[int] = set()
            for table in chunks(batches, _POSTS_AT_ONCE, _BYTES_AT_ONCE):
                sums = added([*sums.items(), *from_table(table)])
                own.update(table["shard"].unique().to_pylist())
            share = len(own) / shards
            yield from to_table((s, t.contenders(share)) for s, t in sums.items()).to_batches()

        schema = from_arrow_schema(TENANTS)
        posts = self.work.spread(
            posts.select("scope", "text", "body", "raw", "gone"), count, "text"
        )
        parts = posts.mapInArrow(count_some, StructType([*schema]).add("shard", "long"))
        sums = collected(self.work.spread(parts, count, "shard").mapInArrow(add_up, schema))
        changes = {scope: t.commonest() for scope, t in added(from_table(sums)).items()}
        tenants, outgrown = statistics.tonights(stored, changes)
        if sum(len(tenant.terms) for tenant in tenants.values()) > MAX_TERMS:
            raise WedError(
                f"The {len(tenants):,} tenants have over {MAX_TERMS:,} distinct words and passages "
                "to count, which is the limit. Give some of the tenants a state of their own."
            )
        return tenants, outgrown

    def described(
        self,
        posts: DataFrame,
        count: int,
        tenants: Tenants,
        then: Callable[[DataFrame], DataFrame] = lambda posts: posts,
    ) -> DataFrame:
        """Set the `DESCRIPTION` and `LOCATED` columns, and keep what `then` makes of the posts."""
        shipped, markup = self.shipped, self.markup
        posts = posts.withColumnRenamed("embedding", "brought") if self.embedded else posts
        known, posts = broadcast(self.work.spark, tenants), posts.drop(*DESCRIBED.names)
        seen = (
            []
            if is_connect(posts)
            else [posts.sparkSession.sparkContext.accumulator(0.0) for _ in Languages._fields]
        )
        with counting(self.work.spark, count, "questions") as progress:

            def describe_some(batches: Batches) -> Iterator[pa.RecordBatch]:
                for table in chunks(batches, _POSTS_AT_ONCE // 5, _BYTES_AT_ONCE):
                    table = describe(shipped.scorer(), _as_stored(table, markup), known())
                    if "brought" in table.schema.names:
                        at = table.schema.get_field_index("embedding")
                        table = table.set_column(at, "embedding", table["brought"])
                    progress.add(len(table))
                    for total, more in zip(seen, Languages.of(table["subject"]), strict=False):
                        total.add(more)
                    yield from _located(table, known())

            schema = nullable(StructType([*posts.schema, *DESCRIBED.fields[:-1], *_LOCATED]))
            posts = posts.mapInArrow(describe_some, schema).drop("raw", "brought")
            posts = self.work.keep(then(posts))
        warn_if_foreign(self.model, Languages(*map(int, (total.value for total in seen))))
        return posts

    def fitted(
        self, posts: DataFrame, tenants: Tenants, scopes: Collection[str]
    ) -> tuple[DataFrame, Tenants]:
        """Fit the cells of those of these scopes that need any. `posts` has all of theirs."""
        fitted = dict(tenants)
        for scope in sorted(scope for scope in scopes if sample_bound(tenants[scope])):
            drawn = F.col("key").bitwiseAND(SAMPLE_BITS) < sample_bound(tenants[scope])
            sample = posts.where(drawn & (F.col("scope") == scope) & (F.col("status") == OK))
            if len(found := collected(sample.select("key", *VECTORS))):
                fitted[scope] = with_cells(tenants[scope], found)
        if all(len(fitted[scope].centroids) == 1 for scope in scopes):
            return posts, fitted
        known, posts = cells_alone(self.work, fitted), posts.drop(*LOCATED.names)

        def locate(batches: Batches) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                yield from _located(pa.Table.from_batches([batch]), known())

        schema = StructType([*posts.schema, *_LOCATED])
        return self.work.keep(posts.mapInArrow(locate, schema)), fitted


def cells_alone(work: Work, tenants: Tenants) -> Callable[[], Tenants]:
    """Send the workers the tenants without their counts."""
    none = Tenant()
    bare = {s: replace(t, terms=none.terms, counts=none.counts) for s, t in tenants.items()}
    return broadcast(work.spark, bare)


def _as_stored(posts: pa.Table, markup: str | None) -> pa.Table:
    """Parse each text once: what it says about HTML may look like HTML."""
    raw = posts["raw"].to_numpy()
    both = pa.concat_tables([entered(posts.filter(raw), markup), posts.filter(~raw)])
    return both if raw.all() else both.take(np.argsort(np.argsort(~raw, kind="stable")))


def _located(posts: pa.Table, tenants: Tenants) -> list[pa.RecordBatch]:
    for name, values in zip(LOCATED.names, probed(posts, tenants), strict=True):
        posts = posts.append_column(name, values)
    return list(posts.combine_chunks().to_batches())
