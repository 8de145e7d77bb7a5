"""Nearest neighbours among anchors: a k-d tree in few dimensions, blocked products in many, and an
approximate index for many rows in many dimensions. The distances returned are always exact.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.spatial import cKDTree

from lowdim.core.arrays import Array, cast, is_tensor, like, smallest, squared_lengths, to_device, to_host
from lowdim.core.blocks import BLOCK_CELLS, spans
from lowdim.core.compiled import kernel
from lowdim.core.precision import DOUBLE, SINGLE, dtype_of, resolution
from lowdim.core.progress import progress
from lowdim.core.stored import stored
from lowdim.core.threads import in_order
from lowdim.neighbors.approximate import InvertedFile, calibrated
from lowdim.neighbors.distances import Anchors, squared_distances

TREE_DIMENSIONS = 12  # above this a k-d tree visits most of its leaves
APPROXIMATE_ROWS = 20_000  # below this the exact search takes only seconds
SPARE = 4  # extra candidates, in case float32 products misorder near ties
QUERY_ROWS, RETRY_ROWS = 2048, 256
FEW_ROWS = 5000  # up to here, settling ties alike in any units costs next to nothing
TIE_CANDIDATES, TIE_ROUNDINGS = 3, 64  # ties are sought among this many times the neighbours, and this close


@dataclass(frozen=True)
class Neighborhoods:
    """One row for each query, nearest first."""

    indices: np.ndarray
    distances: np.ndarray

    def at(self, slots: np.ndarray) -> "Neighborhoods":
        """The neighbours at these places in each row."""
        return Neighborhoods(*(np.take_along_axis(part, slots, 1) for part in (self.indices, self.distances)))


@kernel
def _squares_to(queries: np.ndarray, points: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    squares = np.empty(candidates.shape)
    for i in range(len(queries)):
        for c in range(candidates.shape[1]):
            query, point, total = queries[i], points[candidates[i, c]], points.dtype.type(0)
            for j in range(len(query)):
                total += (query[j] - point[j]) ** 2
            squares[i, c] = total if candidates[i, c] >= 0 else np.inf
    return squares


def _nearest_first(candidates: np.ndarray, distances: np.ndarray, count: int) -> Neighborhoods:
    order = np.lexsort((candidates, distances), axis=1)
    return Neighborhoods(candidates, distances.astype(float)).at(order[:, :count])


@stored
@dataclass(frozen=True)
class NeighborSearch:
    anchors: Anchors
    index: InvertedFile | None = None

    @classmethod
    def of(cls, anchors: Anchors, count: int, rng: np.random.Generator) -> "NeighborSearch":
        """A search for about `count` neighbours. It is approximate only if its measured recall is high."""
        exact = cls(anchors)
        dense_products = anchors.euclidean and not issparse(anchors.points)
        if len(anchors) < APPROXIMATE_ROWS or not dense_products or exact.uses_tree:
            return exact
        return cls(
            anchors, calibrated(anchors.points, count, lambda Q: exact.query(Q, count + 1).indices, rng)
        )

    @property
    def uses_tree(self) -> bool:
        points = self.anchors.points
        return bool(self.anchors.minkowski) and not issparse(points) and points.shape[1] <= TREE_DIMENSIONS

    @cached_property
    def _tree(self) -> cKDTree:
        return cKDTree(self.anchors.points, balanced_tree=False)

    @cached_property
    def _faiss(self) -> Any:
        return None if self.index is None else self.index.filled(self.anchors.points)

    def query(self, prepared: Array, count: int) -> Neighborhoods:
        """The nearest anchors of prepared rows. A tensor is searched on its device."""
        points, run = self.anchors.points, in_order
        size = max(64, 8 * BLOCK_CELLS // len(self.anchors))
        if is_tensor(prepared):  # PyTorch has threads of its own, and the anchors go to its device once
            points, run = like(points, prepared), map  # type: ignore[assignment]
        elif self.uses_tree or self._faiss is not None:
            size = QUERY_ROWS
        parts, shape = spans(prepared.shape[0], size), (prepared.shape[0], count)
        results = run(lambda span: self._block(prepared[span], points, count), parts)
        found = Neighborhoods(np.empty(shape, np.int32), np.empty(shape))
        for span, part in zip(parts, progress(results, "Neighbours", len(parts)), strict=True):
            found.indices[span], found.distances[span] = part.indices, part.distances
        return found

    def among(self, count: int, device: Any = None) -> Neighborhoods:
        """Each anchor's nearest others, searched on `device`."""
        points = self.anchors.points
        few = len(self.anchors) <= FEW_ROWS
        wanted = max(count, min(TIE_CANDIDATES * count, len(self.anchors) - 1)) if few else count
        found = self.query(to_device(points, device, points.dtype), wanted + 1)
        itself = found.indices == np.arange(len(self.anchors))[:, None]
        itself[:, -1] |= ~itself.any(axis=1)
        indices, distances = (part[~itself].reshape(-1, wanted) for part in (found.indices, found.distances))
        if not few:
            return Neighborhoods(indices, distances)
        # Distances that differ only by rounding are tied, and the earlier anchor wins.
        steps = np.diff(distances, prepend=0) > TIE_ROUNDINGS * np.finfo(points.dtype).eps * distances
        order = np.lexsort((indices, steps.cumsum(axis=1)), axis=1)
        return Neighborhoods(indices, distances).at(order[:, :count])

    def _block(self, Q: Array, points: Array, count: int) -> Neighborhoods:
        anchors, on_host = self.anchors, not is_tensor(Q)
        if self.uses_tree and on_host:
            norms, indices = self._tree.query(Q, range(1, count + 1), p=anchors.minkowski)
            return Neighborhoods(indices, anchors.from_norms(norms))
        if not anchors.euclidean or issparse(Q):
            distances = replace(anchors, points=points).distances(cast(Q, float) if anchors.euclidean else Q)
            candidates = smallest(distances, count)
            return _nearest_first(candidates, np.take_along_axis(to_host(distances), candidates, 1), count)
        found = self._by_products(Q, points, count, self.index if on_host else None)
        return replace(found, distances=self.anchors.from_squares(found.distances))

    def _by_products(self, Q: Array, points: Array, count: int, index: InvertedFile | None) -> Neighborhoods:
        """Squared distances. Rows that the index or float32 leaves in doubt are searched again in float64."""
        host = np.ascontiguousarray(to_host(Q), self.anchors.points.dtype)
        if index is None:
            candidates = smallest(squared_distances(Q, points), min(count + SPARE, len(self.anchors)))
        else:
            candidates = index.candidates(self._faiss, host, count)
        found = _nearest_first(candidates, _squares_to(host, self.anchors.points, candidates), count)
        if index is None and dtype_of(host, Q) == DOUBLE:
            return found
        farthest = found.distances[:, -1]
        unresolved = (farthest < resolution(SINGLE) * squared_lengths(host)) & (count > 1)
        doubtful = np.flatnonzero(np.isinf(farthest) | unresolved)
        for start in range(0, len(doubtful), RETRY_ROWS):
            rows = doubtful[start : start + RETRY_ROWS]
            again = self._by_products(like(host[rows], Q, float), points, count, None)
            found.indices[rows], found.distances[rows] = again.indices, again.distances
        return found
