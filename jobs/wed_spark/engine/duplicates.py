"""A corpus's groups in one process: the steps of a first night, on one shelf."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from threadpoolctl import threadpool_limits

from wed_core.arrays import Ints
from wed_spark.engine import evidence
from wed_spark.engine.candidates import Candidates, Queries, Shelf, candidates_of
from wed_spark.engine.cells import SAMPLE_BITS, cells_of, sample_bound, with_cells
from wed_spark.engine.grouping import MATCHES, ROUNDS, Grouping
from wed_spark.engine.judge import COLUMNS, Judge
from wed_spark.engine.posts import describe, tally
from wed_spark.engine.ranking import Aim, best_few, ranked
from wed_spark.engine.sorting import starts_of
from wed_spark.engine.statistics import Tenant, Tenants, rows_by_scope
from wed_spark.engine.vectors import VECTORS
from wed_spark.model.scorer import Scorer

QUERIES_AT_ONCE, PAIRS_AT_ONCE = 70_000, 20_000
_MOST_THREADS = 4


def described(scorer: Scorer, posts: pa.Table) -> tuple[pa.Table, dict[str, Tenant]]:
    """Count, describe and fit a whole corpus. Add its `DESCRIPTION` and `cell` to each post."""
    tenants = {scope: tenant.bounded().refitted() for scope, tenant in tally(scorer, posts).items()}
    return fitted(describe(scorer, posts, tenants), tenants)


def fitted(posts: pa.Table, counts: Tenants) -> tuple[pa.Table, dict[str, Tenant]]:
    """Fit the cells of a whole described corpus, and add each post's."""
    tenants = {scope: tenant.refitted() for scope, tenant in counts.items()}
    found = posts.select(["key", *VECTORS])
    tickets, present = found["key"].to_numpy() & SAMPLE_BITS, np.array(found["vector"].is_valid())
    for scope, rows in rows_by_scope(posts["scope"]).items():
        if len(drawn := rows[present[rows] & (tickets[rows] < sample_bound(tenants[scope]))]):
            tenants[scope] = with_cells(tenants[scope], found.take(drawn))
    return posts.append_column("cell", pa.array(cells_of(posts, tenants))), tenants


def grouped(judge: Judge, posts: pa.Table, tenants: Tenants, aim: Aim) -> Grouping:
    """Group described posts. Each is known by its row, and the older ones come first."""
    aim = replace(aim, top=0)
    every, first = np.arange(len(posts)), originals(posts)
    copies, zeros = every[first != every], np.zeros(np.count_nonzero(first != every))
    matches = [pa.table([copies, first[copies], zeros + 1, zeros == 0, zeros], MATCHES)]

    def judged(pairs: Candidates) -> int:
        found = [rows.filter(rows["duplicate"]) for rows in judged_pairs(judge, posts, pairs, aim)]
        matches.extend(rows.select(MATCHES) for rows in found)
        return sum(map(len, found))

    for pairs in shortlists(judge, posts, every[first == every], tenants, aim):
        judged(pairs)
    grouping = Grouping.of(pa.concat_tables(matches))
    for _ in range(ROUNDS):
        if not judged(candidates_of(grouping.doubts())):
            break
        grouping = Grouping.of(pa.concat_tables(matches))
    return grouping


def originals(posts: pa.Table) -> Ints:
    """Return, for each post, the row of the first in its scope with the same gist."""
    scopes = np.asarray(pc.index_in(posts["scope"], pc.unique(posts["scope"])))
    order = np.lexsort((gists := posts["gist"].to_numpy(), scopes))
    starts, first = starts_of(gists[order]) | starts_of(scopes[order]), np.empty_like(order)
    first[order] = order[starts][starts.cumsum() - 1]
    return first


def shortlists(
    judge: Judge, posts: pa.Table, rows: Ints, tenants: Tenants, aim: Aim
) -> Iterator[Candidates]:
    """Yield the shortlists that these rows have among the earlier of them."""
    own = dict.fromkeys(("seq", "limit", "self", "group", "anchor"), rows)
    own |= {"since": np.full(len(rows), -np.inf), "until": np.full(len(rows), np.inf)}
    names = ["scope", "cell", *evidence.COLUMNS]
    some = pa.table({n: posts[n].take(rows) for n in names} | own)
    shelf, step = Shelf(some, tenants), min(max(len(rows) // 12, 2_000), QUERIES_AT_ONCE)

    def search(start: int) -> Candidates:
        queries = Queries.of(some.slice(start, step), tenants, aim.depth)
        found = [best_few(pairs, aim) for pairs in shelf.candidates(queries, judge.nearness)]
        return np.concatenate([candidates_of(None), *found])

    # Searching needs no scorer and little of Python, so it runs ahead of whoever judges.
    with threadpool_limits(1), ThreadPoolExecutor(min(pa.cpu_count(), _MOST_THREADS)) as pool:
        yield from pool.map(search, range(0, len(rows), step))


def judged_pairs(judge: Judge, posts: pa.Table, pairs: Candidates, aim: Aim) -> Iterator[pa.Table]:
    """Yield `ranking.RANKED` for pairs of rows, which come by query."""
    rows = posts.select(COLUMNS)
    cuts = np.unique(pairs["a"].searchsorted(pairs["a"][PAIRS_AT_ONCE::PAIRS_AT_ONCE]))
    for some in filter(len, np.split(pairs, cuts)):
        yield ranked(judge, some, rows.take(some["a"].copy()), rows.take(some["b"].copy()), aim)
