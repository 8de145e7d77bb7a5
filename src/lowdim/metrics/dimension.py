"""Intrinsic dimension, from how fast the distances to successive neighbours grow."""

from typing import Any

import numpy as np

from lowdim.core.arrays import to_host
from lowdim.core.checks import generator, one_of, whole_number
from lowdim.core.threads import using_threads
from lowdim.data.fingerprints import fingerprints
from lowdim.data.rows import Requirements, sample_positions
from lowdim.data.sources import as_rows
from lowdim.neighbors.distances import Anchors

POOL_ROWS, QUERY_ROWS = 50_000, 4000
TRUSTED = 0.9  # TwoNN censors the largest ratios, which come from uneven density


def intrinsic_dimension(
    X: Any, method: str = "twonn", *, n_neighbors: int = 20, random_state: Any = 0, n_jobs: int | None = None
) -> float:
    """The number of coordinates that the rows need near each other.

    "twonn" (Facco and others 2017) uses two neighbours, and so sees the finest scale, noise included.
    "mle" (Levina and Bickel 2004, pooled as MacKay and Ghahramani advise) uses from half of `n_neighbors`
    to all, and suits rounded or gridded data better. Repeated rows count once. Both run low above about
    ten dimensions.
    """
    from lowdim.neighbors.search import NeighborSearch

    count = (
        2
        if one_of("method", method, ("twonn", "mle")) == "twonn"
        else whole_number("n_neighbors", n_neighbors, 2)
    )
    rng = generator(random_state)
    with using_threads(n_jobs):
        pool = to_host(as_rows(X, Requirements("intrinsic_dimension")).sample(POOL_ROWS, rng))
        distinct = np.sort(np.unique(fingerprints(pool), return_index=True)[1])
        if len(distinct) < 3:
            raise ValueError(f"The data has {len(distinct)} distinct row(s), and at least 3 are needed.")
        anchors = Anchors.of(pool[distinct], "euclidean", distinct)
        queries = anchors.points[sample_positions(len(anchors), QUERY_ROWS, rng)]
        distances = NeighborSearch(anchors).query(queries, min(count + 1, len(anchors))).distances[:, 1:]
    distances = distances[distances[:, 0] > 0]
    logs = np.log(distances[:, -1:] / distances[:, :-1])
    if method == "twonn" and np.median(logs) < 1e-9:  # a lattice
        return intrinsic_dimension(
            X, "mle", n_neighbors=n_neighbors, random_state=random_state, n_jobs=n_jobs
        )
    if method == "twonn":
        events, total = TRUSTED * logs.size, np.minimum(logs, np.quantile(logs, TRUSTED)).sum()
    else:
        sizes = range(distances.shape[1] // 2 + 1, distances.shape[1] + 1)
        pooled = np.hstack(
            [np.log(distances[:, size - 1 : size] / distances[:, : size - 1]) for size in sizes]
        )
        events, total = pooled.size, pooled.sum()
    return float(min(events / max(total, np.finfo(float).eps), pool.shape[1]))
