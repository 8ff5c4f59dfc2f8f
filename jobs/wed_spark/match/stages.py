"""What the workers do, from Arrow batches to Arrow batches. `a` is a query's seq, `b` a post's."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from wed_core.arrays import Ints
from wed_spark.corpus.relevance import CANDIDATE, Candidates, merged, rank, shortlist
from wed_spark.corpus.shelf import Queries, Shelf
from wed_spark.index.vectors import packed, to_column, unpacked
from wed_spark.model.encoder import as_arrow
from wed_spark.runtime.progress import Count
from wed_spark.runtime.shipping import Shipped

Batches = Iterable[pa.RecordBatch]
FOUND = "a long, pairs binary"
SHORTLISTED = "a long, b long, pairs binary"
RANKED = (
    "a long, b long, rank int, relevance double, score double, duplicate boolean, conflict byte"
)


def found_on(shelf: Shelf, seqs: Ints, queries: Queries, top: int) -> Iterator[pa.RecordBatch]:
    """Yield `FOUND`: a row for each query that has candidates here, since rows cost Spark dear."""
    for pairs in shelf.candidates(queries, top):
        asking, counts = np.unique(pairs["query"], return_counts=True)
        lists = packed(pairs.view(np.uint8), counts * CANDIDATE.itemsize, counts > 0)
        yield pa.RecordBatch.from_arrays([pa.array(seqs[asking]), lists], ["a", "pairs"])


def shortlisted(batches: Batches, nearest: int, top: int) -> Iterator[pa.RecordBatch]:
    """From `FOUND`, sorted by query, yield `SHORTLISTED`."""
    for rows in _whole_queries(batches):
        seqs, pairs = _candidates(rows)
        pairs = shortlist(merged(pairs, nearest), top)
        each = to_column(pairs.view(np.uint8).reshape(-1, CANDIDATE.itemsize))
        columns = [pa.array(seqs[pairs["query"]]), pa.array(pairs["seq"].copy()), each]
        yield pa.RecordBatch.from_arrays(columns, ["a", "b", "pairs"])


@dataclass(frozen=True)
class Ranker:
    """The model's part. It goes to the workers, so it holds no session."""

    shipped: Shipped
    top: int
    progress: Count

    def on_shelf(self, shelf: Shelf, asked: pa.Table) -> Iterator[pa.RecordBatch]:
        """Yield `RANKED` for some queries, given a shelf of the whole corpus."""
        seqs, titles = asked["seq"].to_numpy(), as_arrow(asked["text"])
        for pairs in shelf.candidates(Queries.of(asked, shelf.layout, shelf.vocabulary), self.top):
            pairs = shortlist(pairs, self.top)
            stored = shelf.rows["text"].take(shelf.rows_of(pairs["seq"]))
            yield self._ranked(seqs, pairs, titles.take(pairs["query"].copy()), as_arrow(stored))

    def with_texts(self, batches: Batches) -> Iterator[pa.RecordBatch]:
        """From `SHORTLISTED`, with both titles and sorted by query, yield `RANKED`."""
        for rows in _whole_queries(batches):
            yield self._ranked(*_candidates(rows), as_arrow(rows["left"]), as_arrow(rows["right"]))

    def _ranked(
        self, seqs: Ints, pairs: Candidates, left: pa.Array, right: pa.Array
    ) -> pa.RecordBatch:
        best = rank(
            self.shipped.scorer(), pairs, left, right, self.top, self.shipped.spec.threshold
        )
        self.progress.add(int(np.count_nonzero(best.ranks == 1)))
        columns = (
            seqs[pairs["query"][best.rows]], pairs["seq"][best.rows], best.ranks.astype(np.int32),
            best.relevance, best.score, best.duplicate, best.conflict,
        )  # fmt: skip
        names = [field.split()[0] for field in RANKED.split(",")]
        return pa.RecordBatch.from_arrays(list(map(pa.array, columns)), names)


def _candidates(rows: pa.Table) -> tuple[Ints, Candidates]:
    """Return the queries' seqs, and their candidates with `query` counting among those."""
    seqs, which = np.unique(rows["a"].to_numpy(), return_inverse=True)
    content, bounds = unpacked(rows["pairs"], np.uint8)
    pairs = content.copy().view(CANDIDATE)
    pairs["query"] = np.repeat(which, np.diff(bounds) // CANDIDATE.itemsize)
    return seqs, pairs


def _whole_queries(batches: Batches) -> Iterator[pa.Table]:
    """Cut sorted rows anew, so that no query's lie in two pieces."""
    held: list[pa.RecordBatch] = []
    for batch in filter(len, batches):
        seqs = batch["a"].to_numpy()
        if last := int(seqs.searchsorted(seqs[-1])):
            yield pa.Table.from_batches([*held, batch[:last]])
            held = []
        held.append(batch[last:])
    if held:
        yield pa.Table.from_batches(held)
