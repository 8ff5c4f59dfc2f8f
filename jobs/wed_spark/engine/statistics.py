"""What is known of each tenant: how many of its posts have each word and passage, and its cells.

Counts add and subtract, so shards and nights can be counted apart.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wed_core.arrays import Ints

# The terms that a tenant keeps. The rarest beyond count as in one post.
_TERMS_AT_FIRST, _TERMS_A_POST, _MOST_TERMS = 5_000, 10, 500_000
TENANTS = pa.schema(
    [
        ("scope", pa.string()),
        ("posts", pa.int64()),
        ("terms", pa.binary()),
        ("counts", pa.binary()),
        ("fitted_on", pa.int64()),
        ("regions", pa.int32()),
        ("cells", pa.int32()),
        ("centroids", pa.binary()),
    ]
)


@dataclass(frozen=True)
class Tenant:
    """Its posts were last described, and its cells fitted, when it had `fitted_on` of them."""

    posts: int = 0
    terms: Ints = field(default_factory=lambda: np.zeros(0, np.uint32))  # rising
    counts: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    fitted_on: int = 0
    regions: int = 1
    centroids: Ints = field(default_factory=lambda: np.zeros((1, 0), np.int8))

    @property
    def outgrown(self) -> bool:
        """Whether it has doubled since it was fitted."""
        return self.posts >= max(2 * self.fitted_on, 1)

    def posts_with(self, terms: Ints) -> Ints:
        """Return how many posts have each term: at least the one that asks."""
        if not len(self.terms):
            return np.ones(len(terms), np.int32)
        at = np.minimum(self.terms.searchsorted(terms), len(self.terms) - 1)
        return np.where(self.terms[at] == terms, self.counts[at], 1)

    def negated(self) -> "Tenant":
        """Return the counts that take these posts out again."""
        return replace(self, posts=-self.posts, counts=-self.counts)

    def refitted(self) -> "Tenant":
        """Return it as it is when its posts are described afresh, before it has cells."""
        return Tenant(self.posts, self.terms, self.counts, self.posts)

    def with_a_guest(self) -> "Tenant":
        """Return the counts that describe a query as if it had been added."""
        return replace(self, posts=self.posts + 1, counts=self.counts + 1)

    def part(self, number: int, parts: int) -> "Tenant":
        """Return one of so many parts that add up to it, and share no term."""
        own = self.terms % parts == number
        return Tenant(self.posts * (number == 0), self.terms[own], self.counts[own])

    def commonest(self, most: int = _MOST_TERMS) -> "Tenant":
        """Keep the terms with the greatest counts, of either sign. Ties go to the lower hash."""
        kept = np.flatnonzero(self.counts)
        if len(kept) > most:
            kept = np.sort(kept[np.argsort(-np.abs(self.counts[kept]), kind="stable")[:most]])
        return replace(self, terms=self.terms[kept], counts=self.counts[kept])

    def contenders(self, share: float, most: int = _MOST_TERMS) -> "Tenant":
        """Of such a share of the `part`s, keep the terms that may be among the commonest of all.

        A hash deals those out evenly, so the chance that one is lost is under 1e-100.
        """
        return self.commonest(min(most, round(1.5 * share * most) + 1_000))

    def bounded(self) -> "Tenant":
        """Keep as many terms as a tenant of this size may."""
        most = min(_TERMS_AT_FIRST + _TERMS_A_POST * self.posts, _MOST_TERMS)
        return replace(self, counts=np.maximum(self.counts, 0)).commonest(max(most, 0))


Tenants = Mapping[str, Tenant]


def added(parts: Iterable[tuple[str, Tenant]]) -> dict[str, Tenant]:
    """Sum the counts of each scope. The first part of each brings the cells."""
    by_scope = defaultdict(list)
    for scope, part in parts:
        by_scope[scope].append(part)
    return {scope: _sum(some) if len(some) > 1 else some[0] for scope, some in by_scope.items()}


def tonights(stored: Tenants, changes: Tenants) -> tuple[dict[str, Tenant], set[str]]:
    """Add a night's counts. Return them, and the scopes whose posts are now described afresh."""
    sums = added(
        [*((scope, stored[scope]) for scope in changes if scope in stored), *changes.items()]
    )
    outgrown = {scope for scope, tenant in sums.items() if tenant.outgrown}
    known = {**stored} | {
        s: (t.refitted() if s in outgrown else t).bounded() for s, t in sums.items()
    }
    return {scope: known[scope] for scope in sorted(known) if known[scope].posts > 0}, outgrown


def _sum(parts: list[Tenant]) -> Tenant:
    terms, which = np.unique(np.concatenate([p.terms for p in parts]), return_inverse=True)
    counts = np.bincount(which, np.concatenate([p.counts for p in parts]), len(terms))
    posts = sum(part.posts for part in parts)
    return replace(parts[0], posts=posts, terms=terms, counts=counts.astype(np.int32))


def to_table(tenants: Iterable[tuple[str, Tenant]]) -> pa.Table:
    """Return a row a tenant, as a state stores them and as they travel between tasks."""
    rows = [
        (scope, t.posts, t.terms.tobytes(), t.counts.tobytes(), t.fitted_on, t.regions,
         len(t.centroids), t.centroids.tobytes())
        for scope, t in tenants
    ]  # fmt: skip
    return pa.Table.from_pylist([dict(zip(TENANTS.names, r, strict=True)) for r in rows], TENANTS)


def from_table(table: pa.Table | pa.RecordBatch) -> Iterator[tuple[str, Tenant]]:
    """Undo `to_table`."""
    for row in table.to_pylist():
        terms, counts = np.frombuffer(row["terms"], "<u4"), np.frombuffer(row["counts"], "<i4")
        centroids = np.frombuffer(row["centroids"], np.int8).reshape(row["cells"], -1)
        yield (
            row["scope"],
            Tenant(row["posts"], terms, counts, row["fitted_on"], row["regions"], centroids),
        )


def rows_by_scope(scopes: pa.Array | pa.ChunkedArray) -> dict[str, Ints]:
    """Return the rows of each scope, rising."""
    names = pc.unique(scopes)
    codes = np.asarray(pc.index_in(scopes, names))
    ends = np.cumsum(np.bincount(codes))
    return dict(zip(names.to_pylist(), np.split(codes.argsort(kind="stable"), ends), strict=False))
