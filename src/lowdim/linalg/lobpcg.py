"""The smallest eigenpairs by the locally optimal block preconditioned conjugate gradient (Knyazev 2001).

Each step takes the best vectors in the span of the present ones, their preconditioned residuals and the last
step. The basis is kept orthonormal (Duersch, Shao, Yang and Gu 2018), so tiny eigenvalues keep their digits.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from lowdim.core.iterate import Step
from lowdim.linalg.eigen import TINY, Eigenpairs, Operator, orthonormal

SPARE_VECTORS = 2  # they keep a close eigenvalue just beyond the wanted ones from slowing those down
DEPENDENT = 1e-12  # unit columns whose Gram matrix has an eigenvalue below this repeat each other


def lobpcg_steps(
    matrix: csr_array, count: int, null: np.ndarray, precondition: Operator, floor: float
) -> Iterator[Step[Eigenpairs]]:
    """Ever better eigenpairs, orthogonal to the unit vector `null`.

    A step's change is the largest residual as a share of its eigenvalue, or of `floor` if that is larger.
    """
    width = count + SPARE_VECTORS
    start = np.random.default_rng(0).normal(size=(len(null), width))
    basis = orthonormal(start, against=null[:, None])
    image = matrix @ basis
    projected = basis.T @ image
    while True:
        values, turn = np.linalg.eigh(projected)
        values, turn = values[:width], _best_and_last_step(turn, width)
        basis, image, projected = basis @ turn, image @ turn, turn.T @ projected @ turn
        residuals = image[:, :width] - basis[:, :width] * values
        errors = _lengths(residuals) / np.maximum(values, floor)
        pairs = Eigenpairs(np.maximum(values[:count], 0), basis[:, :count])
        yield Step(pairs, float(values[:count].sum()), float(errors[:count].max()))
        fresh = _new_directions(precondition(residuals), basis, null)
        fresh_image = matrix @ fresh
        across = basis.T @ fresh_image
        projected = np.block([[projected, across], [across.T, fresh.T @ fresh_image]])
        basis, image = np.hstack([basis, fresh]), np.hstack([image, fresh_image])


def _lengths(block: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->j", block, block))


def _best_and_last_step(ritz: np.ndarray, width: int) -> np.ndarray:
    """The lowest Ritz vectors, then what the others add to them to span the former lowest."""
    best, others = ritz[:, :width], ritz[:, width:]
    return np.hstack([best, others @ np.linalg.qr(others[:width].T)[0]])


def _new_directions(block: np.ndarray, basis: np.ndarray, null: np.ndarray) -> np.ndarray:
    """Orthonormal columns for what `block` adds to the basis. A second pass removes the rounding."""
    for _ in range(2):
        block -= basis @ (basis.T @ block)
        block -= null[:, None] * (null @ block)
        gram = block.T @ block
        lengths = np.sqrt(np.maximum(np.diagonal(gram), TINY))[:, None]
        values, vectors = np.linalg.eigh(gram / lengths / lengths.T)
        kept = values > DEPENDENT
        block = block @ (vectors[:, kept] / lengths / np.sqrt(values[kept]))
    return block
