"""Multidimensional scaling by stress: metric and ordinal, with weights and missing distances."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.sparse.csgraph import connected_components, csgraph_from_dense, shortest_path

from lowdim.core.arrays import Array, cast, dense, is_tensor, like, namespace, nonzero_or_one, to_host
from lowdim.core.checks import generator, one_of, require_memory
from lowdim.core.iterate import iterate
from lowdim.core.precision import dtype_of
from lowdim.core.threads import blas_threads
from lowdim.data.fingerprints import KnownRows, fingerprints
from lowdim.data.rows import Requirements, Rows
from lowdim.linalg.eigen import signs
from lowdim.methods.base import saved
from lowdim.methods.manifold.base import ManifoldMethod
from lowdim.methods.manifold.smacof import Disparities, MonotoneCurve, placed, row_sizes, smacof
from lowdim.methods.traits import Traits
from lowdim.neighbors.distances import Anchors, checked_square
from lowdim.neighbors.landmarks import choose_landmarks, landmark_map

EXACT_ROWS, EXACT_ORDINAL_ROWS = 5000, 1000
LANDMARKS, ORDINAL_LANDMARKS = 1000, 700
SINGLE_ROWS = 500  # from this many rows the stress is summed in float32, which is twice as fast
PLACING_TOL = {"float32": 1e-4, "float64": 1e-7}  # of the map's spread


class MDS(ManifoldMethod):
    """Multidimensional scaling by SMACOF, started from classical scaling.

    Parameters
    ----------
    n_components : int
    metric : "euclidean", "cosine", "manhattan" or "precomputed"
        Precomputed distances may have NaN for those that are missing.
    ordinal : bool
        Keep only the order of the distances (Kruskal's non-metric scaling, primary ties).
    n_landmarks : "auto", int or None
        "auto" is exact up to 5,000 rows (1,000 if ordinal). Beyond that, 1,000 (700) landmarks are
        fitted, and each other row is placed where its own stress is least.
    max_iter, tol
        Stop when a step lowers the squared stress by less than the share `tol`.
    random_state, n_jobs

    Attributes
    ----------
    stress_ : float
        √(Σw(d̂ − d)² / Σw d̂²) over the pairs that were fitted, d̂ being the targets.
    point_stress_ : (n_samples,)
        The same for each row's own pairs. Like `embedding_`, it is None if the data was not in memory.
    embedding_, history_, n_iter_, n_components_, n_landmarks_

    Examples
    --------
    >>> from lowdim import MDS
    >>> triangle = [[0, 3, 4], [3, 0, 5], [4, 5, 0]]
    >>> bool(MDS(2, metric="precomputed").fit(triangle).stress_ < 1e-6)
    True
    """

    _traits = Traits(distances=True, compared=True)
    _saved = ManifoldMethod._saved | saved(
        "stress_",
        "point_stress_",
        "history_",
        "n_iter_",
        anchors="_anchors",
        dtype="_dtype",
        Y="_Y",
        curve="_curve",
        known="_known",
    )

    _curve: MonotoneCurve | None
    point_stress_: np.ndarray | None

    def __init__(
        self,
        n_components: int = 2,
        *,
        metric: str = "euclidean",
        ordinal: bool = False,
        n_landmarks: int | str | None = "auto",
        max_iter: int = 1000,
        tol: float = 1e-6,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.metric = metric
        self.ordinal = ordinal
        self.n_landmarks = n_landmarks
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _requirements(self) -> Requirements:
        return replace(super()._requirements(), gaps=self._precomputed)

    @property
    def _work_per_row(self) -> int:
        return len(self._anchors) // 2

    def fit(self, X: Any, y: Any = None, weights: Any = None) -> Self:
        """`weights` is a symmetric (n_samples, n_samples) matrix that says how much each pair counts."""
        with self._fitting(X) as rows:
            self._given_weights = None if weights is None else _checked_weights(weights, rows.n_rows)
            self._fit(rows)
            del self._given_weights
        return self

    def _learn(self, rows: Rows) -> None:
        one_of("ordinal", self.ordinal, (False, True))
        given, count = self._given_weights, self.n_components_
        sizes = (EXACT_ORDINAL_ROWS, ORDINAL_LANDMARKS) if self.ordinal else (EXACT_ROWS, LANDMARKS)
        chosen = choose_landmarks(
            self.n_landmarks if given is None else None,
            rows.n_rows,
            count,
            *sizes,
            generator(self.random_state),
        )
        if given is not None and self.n_landmarks not in ("auto", None):
            raise ValueError("Weights on pairs need every row in the fit. Leave n_landmarks unset.")
        require_memory(
            (64.0 if self.ordinal else 24.0) * len(chosen) ** 2,
            f"Scaling {len(chosen):,} rows",
            "Set n_landmarks lower.",
        )
        landmarks = rows.take(chosen)
        anchors = Anchors.of(to_host(landmarks), self.metric, chosen)
        self._dtype = "float32" if len(chosen) >= SINGLE_ROWS else "float64"
        distances, weights = _with_weights(anchors.among(landmarks), given)
        start = landmark_map(_completed(distances, weights) ** 2 / -2, count).coordinates
        disparities = Disparities(distances, weights) if self.ordinal else None
        distances = cast(distances, self._dtype)
        weights = None if weights is None else cast(weights, self._dtype)
        with blas_threads(1):
            steps = smacof(
                lambda Y: distances if disparities is None else cast(disparities(Y), self._dtype),
                weights,
                start,
            )
            run = iterate(steps, "SMACOF", self.max_iter, self.tol)
        self._Y = _principal(run.state.Y) * start.any(axis=0)
        self._curve = None if disparities is None else disparities.curve(self._Y)
        self._anchors = replace(anchors, points=anchors.points[:, :0]) if self._precomputed else anchors
        own = np.sqrt(run.state.stress / nonzero_or_one(row_sizes(run.state.targets, weights)))
        self._known = KnownRows.of(fingerprints(landmarks), np.c_[self._Y, own])
        self.history_, self.n_iter_, self.stress_ = run.history, len(run.history), float(run.history[-1])
        self.point_stress_ = None
        self._remember(
            to_host(landmarks), self._Y * anchors.length, None if len(chosen) == rows.n_rows else len(chosen)
        )

    def _embedding(self, rows: Rows) -> np.ndarray:
        found = to_host(
            rows.map(self._place_with_stress, self.n_components_ + 1, rows.block_rows(self._work_per_row))
        )
        self.point_stress_ = found[:, -1].copy()
        return found[:, :-1].copy()

    def _place(self, X: Array) -> Array:
        return self._place_with_stress(X)[:, :-1]

    def _place_with_stress(self, X: Array) -> Array:
        results, new = self._known.recall(X)
        if len(new):
            self._check_new(X)
            fresh = X[like(new, X, np.int64)]
            prepared = self._anchors.prepare(cast(fresh, float) if self._dtype == "float64" else fresh)
            targets, weights = cast(self._anchors.distances(prepared), self._dtype), None
            xp = namespace(targets)
            if self._precomputed and xp.any(gaps := xp.isnan(targets)):
                targets, weights = xp.where(gaps, 0, targets), _rows_in_order(cast(~gaps, self._dtype))
                if xp.any(xp.all(gaps, axis=1)):
                    raise ValueError(
                        "A row has no known distance to any landmark, so it cannot be placed. "
                        "Set n_landmarks=None."
                    )
            targets = targets if self._curve is None else self._curve(targets)
            results[new] = placed(_rows_in_order(targets), weights, self._Y, PLACING_TOL[self._dtype])
        results[:, :-1] *= self._anchors.length
        return like(results, X, dtype_of(X))


def _rows_in_order(matrix: Array) -> Array:
    return matrix if is_tensor(matrix) else np.ascontiguousarray(matrix)


def _checked_weights(weights: Any, count: int) -> np.ndarray:
    weights = np.array(dense(to_host(weights)), float)
    if weights.shape != (count, count):
        raise ValueError(
            f"weights must be {count} by {count}, one for each pair of rows, not {weights.shape}."
        )
    np.fill_diagonal(weights, 0)
    for i, j in np.argwhere(~np.isfinite(weights) | (weights < 0))[:1]:
        raise ValueError(
            f"The weight in row {i}, column {j} is {weights[i, j]}. Use finite weights, none negative."
        )
    return checked_square(weights, None, distances=False) / nonzero_or_one(weights.max())


def _with_weights(distances: Array, given: np.ndarray | None) -> tuple[Array, Array | None]:
    """Missing distances become zeros of weight zero."""
    xp = namespace(distances)
    gaps = xp.isnan(distances)
    if given is None and not xp.any(gaps):
        return distances, None
    weights = np.where(to_host(gaps), 0, 1 - np.eye(len(distances)) if given is None else given)
    pieces, piece = connected_components(weights > 0, directed=False)
    if pieces > 1:
        raise ValueError(
            f"No chain of known distances joins row 0 to row {np.argmax(piece != piece[0])}, "
            "so they cannot be "
            "put on one map. Add a distance between them, or scale the groups apart."
        )
    return xp.where(gaps, 0, distances), like(weights, distances)


def _completed(distances: Array, weights: Array | None) -> Array:
    """For the start only, a missing distance is taken as the shortest path through known ones."""
    if weights is None:
        return distances
    known = np.where((to_host(weights) > 0) | np.eye(len(distances), dtype=bool), to_host(distances), np.inf)
    if np.isfinite(known).all():
        return distances
    return like(
        np.where(np.isfinite(known), known, shortest_path(csgraph_from_dense(known, np.inf))), distances
    )


def _principal(Y: np.ndarray) -> np.ndarray:
    """Stress is the same under rotation, so the map is turned to its principal axes."""
    Y = Y - Y.mean(axis=0)
    Y = Y @ np.linalg.eigh(Y.T @ Y)[1][:, ::-1]
    return Y * signs(Y)
