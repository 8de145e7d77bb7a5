"""Distances from any rows to a fixed set of them, the anchors.

Rows are first moved near the origin and brought to about unit size, so that neither an offset nor
odd units can cost digits or overflow.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from lowdim.core.arrays import (
    DENSE_SHARE,
    Array,
    cast,
    dense,
    is_tensor,
    like,
    namespace,
    nonzero_or_one,
    squared_lengths,
    to_host,
)
from lowdim.core.blocks import BLOCK_CELLS, spans
from lowdim.core.checks import column_name
from lowdim.core.precision import dtype_of
from lowdim.core.stored import stored

METRICS = ("euclidean", "cosine", "manhattan", "precomputed")
ALWAYS_DENSE = 64  # sparse rows with no more columns are simply made dense
FRAME_ROWS = 1001  # rows whose median sets the origin
ASYMMETRY = 1e-6  # share of the largest entry that rounding may explain


@stored
@dataclass(frozen=True)
class Anchors:
    """For "precomputed", a row is its distances to the training rows, and `columns` picks the anchors."""

    metric: str
    origin: np.ndarray
    unit: float
    points: Array
    columns: np.ndarray | None

    @classmethod
    def of(cls, X: Array, metric: str, positions: np.ndarray, *, raw: bool = False) -> "Anchors":
        """X, on the host, is the training rows at `positions`. `raw` leaves their values alone."""
        X = dense(X) if X.shape[1] <= ALWAYS_DENSE or metric == "precomputed" else X
        anchors = cls(metric, np.zeros(()), 1.0, X[:0], positions if metric == "precomputed" else None)
        if not raw:
            some = anchors.prepare(cast(X[:: max(1, X.shape[0] // FRAME_ROWS)], float))
            origin = (
                np.zeros(()) if sparse.issparse(X) or metric == "precomputed" else np.median(some, axis=0)
            )
            size = abs(some) if origin.ndim == 0 else np.abs(some - origin)
            mean = np.nanmean(size) if isinstance(size, np.ndarray) else size.sum() / some.shape[0]
            # Dividing by a power of two is exact.
            anchors = replace(
                anchors, origin=origin.astype(X.dtype).astype(float), unit=float(2.0 ** np.frexp(mean)[1])
            )
        return replace(anchors, points=anchors.prepare(X))

    def __len__(self) -> int:
        return int(self.points.shape[0])

    @property
    def length(self) -> float:
        """What a distance of 1 between prepared rows is in the data's own units."""
        return self.unit**2 if self.metric == "cosine" else self.unit

    def subset(self, chosen: np.ndarray) -> "Anchors":
        if self.columns is None:
            return replace(self, points=self.points[chosen])
        return replace(self, points=self.points[np.ix_(chosen, chosen)], columns=self.columns[chosen])

    def prepare(self, X: Array) -> Array:
        X = sparse.csr_array(X) if sparse.issparse(self.points) and not is_tensor(X) else dense(X)
        if self.columns is not None:
            X = X[:, like(self.columns, X, np.int64)]
        if self.metric == "cosine":
            X = _directions(X)
        if self.origin.ndim:
            X = X - like(self.origin, X)
            X /= self.unit
            return X
        return X / self.unit

    def distances(self, prepared: Array) -> Array:
        """From prepared rows to every anchor, in units of `length`."""
        if self.metric == "precomputed":
            return prepared
        if self.metric == "manhattan":
            return manhattan(prepared, self.points)
        return self.from_squares(squared_distances(prepared, self.points))

    def from_squares(self, squares: Array) -> Array:
        """1 − cos is half the squared distance between unit vectors."""
        return squares / 2 if self.metric == "cosine" else namespace(squares).sqrt(squares)

    def among(self, beside: Array) -> Array:
        """The distances between the anchors, in float64, on the device of `beside`."""
        points = like(self.points, beside, float)
        matrix = (
            points + 0 if self.metric == "precomputed" else replace(self, points=points).distances(points)
        )
        diagonal = like(np.arange(len(self)), matrix, np.int64)
        matrix[diagonal, diagonal] = 0
        return matrix


def _directions(X: Array) -> Array:
    """Rows of unit length. A last column gives rows of zeros a direction at right angles to all others."""
    lengths = namespace(X).sqrt(squared_lengths(cast(X, float)))[:, None]
    if sparse.issparse(X):
        return cast(
            sparse.hstack([X.multiply(1 / nonzero_or_one(lengths)), sparse.csr_array(lengths == 0)], "csr"),
            X.dtype,
        )
    return cast(
        namespace(X).concat([X / nonzero_or_one(lengths), cast(lengths == 0, float)], axis=1), dtype_of(X)
    )


def _sparse_products(A: Array, B: Array) -> np.ndarray:
    """A Bᵀ. A few well-filled columns do most of the work, and go through BLAS if there is room."""
    full = np.bincount(B.indices, minlength=B.shape[1]) > DENSE_SHARE * B.shape[0]
    if not 0 < full.sum() * max(A.shape[0], B.shape[0]) <= 16 * BLOCK_CELLS:
        return dense(A @ B.T)
    return dense(A[:, full]) @ dense(B[:, full]).T + A[:, ~full] @ B[:, ~full].T


def squared_distances(A: Array, B: Array) -> Array:
    B = like(B, A)
    if sparse.issparse(A):
        squares = -2 * _sparse_products(A, B)
    elif A is B:  # BLAS forms a symmetric product in half the time
        squares = A @ A.T
        squares *= -2
    else:
        squares = A @ (-2 * B).T if B.shape[0] < A.shape[0] else (-2 * A) @ B.T
    squares += squared_lengths(A)[:, None]
    squares += squared_lengths(B)
    return squares.clamp_(min=0) if is_tensor(squares) else np.maximum(squares, 0, out=squares)


def manhattan(A: Array, B: Array) -> Array:
    if is_tensor(A):
        import torch

        return torch.cdist(A, like(B, A), p=1)
    if sparse.issparse(A):
        from sklearn.metrics.pairwise import manhattan_distances

        A, B = (sparse.csr_matrix((M.data, M.indices, M.indptr), M.shape, float, copy=True) for M in (A, B))
        return manhattan_distances(A, B)
    return cast(cdist(A, B, "cityblock"), A.dtype)


def refuse_absent(distances: Array) -> None:
    """What a sparse matrix leaves out would be read as a distance of 0."""
    if sparse.issparse(distances) and distances.nnz < distances.shape[0] * (distances.shape[1] - 1):
        raise ValueError(
            "The precomputed distances are sparse, and those left out could be 0 or unknown. Give a dense "
            "matrix; MDS takes NaN for unknown, and scipy.sparse.csgraph.shortest_path completes a graph."
        )


def checked_square(matrix: Array, names: Any, *, distances: bool) -> np.ndarray:
    """A precomputed matrix on the host. A gap whose mirror image is given takes that value."""
    if distances:
        refuse_absent(matrix)
    D, kind = dense(to_host(matrix)), "distances" if distances else "kernel values"
    if D.shape[0] != D.shape[1]:
        raise ValueError(
            f"Precomputed {kind} must form a square matrix, not {D.shape[0]} rows by {D.shape[1]} columns."
        )

    def cell(i: int, j: int) -> str:
        return f"row {column_name(names, i)}, column {column_name(names, j)} is {D[i, j]:g}"

    if np.isnan(D).any():
        D = np.where(np.isnan(D), D.T, D)
        np.fill_diagonal(D, np.nan_to_num(np.diagonal(D)))
    slack = ASYMMETRY * max(np.nanmax(D), -np.nanmin(D))
    for span in spans(len(D), BLOCK_CELLS // len(D)):
        for i, j in np.argwhere(distances & (D[span] < 0))[:1] + np.array([span.start, 0]):
            raise ValueError(f"Negative values cannot be distances: {cell(i, j)}.")
        for i, j in np.argwhere(np.abs(D[span] - D.T[span]) > slack)[:1] + np.array([span.start, 0]):
            raise ValueError(
                f"The matrix is not symmetric: {cell(i, j)}, but {cell(j, i)}. Average it with its transpose."
            )
    # Distances from matrix products leave the square root of a rounding on the diagonal.
    for i in np.flatnonzero(distances & (np.diagonal(D) > np.sqrt(ASYMMETRY) * np.nanmax(D)))[:1]:
        raise ValueError(
            f"The distance from an object to itself must be 0, but {cell(i, i)}. "
            "If these are similarities, convert them first, for example to 1 - similarity."
        )
    return D
