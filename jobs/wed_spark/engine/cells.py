"""Cut a tenant's space into cells, by k-means. A post lives in its nearest, and searches a few.

Neighbouring cells make a region, which is as much as one task holds.
"""

import math
from dataclasses import replace

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from wed_core.arrays import Floats, Ints
from wed_core.byte_vectors import lengths, quantised
from wed_spark.engine.sorting import best_first, under_the_best
from wed_spark.engine.statistics import Tenant, Tenants, rows_by_scope
from wed_spark.engine.vectors import ROWS_AT_ONCE, VECTORS, search_vectors, units

# A post's own cell, those that it searches, and their regions.
LOCATED = pa.schema({"cell": pa.int32(), "cells": pa.binary(), "regions": pa.list_(pa.int32())})
_ONE_CELL_UNDER = 40_000
REGION_BYTES, TITLE_BYTES, BODY_BYTES = 64 * 2**20, 400, 1_600  # of described posts
_COMPARED, _FEWEST_PROBES = 8_000, 16  # the vectors that a query meets, and its cells
_SAMPLE_PER_CELL, _MAX_SAMPLE = 40, 200_000
SAMPLE_BITS = 2**40 - 1
_ROUNDS, _POLISHING_PRODUCTS = 8, 10**9
_PRODUCTS_AT_ONCE = 2**20


def cell_count(questions: int) -> int:
    """Grow with the root of the corpus, so that choosing cells costs what searching them does."""
    return 1 if questions < _ONE_CELL_UNDER else round(2.5 * math.sqrt(questions))


def probe_count(tenant: Tenant) -> int:
    """Return how many cells a query searches."""
    cells = len(tenant.centroids)
    return min(cells, max(_FEWEST_PROBES, cells * _COMPARED // max(tenant.fitted_on, 1)))


def regions_of(cells: Ints, tenant: Tenant) -> Ints:
    """Return the region of each cell."""
    return cells.astype(np.int64) * tenant.regions // len(tenant.centroids)


def sample_bound(tenant: Tenant) -> int:
    """Return what `key & SAMPLE_BITS` is under for the posts that its cells are fitted on."""
    cells = cell_count(tenant.posts)
    size = min(cells * _SAMPLE_PER_CELL, _MAX_SAMPLE) if cells > 1 else 0  # the driver holds them
    return (SAMPLE_BITS + 1) * size // max(tenant.posts, 1)


def with_cells(tenant: Tenant, sample: pa.Table) -> Tenant:
    """Fit a tenant's cells on its sampled posts, whatever their order and their ids."""
    rows = np.unique(sample["key"].to_numpy(), return_index=True)[1]
    centroids = fit_cells(search_vectors(sample)[rows], cell_count(tenant.posts))
    with_body = 1 - sample["body_vector"].take(rows).null_count / len(rows)
    size = TITLE_BYTES + BODY_BYTES * with_body + len(sample["embedding"][0].as_py() or b"")
    regions = 1 + int(tenant.posts * size / REGION_BYTES)
    return replace(tenant, regions=min(regions, len(centroids)), centroids=centroids)


def cells_of(posts: pa.Table, tenants: Tenants) -> Ints:
    """Return the cell of each described post."""
    cells = np.zeros(len(posts), np.int32)
    for scope, rows in rows_by_scope(posts["scope"]).items():
        if len(centroids := tenants.get(scope, Tenant()).centroids) > 1:
            vectors = search_vectors(posts.select(VECTORS).take(rows))
            cells[rows] = nearest_cells(vectors, centroids, 1)[:, 0]
    return cells


def probed(posts: pa.Table, tenants: Tenants) -> list[pa.Array]:
    """Return the columns of `LOCATED` for described posts."""
    own, cells = np.zeros(len(posts), np.int32), np.full(len(posts), None)
    visits = np.zeros((len(posts), max((t.regions for t in tenants.values()), default=1)), bool)
    for scope, rows in rows_by_scope(posts["scope"]).items():
        if len((tenant := tenants.get(scope, Tenant())).centroids) == 1:
            visits[rows, 0] = True
            continue
        vectors = search_vectors(posts.select(VECTORS).take(rows))
        found = nearest_cells(vectors, tenant.centroids, probe_count(tenant))
        own[rows], cells[rows] = found[:, 0], [row.tobytes() for row in found]
        visits[rows[:, None], regions_of(found, tenant)] = True
    regions = np.r_[0, visits.sum(axis=1).cumsum()], visits.nonzero()[1].astype(np.int32)
    return [pa.array(own), pa.array(cells, pa.binary()), pa.ListArray.from_arrays(*regions)]


def fit_cells(sample: Ints, cells: int) -> Ints:
    """Return about so many centroids. The sample must be in a random order.

    Regions are fitted first and then cut up. That is far quicker than one k-means, and gives
    neighbouring cells neighbouring numbers, so that a search stays within few tasks.
    """
    if cells <= 1 or len(sample) < 2 * cells:
        return np.zeros((1, sample.shape[1]), np.int8)
    sample = _without_common_directions(sample)
    regions = _k_means(sample, sample[: math.isqrt(cells)], _ROUNDS)
    region_of = nearest_cells(sample, regions, 1)[:, 0]
    parts = (sample[region_of == region] for region in np.unique(region_of))
    centroids = np.concatenate(
        [
            _k_means(part, part[: math.ceil(cells * len(part) / len(sample))], _ROUNDS)
            for part in parts
        ]
    )
    return _k_means(sample, centroids, min(3, _POLISHING_PRODUCTS // (len(sample) * cells)))


def _without_common_directions(sample: Ints) -> Ints:
    """Take out the directions in which all texts vary most: "how do I" against "what is the".

    Duplicates differ in just those. Centroids fitted without them are blind to them, and a
    search then needs an eighth of the cells for the same recall.
    """
    blocks = np.array_split(sample, 1 + len(sample) // ROWS_AT_ONCE)
    with threadpool_limits(1):  # or the order of the sums would vary between machines
        spread = sum(rows.T @ rows for rows in map(units, blocks))
        common = np.linalg.eigh(spread)[1][:, ::-1][:, : sample.shape[1] // 12]
        rest = (rows - rows @ common @ common.T for rows in map(units, blocks))
        return np.concatenate([quantised(rows) for rows in rest])


def _k_means(sample: Ints, centroids: Ints, rounds: int) -> Ints:
    """A centroid that gets no vector is dropped."""
    for _ in range(rounds):
        cell_of = nearest_cells(sample, centroids, 1)[:, 0]
        order = np.argsort(cell_of, kind="stable")
        members = np.split(order, np.flatnonzero(np.diff(cell_of[order])) + 1)
        centroids = quantised(np.array([units(sample[rows]).sum(axis=0) for rows in members]))
    return centroids


def nearest_cells(vectors: Ints, centroids: Ints, count: int) -> Ints:
    """Return each vector's nearest cells, in order: (vectors, count). Ties go to the first."""
    centres, count = centroids.astype(np.float32), min(count, len(centroids))
    if len(centroids) == 1 or not vectors.any():  # blank posts alone have not even a width
        return np.tile(np.arange(count, dtype=np.int32), (len(vectors), 1))
    scale, step = 1 / lengths(centres), max(256, _PRODUCTS_AT_ONCE // len(centres))
    cells = np.zeros((len(vectors), count), np.int32)
    for start in range(0, len(vectors), step):
        nearness = vectors[start : start + step].astype(np.float32) @ centres.T
        nearness *= scale
        cells[start : start + step] = _best_columns(nearness, count)
    return cells


def _best_columns(values: Floats, count: int) -> Ints:
    if count == 1:
        return values.argmax(axis=1)[:, None]
    hits = np.flatnonzero(values >= under_the_best(values, count)[:, None])
    row, column = np.divmod(hits, values.shape[1])
    order = best_first(row, values.ravel()[hits], column)
    return column[order][row.searchsorted(np.arange(len(values)))[:, None] + np.arange(count)]
