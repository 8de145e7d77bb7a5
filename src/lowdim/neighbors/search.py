"""Nearest neighbours among anchors: a k-d tree in few dimensions, blocked products in many, and an
approximate index for many rows in many dimensions. The distances returned are always exact.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import issparse
from scipy.spatial import cKDTree

from lowdim.core.arrays import Array, cast, is_tensor, like, squared_lengths, to_host
from lowdim.core.blocks import BLOCK_CELLS, spans
from lowdim.core.compiled import kernel
from lowdim.core.progress import progress
from lowdim.core.stored import stored
from lowdim.core.threads import in_order
from lowdim.neighbors.approximate import Shortlist, calibrated
from lowdim.neighbors.distances import Anchors, manhattan, squared_distances

TREE_DIMENSIONS = 12  # above this a k-d tree visits most of its leaves
APPROXIMATE_ROWS = 20_000  # below this the exact search takes only seconds
SPARE = 4  # extra candidates, in case float32 products misorder near ties
SINGLE_RESOLUTION = 1e-4  # float32 products can rank squared distances above this share of ‖x‖²
QUERY_ROWS = 2048
FEW_ROWS = 5000  # up to here, settling ties alike in any units costs next to nothing
TIE_CANDIDATES, TIE_ROUNDINGS = 3, 64  # ties are sought among this many times the neighbours, and this close


@dataclass(frozen=True)
class Neighborhoods:
    """One row for each query, nearest first."""

    indices: np.ndarray
    distances: np.ndarray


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


def _smallest(values: Array, count: int) -> np.ndarray:
    """The positions of the `count` smallest in each row, in no order."""
    if is_tensor(values):
        return to_host(values.topk(count, dim=1, largest=False).indices)
    return np.ascontiguousarray(np.argpartition(values, count - 1, axis=1)[:, :count])


def _nearest_first(candidates: np.ndarray, distances: np.ndarray, count: int) -> Neighborhoods:
    order = np.lexsort((candidates, distances), axis=1)[:, :count]
    return Neighborhoods(
        np.take_along_axis(candidates, order, 1), np.take_along_axis(distances, order, 1).astype(float)
    )


@stored
@dataclass(frozen=True)
class NeighborSearch:
    anchors: Anchors
    shortlist: Shortlist | None = None

    @classmethod
    def of(cls, anchors: Anchors, count: int, rng: np.random.Generator) -> "NeighborSearch":
        """A search for about `count` neighbours. It is approximate only if its measured recall is high."""
        exact = cls(anchors)
        dense_products = anchors.metric in ("euclidean", "cosine") and not issparse(anchors.points)
        if len(anchors) < APPROXIMATE_ROWS or not dense_products or exact.uses_tree:
            return exact
        return cls(
            anchors, calibrated(anchors.points, count, lambda Q: exact.query(Q, count + 1).indices, rng)
        )

    @property
    def uses_tree(self) -> bool:
        points = self.anchors.points
        return self.anchors.columns is None and not issparse(points) and points.shape[1] <= TREE_DIMENSIONS

    @cached_property
    def _tree(self) -> cKDTree:
        return cKDTree(self.anchors.points, balanced_tree=False)

    def query(self, prepared: Array, count: int) -> Neighborhoods:
        """The nearest anchors of prepared rows. A tensor is searched on its device."""
        quick = not is_tensor(prepared) and (self.uses_tree or self.shortlist is not None)
        size = QUERY_ROWS if quick else max(64, 8 * BLOCK_CELLS // len(self.anchors))
        parts = spans(prepared.shape[0], size)
        # PyTorch has threads of its own, and the anchors need to go to its device only once.
        points = like(self.anchors.points, prepared) if is_tensor(prepared) else self.anchors.points
        results = (map if is_tensor(prepared) else in_order)(
            lambda s: self._block(prepared[s], points, count), parts
        )
        found = Neighborhoods(
            np.empty((prepared.shape[0], count), np.int32), np.empty((prepared.shape[0], count))
        )
        for span, part in zip(parts, progress(results, "Neighbours", len(parts)), strict=True):
            found.indices[span], found.distances[span] = part.indices, part.distances
        return found

    def among(self, count: int, beside: Array = None) -> Neighborhoods:
        """Each anchor's nearest others."""
        points = self.anchors.points
        few = len(self.anchors) <= FEW_ROWS
        wanted = max(count, min(TIE_CANDIDATES * count, len(self.anchors) - 1)) if few else count
        found = self.query(like(points, beside, points.dtype) if is_tensor(beside) else points, wanted + 1)
        itself = found.indices == np.arange(len(self.anchors))[:, None]
        itself[:, -1] |= ~itself.any(axis=1)
        indices, distances = (part[~itself].reshape(-1, wanted) for part in (found.indices, found.distances))
        if few:  # distances that differ only by rounding are tied, and the earlier anchor wins
            steps = np.diff(distances, prepend=0) > TIE_ROUNDINGS * np.finfo(points.dtype).eps * distances
            order = np.lexsort((indices, steps.cumsum(axis=1)), axis=1)[:, :count]
            indices, distances = (np.take_along_axis(part, order, 1) for part in (indices, distances))
        return Neighborhoods(indices, distances)

    def _block(self, Q: Array, points: Array, count: int) -> Neighborhoods:
        metric = self.anchors.metric
        if self.uses_tree and not is_tensor(Q):
            distances, indices = self._tree.query(
                Q, np.arange(1, count + 1), p=1 if metric == "manhattan" else 2
            )
            return Neighborhoods(indices, distances**2 / 2 if metric == "cosine" else distances)
        if metric in ("precomputed", "manhattan") or issparse(Q):
            wide = cast(Q, float)
            distances = manhattan(Q, points) if metric == "manhattan" else self.anchors.distances(wide)
            candidates = _smallest(distances, count)
            return _nearest_first(candidates, np.take_along_axis(to_host(distances), candidates, 1), count)
        found = self._by_products(Q, points, count, self.shortlist is not None and not is_tensor(Q))
        return replace(found, distances=self.anchors.from_squares(found.distances))

    def _by_products(self, Q: Array, points: Array, count: int, approximate: bool) -> Neighborhoods:
        host = np.ascontiguousarray(to_host(Q), self.anchors.points.dtype)
        if approximate and self.shortlist is not None:
            candidates = self.shortlist.candidates(self.anchors.points, host, count)
        else:
            candidates = _smallest(squared_distances(Q, points), min(count + SPARE, len(self.anchors)))
        found = _nearest_first(candidates, _squares_to(host, self.anchors.points, candidates), count)
        if approximate or host.dtype == np.float32 == to_host(Q[:0]).dtype:
            farthest = found.distances[:, -1]
            doubtful = np.flatnonzero(
                np.isinf(farthest) | (farthest < SINGLE_RESOLUTION * squared_lengths(host)) & (count > 1)
            )
            for span in spans(len(doubtful), 256) if len(doubtful) else ():
                rows = doubtful[span]
                again = self._by_products(like(host[rows], Q, float), points, count, False)
                found.indices[rows], found.distances[rows] = again.indices, again.distances
        return found
