from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.samples import corpus
from wed_spark import load_model
from wed_spark.engine.candidates import Depth, Queries, Shelf, candidates_of, merged
from wed_spark.engine.cells import (
    cell_count,
    cells_of,
    fit_cells,
    nearest_cells,
    probe_count,
    probed,
)
from wed_spark.engine.duplicates import described
from wed_spark.engine.judge import Judge
from wed_spark.engine.nearest import Asking, Search, Targets
from wed_spark.engine.posts import describe, tally
from wed_spark.engine.statistics import Tenant, added, from_table, to_table, tonights
from wed_spark.engine.vectors import search_vectors


@cache
def judge():
    return Judge(load_model().scorer())


def typed(count=400):
    rows = corpus(count)
    texts = rows.question + " x" + (rows.qid * 7_919 % 101).astype(str)
    bodies = [
        f"{t} Sent from the help desk portal." * (n % 3 > 0) for n, t in enumerate(texts[::-1])
    ]
    return pa.table(
        {"scope": np.where(rows.qid % 5, "a", "b"), "text": list(texts), "body": bodies}
    )


@cache
def shelved():
    """The larger tenant has cells and regions, as one of millions would."""
    posts, tenants = described(judge().scorer, typed())
    seq = np.arange(len(posts))
    centroids = fit_cells(search_vectors(posts), 40)
    tenants["a"] = replace(tenants["a"], centroids=centroids, regions=5, fitted_on=10**6)
    assert probe_count(tenants["a"]) < len(centroids)
    own = dict.fromkeys(("seq", "self", "limit"), seq) | dict.fromkeys(
        ("group", "anchor"), seq // 3 * 3
    )
    own |= {"time": seq * 86_400.0, "since": seq - np.inf, "until": seq + np.inf}
    own["cell"] = cells_of(posts, tenants)
    return pa.table({name: posts[name] for name in posts.schema.names} | own), tenants


@settings(max_examples=8)
@given(st.integers(0, 999), st.integers(2, 5), st.integers(1, 3))
def test_candidates_depend_on_neither_the_shelves_nor_the_batches(seed, shelves, batches):
    (posts, tenants), random = shelved(), np.random.default_rng(seed)

    def found(shelves, batches):
        parts = [candidates_of(None)]
        for stored in np.array_split(random.permutation(len(posts)), shelves):
            shelf = Shelf(posts.take(stored), tenants)
            for asking in np.array_split(random.permutation(len(posts)), batches):
                queries = Queries.of(posts.take(asking), tenants, Depth(4))
                parts += shelf.candidates(queries, judge().nearness)
        return sorted(merged(np.concatenate(parts), Depth(4))[["a", "b", "nearness"]].tolist())

    whole, scopes = found(1, 1), posts["scope"].to_pylist()
    assert found(shelves, batches) == whole and len(whole) > 5 * len(posts)
    assert all(b < a and scopes[a] == scopes[b] for a, b, _ in whole)


@given(st.integers(0, 999), st.integers(1, 6))
def test_the_nearest_are_those_of_a_plain_loop(seed, count):
    random = np.random.default_rng(seed)
    asked, stored = (random.integers(-2, 3, (n, 3)).astype(np.int8) for n in (12, 90))  # many tie
    seq, limit, since = np.arange(90), random.integers(0, 99, 12), random.uniform(-50, 50, 12)
    targets = Targets(stored, seq, seq, np.where(seq % 7, seq, np.nan))
    search = Search(Asking(asked, limit, np.arange(12), since, since + 60), targets, count)
    for rows in np.array_split(random.permutation(90), 3):
        search.meet(np.arange(12), np.sort(rows))
    queries, rows, _ = search.found()
    scale = 1 / np.sqrt(np.maximum((stored.astype(np.float32) ** 2).sum(axis=1), 1))
    for a in range(12):
        nearness = (stored.astype(np.float32) @ asked[a].astype(np.float32)) * scale
        fit = [
            b
            for b in range(min(limit[a], 90))
            if b != a and (b % 7 == 0 or since[a] <= b < since[a] + 60)
        ]
        assert rows[queries == a].tolist() == sorted(fit, key=lambda b: -nearness[b])[:count]


def test_cells_grow_with_the_root_of_a_corpus_and_hold_near_vectors_together():
    assert [cell_count(posts) for posts in (100, 10**6, 10**8)] == [1, 2_500, 25_000]
    random = np.random.default_rng(0)
    centres = random.normal(size=(30, 48)).repeat(60, axis=0)
    vectors = (30 * centres + random.normal(size=centres.shape)).astype(np.int8)
    cells = nearest_cells(vectors, fit_cells(random.permutation(vectors), 30), 3).reshape(30, 60, 3)
    assert (cells == cells[:, :1, :1]).any(axis=2).mean() > 0.95 and len(np.unique(cells)) > 20


def test_a_batch_of_blank_posts_finds_its_cells_in_a_large_tenant():
    blank = pa.table({"scope": ["a"], "text": [""], "body": [""]})
    tenants = shelved()[1]
    cell, cells, regions = probed(describe(judge().scorer, blank, tenants), tenants)
    assert cell.to_pylist() == [0] and regions[0][0].as_py() == 0
    assert len(cells[0].as_py()) == 4 * probe_count(tenants["a"])


def test_a_post_is_sent_to_the_regions_that_it_would_search_in_memory():
    posts, tenants = shelved()
    cell, _, regions = probed(posts, tenants)
    queries = Queries.of(posts, tenants, Depth(4))
    assert cell.to_pylist() == posts["cell"].to_pylist()
    for scope, (rows, _) in queries.scopes.items():
        visits = queries.visits(scope, tenants[scope])
        assert regions.take(rows).to_pylist() == [np.flatnonzero(v).tolist() for v in visits]


def flat(tenants):
    return {s: (t.posts, t.terms.tolist(), t.counts.tolist()) for s, t in tenants.items()}


@settings(max_examples=10)
@given(st.integers(0, 60))
def test_counts_add_subtract_and_travel(cut):
    scorer, posts = judge().scorer, typed(60)
    whole, early, late = (tally(scorer, some) for some in (posts, posts[:cut], posts[cut:]))
    shards = [(scope, t.part(n, 3)) for scope, t in late.items() for n in range(3)]
    assert flat(added(from_table(to_table([*early.items(), *shards])))) == flat(whole)
    gone = {scope: tenant.negated() for scope, tenant in late.items()}
    assert flat(tonights(whole, gone)[0]) == flat(early)


@pytest.mark.parametrize("parts", [1, 2, 8, 40, 64])
def test_shards_send_the_commonest_terms_of_all_and_not_many_more(parts):
    words = np.random.default_rng(0).integers(0, 5_000, (4_000, 12))
    texts = [" ".join(f"x{'x'.join(chr(97 + int(d)) for d in str(n))}" for n in r) for r in words]
    posts = pa.table({"scope": [""] * len(texts), "text": texts, "body": texts[::-1]})
    whole, most = tally(judge().scorer, posts)[""], 10_000
    sent = [("", whole.part(n, parts).contenders(1 / parts, most)) for n in range(parts)]
    assert len(whole.terms) > 4 * most
    assert flat({"": added(sent)[""].commonest(most)}) == flat({"": whole.commonest(most)})
    assert all(len(part.terms) <= 1.5 * most / parts + 1_001 for _, part in sent)


@pytest.mark.parametrize(("more", "outgrown"), [(9, set()), (10, {"a"})])
def test_a_tenant_is_described_afresh_once_it_has_doubled(more, outgrown):
    stored = {"a": Tenant(10, fitted_on=10), "b": Tenant(30, fitted_on=16)}
    assert tonights(stored, {"a": Tenant(more)})[1] == outgrown


def test_a_description_depends_on_no_other_post_in_its_batch():
    scorer, posts = judge().scorer, typed(40)
    tenants = tally(scorer, posts)
    alone = pa.concat_tables(describe(scorer, posts[n : n + 1], tenants) for n in range(40))
    assert alone.to_pylist() == describe(scorer, posts, tenants).to_pylist()
