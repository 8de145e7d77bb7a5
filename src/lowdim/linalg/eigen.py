"""Eigenpairs of symmetric matrices, with one rule for rank and one for signs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg as sl
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh

from lowdim.core.arrays import Array, is_tensor, like, namespace, to_host
from lowdim.core.checks import require_memory
from lowdim.core.threads import blas_threads

Operator = Callable[[np.ndarray], np.ndarray]

EPS, TINY = float(np.finfo(float).eps), float(np.finfo(float).tiny)
SIGN_TIE = 1e-4  # entries this close to the largest count as tied, so rounding cannot flip a sign
# Looser in turn: a graph in many pieces has a crowd of eigenvalues at rounding level, in no true order.
BOTTOM_TOLERANCES, BOTTOM_RESTARTS = (1e-10, 1e-4, 1e-1), 30
DENSE_SIDE = 900  # above this, a few eigenpairs come faster from products than from LAPACK


@dataclass(frozen=True)
class Eigenpairs:
    """Values in the order asked for, and a column for each."""

    values: np.ndarray
    vectors: np.ndarray


def signs(columns: np.ndarray) -> np.ndarray:
    """±1 for each column, such that the first of its largest entries becomes positive."""
    sizes = np.abs(columns)
    leading = np.argmax(sizes >= (1 - SIGN_TIE) * sizes.max(axis=0), axis=0)
    return np.where(columns[leading, np.arange(columns.shape[1])] < 0, -1.0, 1.0)


def above_rounding(values: np.ndarray, size: int, dtype: Any = float, largest: Any = None) -> np.ndarray:
    """Which eigen- or singular values of a matrix of side `size` stand clear of its rounding."""
    largest = np.abs(values).max(initial=0) if largest is None else largest
    return values > 8 * np.sqrt(size) * float(np.finfo(dtype).eps) * largest


def top_eigenpairs(matrix: Array, count: int | None = None) -> Eigenpairs:
    """The largest eigenpairs of a symmetric matrix, to working precision. It is solved where it lies."""
    side = matrix.shape[0]
    count = side if count is None else min(count, side)
    if side > DENSE_SIDE and count <= side // 64:
        product = LinearOperator(
            (side, side), lambda v: to_host(matrix @ like(v, matrix), float), dtype=float
        )
        start = np.random.default_rng(0).normal(size=side)
        if (product @ start).any():
            values, vectors = eigsh(product, count, which="LA", v0=start, tol=EPS * 1e4)
            return Eigenpairs(values[::-1], vectors[:, ::-1])
    if is_tensor(matrix):
        values, vectors = namespace(matrix).linalg.eigh(matrix)
        values, vectors = to_host(values), to_host(vectors[:, side - count :])
    else:
        values = np.zeros(0)
        if count <= side // 4:
            values, vectors = sl.eigh(matrix, subset_by_index=(side - count, side - 1), check_finite=False)
        if len(values) < count:  # LAPACK's subset solver can come back short on tied values
            values, vectors = np.linalg.eigh(matrix)
    return Eigenpairs(values[::-1][:count].astype(float), vectors[:, ::-1][:, :count].astype(float))


def orthonormal(block: np.ndarray, against: np.ndarray | None = None) -> np.ndarray:
    """An orthonormal basis of a tall block, orthogonal to another. Cholesky QR twice, where that is safe."""
    for _ in range(4):
        if against is not None:
            block = block - against @ (against.T @ block)
        values, vectors = np.linalg.eigh(block.T @ block)
        safe = values[0] > 1e-12 * values[-1]
        block = block @ (vectors / np.sqrt(values)) if safe else np.linalg.qr(block)[0]
        if 0.5 < values[0] <= values[-1] < 2:
            break
    return block


def eigenpairs_from_root(root: np.ndarray) -> Eigenpairs:
    """The eigenpairs of R Rᵀ for a tall R: its squared singular values and left singular vectors."""
    basis = orthonormal(root / np.maximum(np.linalg.norm(root, axis=0), TINY))
    turn, lengths, _ = np.linalg.svd(basis.T @ root)
    return Eigenpairs(lengths**2, basis @ turn)


def bottom_eigenpairs(matrix: Array, count: int) -> Eigenpairs:
    """The smallest eigenpairs, past the constant vector, of a sparse semidefinite matrix whose rows sum to 0.

    Reordered into a band, the matrix takes one Cholesky factorisation at the speed of dense BLAS,
    in memory known beforehand.
    """
    side = matrix.shape[0]
    size = float(abs(matrix).sum(axis=1).max())
    if side <= max(200, 4 * count):
        values, vectors = np.linalg.eigh(matrix.toarray() + 2 * size / side)
        return Eigenpairs(values[:count], vectors[:, :count])
    place = np.argsort(reverse_cuthill_mckee(matrix, symmetric_mode=True))
    entries = matrix.tocoo()
    below, column = place[entries.row] - place[entries.col], place[entries.col]
    shape = (int(below.max()) + 1, side)
    require_memory(8.0 * shape[0] * side, f"The exact solution for {side:,} rows", "Set n_landmarks lower.")
    band = np.zeros(shape, order="F")
    band[below[below >= 0], column[below >= 0]] = entries.data[below >= 0]
    shift = 64 * EPS * size  # just enough to keep the singular matrix positive
    band[0] += shift
    with blas_threads(1):  # its products are too small to share, and threads that wait for a busy core crawl
        factor = sl.cholesky_banded(band, lower=True, overwrite_ab=True, check_finite=False)

    def solve(v: np.ndarray) -> np.ndarray:
        v = sl.cho_solve_banded((factor, True), v - v.mean(), check_finite=False)
        return v - v.mean()

    start = np.random.default_rng(0).normal(size=side)
    inverse = LinearOperator((side, side), solve, dtype=float)
    for tol in BOTTOM_TOLERANCES:
        with suppress(ArpackNoConvergence):
            restarts = None if tol == BOTTOM_TOLERANCES[-1] else BOTTOM_RESTARTS
            vectors = eigsh(inverse, count, v0=start, ncv=2 * count + 6, tol=tol, maxiter=restarts)[1]
            break
    vectors = vectors[place, ::-1]
    return Eigenpairs(np.maximum(np.einsum("ij,ij->j", vectors, matrix @ vectors), 0), vectors)
