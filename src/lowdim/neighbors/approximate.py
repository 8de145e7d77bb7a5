"""Candidate neighbours from an inverted file (faiss) over the leading principal axes.

How hard to search is not guessed: the effort is raised until the recall, measured against the exact
search on a sample, is high enough. If no effort short of the exact search does that, there is no index.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lowdim.core.stored import stored
from lowdim.core.threads import thread_count
from lowdim.data.rows import sample_positions
from lowdim.linalg.eigen import top_eigenpairs

RECALL = 0.975  # on the sample, which leaves a margin over the 0.95 that is promised
RECALL_QUERIES = 400
AXES = 96
AXES_ROWS = 2000
# The cells visited, and the candidates for each neighbour.
EFFORTS = ((6, 2), (8, 4), (12, 6), (24, 8), (48, 12), (96, 20))


@stored
@dataclass(frozen=True)
class InvertedFile:
    """The cells of an index, and how hard to search it."""

    axes: np.ndarray
    centroids: np.ndarray
    cells: int
    surplus: int
    recall: float

    def filled(self, points: np.ndarray) -> Any:
        """The faiss index of the points. It is never saved, since it follows from the fields."""
        import faiss

        coarse = faiss.IndexFlatL2(self.axes.shape[1])
        coarse.add(self.centroids)
        index = faiss.IndexIVFFlat(coarse, self.axes.shape[1], len(self.centroids))
        index.add(points @ self.axes)
        return index

    def candidates(self, index: Any, queries: np.ndarray, count: int) -> np.ndarray:
        """Positions among the points of `index`, padded with −1."""
        import faiss

        threads = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(thread_count())
        try:
            effort = faiss.SearchParametersIVF()
            effort.nprobe = self.cells
            return index.search(queries @ self.axes, self.surplus * max(count, 8), params=effort)[1]
        finally:
            faiss.omp_set_num_threads(threads)


def calibrated(
    points: np.ndarray, count: int, exact: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator
) -> InvertedFile | None:
    """`exact` gives the true neighbours of some of the points, each point itself first."""
    import faiss

    sample = points[sample_positions(len(points), AXES_ROWS, rng)].astype(float)
    sample -= sample.mean(axis=0)
    if points.shape[1] <= AXES_ROWS:
        axes = top_eigenpairs(sample.T @ sample, AXES).vectors
    else:
        axes = np.linalg.qr(sample.T @ top_eigenpairs(sample @ sample.T, AXES).vectors)[0]
    axes, cells = np.ascontiguousarray(axes, np.float32), int(2 * np.sqrt(len(points)))
    means = faiss.Kmeans(
        axes.shape[1], cells, niter=8, min_points_per_centroid=1, seed=int(rng.integers(2**31))
    )
    means.train(points[sample_positions(len(points), 40 * cells, rng)] @ axes)
    queries = points[sample_positions(len(points), RECALL_QUERIES, rng)]
    truth, cells_only = exact(queries)[:, 1:], InvertedFile(axes, np.asarray(means.centroids), 0, 0, 0.0)
    index = cells_only.filled(points)
    for visited, surplus in EFFORTS:
        trial = replace(cells_only, cells=visited, surplus=surplus)
        found = trial.candidates(index, queries, count + 1)
        recall = float((found[:, None] == truth[:, :, None]).any(axis=2).mean())
        if recall >= RECALL:
            return replace(trial, recall=recall)
    return None
