"""The smallest eigenpairs of a sparse semidefinite matrix, past a null vector that is known.

BLAS is held to one thread: the products are too small to share, and the result is then the same to the
last bit whatever `n_jobs` is.
"""

from contextlib import suppress
from itertools import chain, takewhile

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh
from sklearn.exceptions import ConvergenceWarning

from lowdim.core.caveats import holding_warnings, warn
from lowdim.core.checks import require_memory
from lowdim.core.iterate import Run, iterate
from lowdim.core.threads import blas_threads
from lowdim.linalg.eigen import EPS, Eigenpairs
from lowdim.linalg.envelope import BandCholesky, Envelope, PanelCholesky
from lowdim.linalg.lobpcg import SPARE_VECTORS, lobpcg_steps

DENSE_ROWS = 200  # up to here LAPACK is the quickest
ROUNDING = 64 * EPS  # of the matrix's norm: no eigenvalue or residual is known better than this
TOLERANCE = 1e-5  # a residual over its eigenvalue; the eigenvalue's own error is about the square of it
MULTIGRID_STEPS = 1000  # sheets take about 30, and shapeless clouds, whose eigenvalues crowd, a few hundred
# Looser in turn, with a warning: a crowd of eigenvalues at rounding level is in no true order.
LANCZOS_TOLERANCES, LANCZOS_RESTARTS = (1e-10, 1e-4, 1e-1), 30
SPARSE_COST = 25  # dense operations in the time that one entry takes to multiply one vector
FEWEST_STEPS = 200  # without multigrid, hardly any matrix takes fewer


def laplacian_eigenpairs(matrix: csr_array, count: int, null: np.ndarray) -> Eigenpairs:
    """For a plain or normalised Laplacian, whose positive null vector is `null`. Memory is linear."""
    from lowdim.linalg.multigrid import Multigrid  # loads Numba, which LLE can do without

    null, norm = null / np.linalg.norm(null), _norm(matrix)
    with blas_threads(1):
        if _is_small(matrix, count):
            return _dense(matrix, count, null, norm)
        multigrid = Multigrid(matrix, null, ROUNDING * norm)
        steps = lobpcg_steps(matrix, count, null, multigrid, ROUNDING * norm / TOLERANCE)
        run = iterate(steps, "Eigenvectors", MULTIGRID_STEPS, TOLERANCE, must_converge=False)
    if not run.converged:
        _warn_of_rough(f"did not converge in {MULTIGRID_STEPS} steps")
    return run.state


def bottom_eigenpairs(matrix: csr_array, count: int) -> Eigenpairs:
    """For any matrix whose rows sum to 0, such as LLE's cost, on which multigrid does not work.

    Every solver takes any mixture of eigenvectors whose eigenvalues rounding has swallowed. That matters
    only if there are more of them than were asked for, and then there is a warning.
    """
    pairs, swallowed = _bottom(matrix, count), EPS * _norm(matrix)
    if pairs.values[-1] <= swallowed and count + 1 < matrix.shape[0]:
        one_more, _ = holding_warnings(_bottom, matrix, count + 1)
        if one_more.values[-1] <= swallowed:
            warn(
                f"More than {count} eigenvalues are zero but for rounding, so the axes are an arbitrary "
                "mixture. A larger reg or n_neighbors may tell them apart.",
                ConvergenceWarning,
            )
    return pairs


def _bottom(matrix: csr_array, count: int) -> Eigenpairs:
    """By factorising or by iterating, whichever is cheaper.

    The cost of factorising is known beforehand: small for a sheet, cubic for data of many dimensions. There,
    iterating is often much quicker, so it is given up to half of that cost first.
    """
    side, norm = matrix.shape[0], _norm(matrix)
    null = np.full(side, side**-0.5)
    with blas_threads(1):
        if _is_small(matrix, count):
            return _dense(matrix, count, null, norm)
        envelope = Envelope.of(matrix)
        step_cost = SPARSE_COST * matrix.nnz * (count + SPARE_VECTORS)
        budget = int(envelope.operations / 2 / step_cost)
        if budget >= FEWEST_STEPS and (run := _iterated_within(budget, matrix, count, null, norm)).converged:
            return run.state
        require_memory(envelope.n_bytes, f"The exact solution for {side:,} rows", "Set n_landmarks lower.")
        factorise = BandCholesky if envelope.is_narrow else PanelCholesky
        return _inverted(matrix, count, factorise(matrix, envelope, ROUNDING * norm))


def _norm(matrix: csr_array) -> float:
    return float(abs(matrix).sum(axis=1).max())


def _is_small(matrix: csr_array, count: int) -> bool:
    return matrix.shape[0] <= max(DENSE_ROWS, 4 * (count + SPARE_VECTORS))


def _dense(matrix: csr_array, count: int, null: np.ndarray, norm: float) -> Eigenpairs:
    values, vectors = np.linalg.eigh(matrix.toarray() + 2 * norm * np.outer(null, null))
    return Eigenpairs(values[:count], vectors[:, :count])


def _iterated_within(
    budget: int, matrix: csr_array, count: int, null: np.ndarray, norm: float
) -> Run[Eigenpairs]:
    """Scaled by the diagonal, an eigenvalue λ takes at least log(1 / tolerance)·√(diagonal / λ) steps.

    The estimates of λ only fall, so the attempt ends as soon as one is too small for the budget.
    """
    diagonal = matrix.diagonal()[:, None] + ROUNDING * norm
    least = np.median(diagonal) * (np.log(TOLERANCE) / budget) ** 2
    steps = lobpcg_steps(matrix, count, null, lambda block: block / diagonal, ROUNDING * norm / TOLERANCE)
    hopeful = takewhile(lambda step: step.state.values[0] > least, steps)
    return iterate(chain([next(steps)], hopeful), "Eigenvectors", budget, TOLERANCE, must_converge=False)


def _inverted(matrix: csr_array, count: int, factor: BandCholesky | PanelCholesky) -> Eigenpairs:
    """Lanczos iteration on the inverse, whose largest eigenvalues stand far apart."""

    def solve(vector: np.ndarray) -> np.ndarray:
        solution = factor.solve(vector - vector.mean())
        return solution - solution.mean()

    start = np.random.default_rng(0).normal(size=matrix.shape[0])
    inverse = LinearOperator(matrix.shape, solve, dtype=float)
    for tol in LANCZOS_TOLERANCES:
        with suppress(ArpackNoConvergence):
            restarts = None if tol == LANCZOS_TOLERANCES[-1] else LANCZOS_RESTARTS
            vectors = eigsh(inverse, count, v0=start, ncv=2 * count + 6, tol=tol, maxiter=restarts)[1]
            break
    if tol != LANCZOS_TOLERANCES[0]:
        _warn_of_rough(f"reached a tolerance of only {tol:g}")
    vectors = vectors[:, ::-1]
    return Eigenpairs(np.maximum(np.einsum("ij,ij->j", vectors, matrix @ vectors), 0), vectors)


def _warn_of_rough(how: str) -> None:
    warn(
        f"The eigenvectors {how}: many eigenvalues are nearly equal, so other axes would fit about as well. "
        "A larger n_neighbors may tell them apart.",
        ConvergenceWarning,
    )
