"""The search by brute force, a query at a time: what `nearest` means, and the tests' oracle."""

import numpy as np

from wed_spark.index.nearest import NO_FLOOR, Points


def plain_nearest(
    queries: Points, targets: Points, count: int, floor: float = NO_FLOOR
) -> list[list[tuple[int, float]]]:
    """Return each query's nearest targets as (rank, cosine), best first."""
    found = []
    for query in range(len(queries)):
        near = []
        for target in range(len(targets)):
            a, b = queries.vectors[query].astype(float), targets.vectors[target].astype(float)
            cosine = float(a @ b / np.linalg.norm(a) / np.linalg.norm(b))
            probed = (
                queries.cells is None
                or targets.cells is None
                or targets.cells[target, 0] in queries.cells[query]
            )
            if queries.keys[query] == targets.keys[target]:
                cosine, probed = np.inf, True
            earlier = targets.ranks[target] < queries.ranks[query]
            same_scope = targets.scopes[target] == queries.scopes[query]
            if probed and earlier and same_scope and cosine >= floor:
                near.append((int(targets.ranks[target]), cosine))
        found.append(sorted(near, key=lambda pair: (-pair[1], pair[0]))[:count])
    return found
