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
    scale_rows,
    squared_lengths,
    to_device,
)
from lowdim.core.blocks import BLOCK_CELLS
from lowdim.core.precision import dtype_of
from lowdim.core.stored import stored

METRICS = ("euclidean", "cosine", "manhattan", "precomputed")
ALWAYS_DENSE = 64  # sparse rows with no more columns are simply made dense
FRAME_ROWS = 1001  # rows whose median sets the origin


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
            sample = anchors.prepare(cast(X[:: max(1, X.shape[0] // FRAME_ROWS)], float))
            if sparse.issparse(X):
                origin, size = anchors.origin, abs(sample).sum() / sample.shape[0]
            else:
                origin = anchors.origin if metric == "precomputed" else np.median(sample, axis=0)
                size = np.nanmean(np.abs(sample - origin))
            unit = 2.0 ** np.frexp(size)[1]  # dividing by a power of two is exact
            anchors = replace(anchors, origin=origin.astype(X.dtype).astype(float), unit=float(unit))
        return replace(anchors, points=anchors.prepare(X))

    def __len__(self) -> int:
        return int(self.points.shape[0])

    @property
    def length(self) -> float:
        """What a distance of 1 between prepared rows is in the data's own units."""
        return self.unit**2 if self.metric == "cosine" else self.unit

    @property
    def euclidean(self) -> bool:
        """Whether a distance is `from_squares` of the squared Euclidean distance between prepared rows."""
        return self.metric in ("euclidean", "cosine")

    @property
    def minkowski(self) -> int | None:
        """The p whose norm ranks prepared rows as the metric does, so that a k-d tree can search them."""
        if self.euclidean:
            return 2
        return 1 if self.metric == "manhattan" else None

    def from_norms(self, norms: Array) -> Array:
        """Distances from the `minkowski` norms of the steps between prepared rows."""
        return norms**2 / 2 if self.metric == "cosine" else norms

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

    def among(self, device: Any = None) -> Array:
        """The distances between the anchors, in float64, on `device`."""
        points = to_device(self.points, device, float)
        matrix = points + 0 if self.columns is not None else replace(self, points=points).distances(points)
        diagonal = like(np.arange(len(self)), matrix, np.int64)
        matrix[diagonal, diagonal] = 0
        return matrix


def _directions(X: Array) -> Array:
    """Rows of unit length. A last column gives rows of zeros a direction at right angles to all others."""
    lengths = squared_lengths(cast(X, float)) ** 0.5
    units, blank = scale_rows(cast(X, float), 1 / nonzero_or_one(lengths)), cast(lengths == 0, float)[:, None]
    if sparse.issparse(X):
        return cast(sparse.hstack([units, sparse.csr_array(blank)], "csr"), dtype_of(X))
    return cast(namespace(X).concat([units, blank], axis=1), dtype_of(X))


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
