"""Isomap (Tenenbaum, de Silva and Langford 2000): classical scaling of distances along the neighbour graph.

At scale, paths start only from landmarks (de Silva and Tenenbaum 2002), so memory is linear in the rows.
"""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from lowdim.core.arrays import Array
from lowdim.core.checks import require_memory
from lowdim.core.precision import DOUBLE, approximate_type
from lowdim.data.rows import ArrayRows, Rows
from lowdim.linalg.eigen import signs
from lowdim.linalg.projection import Projection
from lowdim.methods.base import saved
from lowdim.methods.manifold.graph_method import GraphMethod
from lowdim.neighbors.geodesics import geodesics
from lowdim.neighbors.landmarks import choose_landmarks, landmark_map
from lowdim.neighbors.neighbor_graph import NeighborGraph
from lowdim.neighbors.search import Neighborhoods

EXACT_ROWS = 2500
LANDMARKS = 200
RESIDUAL_PAIRS = 1_000_000


class Isomap(GraphMethod):
    """Isometric mapping, which keeps the distances along a curved sheet.

    Parameters
    ----------
    n_components : int, default=2
        The number of coordinates for each row.
    n_neighbors : int or "auto", default=10
        The neighbours that each row is linked to.
        "auto" tries 5 to 30 on up to 1,500 rows, and takes the number that keeps most of each row's ten
        nearest.
    metric : str, default="euclidean"
        The distance between rows: "euclidean", "cosine", "correlation", "manhattan", "braycurtis",
        "jaccard", "hamming" or "precomputed". With "precomputed", `fit` takes a square matrix of distances
        or a sparse neighbour graph, and `transform` the same from new rows to the training rows.
    n_landmarks : "auto", int or None, default="auto"
        The rows that paths start from. "auto" is exact up to 2,500 distinct rows and takes 200 landmarks
        beyond. None is always exact.
    random_state : int, Generator or None, default=0
        Seeds the choice of landmarks and samples. None gives another result on each run.
    n_jobs : int or None, default=None
        The number of threads. None uses every CPU.

    Attributes
    ----------
    residual_variance_ : ndarray of shape (n_components,)
        1 − r² between geodesics and the distances in the first 1, 2, ... coordinates.
    embedding_ : ndarray of shape (n_samples, n_components) or None
        The coordinates of the training rows; None if the data was not in memory.
    n_neighbors_ : int
        The number of neighbours used.
    n_pieces_ : int
        The pieces of the neighbour graph, before they were joined.
    neighbor_recall_ : float
        The measured share of true neighbours found; 1 if the search was exact.
    n_landmarks_ : int or None
        The number of landmarks; None if the solution is exact.
    n_components_ : int
        The number of coordinates.

    Examples
    --------
    >>> from lowdim import Isomap
    >>> corner = [[0, 2], [0, 1], [0, 0], [1.5, 0]]
    >>> Isomap(1, n_neighbors=1).fit_transform(corner).round(3).ravel()
    array([-1.625, -0.625,  0.375,  1.875])
    """

    _saved = GraphMethod._saved | saved("residual_variance_", geodesics="_geodesics", map="_map")

    def __init__(
        self,
        n_components: int = 2,
        *,
        n_neighbors: int | str = 10,
        metric: str = "euclidean",
        n_landmarks: int | str | None = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.n_landmarks = n_landmarks
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def _work_per_row(self) -> int:
        return int(self._geodesics.shape[1])

    def _graph_rows(self, rows: Rows, rng: np.random.Generator) -> np.ndarray:
        return np.arange(rows.n_rows) if self.n_landmarks is None else super()._graph_rows(rows, rng)

    def _embed(self, graph: NeighborGraph, rng: np.random.Generator) -> np.ndarray:
        size, count, first = len(graph), self.n_components_, graph.first
        chosen = choose_landmarks(self.n_landmarks, size, count, EXACT_ROWS, LANDMARKS, rng)
        landmarks = np.sort(np.argsort(first)[chosen])
        exact = len(landmarks) == size
        dtype = DOUBLE if exact else approximate_type(size * len(landmarks))
        needed = (
            24.0 * size**2 if exact else size * (dtype.itemsize * len(landmarks) + 48 * self.n_neighbors_)
        )
        require_memory(needed, f"Isomap of {size:,} rows", "Set n_landmarks lower.")
        links, self.n_pieces_ = graph.connected(self.n_neighbors_)
        self._geodesics = geodesics(links, landmarks, dtype)
        del links
        between = self._geodesics[landmarks].astype(float)
        self._map = landmark_map((between + between.T) ** 2 / -8, count).projection
        Y = ArrayRows(self._geodesics).map(self._triangulated, count)
        if not exact:  # the landmarks' axes are only roughly those of all the rows
            self._turn_to_principal_axes(Y)
            self.n_landmarks_ = len(landmarks)
        self.residual_variance_ = self._residual_variances(Y, landmarks, first)
        return Y * graph.anchors.length

    def _triangulated(self, distances: np.ndarray) -> np.ndarray:
        return self._map.scores(np.square(distances, dtype=float) / -2)

    def _turn_to_principal_axes(self, Y: np.ndarray) -> None:
        centre, filled = Y.mean(axis=0), Y.any(axis=0)
        Y -= centre
        turn = np.linalg.eigh(Y.T @ Y)[1][:, ::-1] * filled
        turn *= signs(Y @ turn)
        Y[:] = Y @ turn
        shift = np.linalg.lstsq(self._map.forward.T, centre)[0]
        self._map = Projection(self._map.mean + shift, self._map.forward @ turn, self._map.backward)

    def _residual_variances(self, Y: np.ndarray, landmarks: np.ndarray, first: np.ndarray) -> np.ndarray:
        rows = np.argsort(first)[:: max(1, len(Y) * len(landmarks) // RESIDUAL_PAIRS)]
        others = rows[:, None] != landmarks
        truth, squares = self._geodesics[rows][others].astype(float), np.zeros(others.sum())
        truth -= truth.mean()
        residuals = np.zeros(Y.shape[1])
        for axis in range(Y.shape[1]):
            squares += cdist(Y[rows, axis, None], Y[landmarks, axis, None], "sqeuclidean")[others]
            found = np.sqrt(squares) - np.sqrt(squares).mean()
            spread = (truth @ truth) * (found @ found)
            residuals[axis] = max(0, 1 - (truth @ found) ** 2 / spread) if spread else 0
        return residuals

    def _place_new(self, prepared: Array, near: Neighborhoods) -> np.ndarray:
        distances = np.full((len(near.indices), self._geodesics.shape[1]), np.inf)
        for indices, steps in zip(near.indices.T, near.distances.T, strict=True):
            np.minimum(distances, self._geodesics[indices] + steps[:, None], out=distances)
        return self._triangulated(distances) * self._search.anchors.length
