"""Inverses of many small positive definite matrices, held as their packed lower triangles."""

from functools import cache

import numpy as np

from lowdim.core.arrays import Array, contiguous, is_tensor, like, namespace
from lowdim.core.compiled import kernel

LANES = 32  # matrices swept side by side, which fills the SIMD registers and stays in the cache


@cache
def unpacking(side: int) -> np.ndarray:
    """For each cell of a symmetric matrix, its position in the packed triangle."""
    index = np.zeros((side, side), np.int64)
    index[np.tril_indices(side)] = np.arange(side * (side + 1) // 2)
    return np.maximum(index, index.T)


def packed_outer(vectors: Array) -> Array:
    """v vᵀ of each column v, packed into a column."""
    first, second = (like(index, vectors, np.int64) for index in np.tril_indices(vectors.shape[0]))
    return vectors[first] * vectors[second]


@kernel
def _sweep(packed: np.ndarray, right: np.ndarray, index: np.ndarray, log_determinants: np.ndarray) -> None:
    """Gauss–Jordan in place (Goodnight's sweep): `packed` becomes the inverses, and `right` the solutions."""
    side, count = right.shape
    A, b = np.ones((len(packed), LANES)), np.zeros((side, LANES))
    column, scaled = np.empty((side, LANES)), np.empty((side, LANES))
    for start in range(0, count, LANES):
        lanes = min(LANES, count - start)
        for t in range(len(packed)):
            for r in range(lanes):
                A[t, r] = packed[t, start + r]
        for p in range(side):
            for i in range(side):
                for r in range(lanes):
                    column[i, r] = A[index[i, p], r]
            for i in range(side):
                for r in range(lanes):
                    scaled[i, r] = column[i, r] / column[p, r]
            for i in range(side):
                for j in range(i + 1):
                    cell, u, v = A[index[i, j]], column[i], scaled[j]
                    for r in range(lanes):
                        cell[r] -= u[r] * v[r]
            for i in range(side):
                for r in range(lanes):
                    A[index[i, p], r] = scaled[i, r]
            for r in range(lanes):
                A[index[p, p], r] = -1 / column[p, r]
                log_determinants[start + r] += np.log(column[p, r])
        b[:] = 0
        for i in range(side):
            for j in range(side):
                for r in range(lanes):
                    b[i, r] -= A[index[i, j], r] * right[j, start + r]
        for r in range(lanes):
            for i in range(side):
                right[i, start + r] = b[i, r]
        for t in range(len(packed)):
            for r in range(lanes):
                packed[t, start + r] = -A[t, r]


def solve_packed(packed: Array, right: Array) -> tuple[Array, Array, Array]:
    """For a matrix and a right side in each column: the packed inverses, the solutions, the log determinants.

    The arguments may be overwritten.
    """
    index = unpacking(right.shape[0])
    if not is_tensor(packed):
        packed, right, log_determinants = contiguous(packed), contiguous(right), np.zeros(right.shape[1])
        _sweep(packed, right, index, log_determinants)
        return packed, right, log_determinants
    xp = namespace(packed)
    factors = xp.linalg.cholesky(packed.T[:, like(index, packed, np.int64)].double())
    inverses = factors.cholesky_inverse()
    first, second = (like(part, packed, np.int64) for part in np.tril_indices(right.shape[0]))
    solutions = (inverses @ right.T.double()[..., None])[..., 0]
    log_determinants = 2 * xp.log(xp.linalg.diagonal(factors)).sum(axis=1)
    return like(inverses[:, first, second].T, packed), like(solutions.T, packed), log_determinants
