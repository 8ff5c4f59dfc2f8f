"""Either side of a search as arrays, and what a search must know of the corpus as a whole."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from wed_core.arrays import Bools, Floats, Ints
from wed_core.byte_vectors import lengths
from wed_spark.corpus.state import State
from wed_spark.corpus.vocabulary import Bags, Vocabulary
from wed_spark.index.cells import cell_count, fit_cells, sample_size
from wed_spark.index.embedding import dimensions
from wed_spark.index.settings import IndexSettings, fit_body_floor
from wed_spark.index.vectors import ROWS_AT_ONCE, blended, to_matrix
from wed_spark.model.scorer import Scorer

# A query is compared with about so many vectors: all of a scope up to twice the size, and of a
# larger one those in its nearest cells.
COMPARED = 30_000
SAMPLE_BITS = 2**40 - 1


@dataclass(frozen=True)
class Layout:
    """The index's settings and centroids."""

    settings: IndexSettings
    centroids: Ints
    bodies: bool  # whether a stored post can have one
    sentences: bool  # whether the vectors are a sentence encoder's
    compared: int = field(default_factory=lambda: COMPARED)  # the driver's, also in a worker

    @classmethod
    def blank(cls, scorer: Scorer, bodies: bool) -> "Layout":
        """Return one cell for a model's vectors, fitted on nothing."""
        size = dimensions(scorer)
        return cls(
            IndexSettings(size), np.zeros((1, size), np.int8), bodies, bool(scorer.sentences)
        )

    @classmethod
    def of(cls, state: State) -> "Layout":
        """Return the cells of a state of format 2."""
        manifest, sentences = state.manifest, bool(state.model_spec().sentences)
        return cls(manifest.index, state.centroids(), bool(manifest.columns.body), sentences)

    @staticmethod
    def sampled(count: int) -> int:
        """Return the bound under which a post's `key & SAMPLE_BITS` puts it into the sample."""
        return (SAMPLE_BITS + 1) * sample_size(_cells(count)) // max(count, 1)

    def fitted(self, sample: pa.Table, count: int) -> "Layout":
        """Fit on the sampled posts of a corpus of `count`, whatever their order and ids."""
        rows = np.unique(sample["key"].to_numpy(), return_index=True)[1]
        _, bodies, vectors = vectors_of(sample, self.settings)
        centroids = fit_cells(vectors[rows], _cells(count))
        settings = replace(self.settings, cells=len(centroids), fitted_on=count)
        if bodies is not None:
            settings = replace(settings, body_floor=fit_body_floor(bodies[rows]))
        return replace(self, settings=settings, centroids=centroids)

    @property
    def rare(self) -> int:
        """How many posts a query may find by its rarest words."""
        return 200 if self.bodies else 50

    def nearest(self, top: int) -> int:
        """Return how many it finds by its vector. Between bodies the words weigh more."""
        return max(100 if self.bodies else 32, 2 * top)

    def probes(self, posts: int) -> int | None:
        """Return how many cells to search in a scope of so many posts; None for all of them."""
        cells = len(self.centroids)
        if cells == 1 or posts <= 2 * self.compared:
            return None
        return min(
            cells, max(math.ceil(cells * self.compared / posts), 2 * self.settings.probes, 16)
        )


def _cells(count: int) -> int:
    return 1 if count <= 2 * COMPARED else cell_count(count)


def vectors_of(posts: pa.Table, settings: IndexSettings) -> tuple[Ints, Ints | None, Ints]:
    """Return the vectors of the titles, of the bodies if there is any, and those of the index."""
    titles = to_matrix(posts["vector"], settings.dimensions)
    if posts["body_vector"].null_count == len(posts):
        return titles, None, titles
    bodies = to_matrix(posts["body_vector"], settings.dimensions)
    return titles, bodies, blended(titles, bodies, settings.body_weight)


@dataclass(frozen=True)
class Posts:
    """Posts that can be scored, from the columns that `index.embedding.describe` gives."""

    titles: Ints  # (posts, dimensions), as are the next two
    bodies: Ints | None
    vectors: Ints
    lengths: Floats  # of `vectors`
    with_body: Bools
    bags: Bags
    rare: tuple[Ints, Ints]  # an entry a rare word of a post: the post's row, and the word
    selves: Ints | None  # equal for a query and the stored copy of it

    @classmethod
    def of(
        cls, posts: pa.Table, layout: Layout, vocabulary: Vocabulary, bags: Bags | None = None
    ) -> "Posts":
        """Unpack and weigh. `bags` are the posts' own, if they are at hand."""
        weighed, rows, words = vocabulary.weighed(bags or Bags.of(posts), layout.rare)
        selves = posts["self"].to_numpy() if "self" in posts.column_names else None
        titles, bodies, vectors = vectors_of(posts, layout.settings)
        blocks = np.array_split(vectors, 1 + len(posts) // ROWS_AT_ONCE)
        sizes = np.concatenate([lengths(block.astype(np.float32)) for block in blocks])
        with_body: Bools = np.zeros(len(posts), bool) if bodies is None else np.any(bodies, axis=1)
        return cls(titles, bodies, vectors, sizes, with_body, weighed, (rows, words), selves)

    def __len__(self) -> int:
        return len(self.titles)
