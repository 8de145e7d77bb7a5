"""K-SVD (Aharon, Elad and Bruckstein 2006): code the signals, then refit each atom and its
coefficients as the leading singular pair of the residual of the rows that use it.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lowdim.core.arrays import nonzero_or_one, squared_lengths
from lowdim.core.checks import generator, one_of
from lowdim.core.compiled import kernel
from lowdim.core.iterate import Step, iterate
from lowdim.core.threads import blas_threads
from lowdim.data.rows import ArrayRows, Requirements, Rows
from lowdim.linalg.eigen import signs
from lowdim.methods.sparse.atoms import first_atoms, renew, repeats, unit_rows
from lowdim.methods.sparse.base import DictionaryMethod
from lowdim.methods.sparse.encode import BLOCK_CELLS, Coder, Coding

POWER_STEPS, POWER_TOL = 50, 1e-4  # the leading pair comes from the power method, started at the old atom
IDLE = 0.02  # an atom with less than this share of the mean number of users is idle
SPLIT_SIDE = 1000  # past this the test for a split costs more than an iteration
EXACT = 1e-6  # a relative error under this leaves nothing to learn


@kernel
def _refit_atoms(
    atoms: np.ndarray,
    residuals: np.ndarray,
    seen: np.ndarray,
    starts: np.ndarray,
    users: np.ndarray,
    codes: np.ndarray,
    alpha: float,
) -> None:
    """With gaps, the power method becomes alternating least squares over the observed cells.

    With an L1 penalty the coefficients are shrunk by it, so the update lowers the coding's objective.
    """
    real, cells = residuals.dtype.type, atoms.shape[1]
    E = np.empty((np.diff(starts).max(), cells), real)
    total, weight = np.empty(cells, real), np.empty(cells, real)
    for k in range(len(atoms)):
        atom, rows, x = atoms[k], users[starts[k] : starts[k + 1]], codes[starts[k] : starts[k + 1]]
        for i in range(len(rows)):
            for j in range(cells):
                E[i, j] = residuals[rows[i], j] + x[i] * atom[j]
            if seen.size:
                E[i] *= seen[rows[i]]
        moved = 1.0
        for step in range(POWER_STEPS):
            total[:], weight[:] = 0, 0
            for i in range(len(rows)):
                e, along = E[i], real(0)
                for j in range(cells):
                    along += e[j] * atom[j]
                along -= max(min(along, alpha), -alpha)
                if seen.size:
                    mask, size = seen[rows[i]], real(1e-6)
                    for j in range(cells):
                        size += mask[j] * atom[j] * atom[j]
                    along /= size
                    for j in range(cells):
                        weight[j] += mask[j] * along * along
                x[i] = along
                for j in range(cells):
                    total[j] += along * e[j]
            if seen.size:
                hold = 1e-3 * weight.max()  # a cell that hardly any user has stays as it was
                for j in range(cells):
                    total[j] = (total[j] + hold * atom[j]) / (weight[j] + hold)
            length = np.sqrt((total.astype(np.float64) ** 2).sum())
            if moved < POWER_TOL**2 or step == POWER_STEPS - 1 or not length > 0:
                break
            moved = 0.0
            for j in range(cells):
                moved += (total[j] / length - atom[j]) ** 2
                atom[j] = total[j] / length
        for i in range(len(rows)):
            for j in range(cells):
                residuals[rows[i], j] = E[i, j] - x[i] * atom[j]
            if seen.size:
                residuals[rows[i]] *= seen[rows[i]]


def _split_if_worth_it(atoms: np.ndarray, codes: Any, residuals: np.ndarray, errors: np.ndarray) -> None:
    """K-SVD sticks where one atom serves two directions while two atoms share one. The least needed atom
    is given up to split the most strained, if that promises to gain more than it loses.
    """
    energies = squared_lengths(codes.T)
    losses = energies * (1 - ((atoms @ atoms.T - np.eye(len(atoms))) ** 2).max(axis=1))
    spare, strained = np.argmin(losses), np.argmax((codes != 0).T @ errors)
    rest = residuals[codes.indices[codes.indptr[strained] : codes.indptr[strained + 1]]]
    if spare == strained or not energies[strained] or min(rest.shape) > SPLIT_SIDE:
        return
    _, lengths, directions = np.linalg.svd(np.linalg.qr(rest, "r"), full_matrices=False)
    if lengths[0] ** 2 > losses[spare]:
        step = directions[0] * signs(directions[:1].T) * lengths[0] / np.sqrt(energies[strained])
        atoms[[spare, strained]] = unit_rows(atoms[strained] + np.outer([1, -1], step))


def ksvd(
    X: np.ndarray, atoms: np.ndarray, coding: Coding, rng: np.random.Generator
) -> Iterator[Step[np.ndarray]]:
    """Each step gives the atoms and the root mean square error of an observed cell."""
    rows, gaps = ArrayRows(X, Requirements(gaps=True)), np.isnan(X)
    seen = np.ascontiguousarray(~gaps, X.dtype) if gaps.any() else np.zeros((0, 0), X.dtype)
    cells, peak = max(1, gaps.size - gaps.sum()), float(nonzero_or_one(np.nanmax(np.abs(X), initial=0)))
    atoms = np.array(atoms, X.dtype, order="C")
    while True:
        codes = rows.map(
            Coder.of(atoms, coding, X.dtype), len(atoms), rows.block_rows(len(atoms), BLOCK_CELLS)
        )
        residuals = np.ascontiguousarray(codes @ atoms)
        np.subtract(X, residuals, out=residuals)
        residuals[gaps] = 0
        residuals /= peak
        codes = codes.tocsc()
        codes.data /= peak
        penalty = X.dtype.type((coding.alpha or 0) / peak)
        _refit_atoms(
            atoms,
            residuals,
            seen,
            codes.indptr.astype(np.int64),
            codes.indices.astype(np.int64),
            codes.data,
            penalty,
        )
        errors, users = squared_lengths(residuals).astype(float), np.diff(codes.indptr)
        error = np.sqrt(errors.sum() / cells)
        stale = (users <= IDLE * users.mean()) & (error > EXACT) | repeats(atoms)
        if stale.any():
            worst = np.argsort(-errors, kind="stable")[: 50 + 10 * stale.sum()]
            renew(atoms, stale, np.where(gaps[worst], codes.tocsr()[worst] @ atoms * peak, X[worst]), rng)
        elif error > EXACT and len(atoms) > 1:
            _split_if_worth_it(atoms, codes, residuals, errors)
        yield Step(atoms, error * peak, float(error > EXACT))


class KSVD(DictionaryMethod):
    """A dictionary in which every row is a combination of a few atoms. It takes NaN for a missing value.

    Parameters
    ----------
    n_components : int or None
        The number of atoms. None takes twice the columns.
    n_nonzero, max_error
        When OMP stops, as in `sparse_encode`.
    alpha : float or None
        If given, code by the lasso with this penalty instead.
    init : "data", "dct" or an array of atoms
    max_iter : int
    warm_start : bool
        Go on from the atoms of the last fit.
    random_state, n_jobs

    Attributes
    ----------
    components_ : (n_components, n_features)
        Atoms of unit length.
    history_ : array
        The root mean square error of a cell after each iteration, those of earlier warm fits included.
    n_components_, n_iter_

    Examples
    --------
    >>> from lowdim import KSVD
    >>> X = [[2, 0], [3, 0], [1, 1], [2, 2]]
    >>> model = KSVD(2, n_nonzero=1).fit(X)
    >>> abs(model.inverse_transform(model.transform(X)).round(6))
    array([[2., 0.],
           [3., 0.],
           [1., 1.],
           [2., 2.]])
    """

    history_: np.ndarray

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_nonzero: int | None = None,
        max_error: float | None = None,
        alpha: float | None = None,
        init: Any = "data",
        max_iter: int = 30,
        warm_start: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_nonzero = n_nonzero
        self.max_error = max_error
        self.alpha = alpha
        self.init = init
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _coding(self) -> Coding:
        return Coding("omp" if self.alpha is None else "lasso", self.n_nonzero, self.max_error, self.alpha)

    def _fit(self, rows: Rows) -> None:
        rng, coding = generator(self.random_state), self._coding()
        X = self._signals(rows, rng)
        resume = one_of("warm_start", self.warm_start, (False, True)) and hasattr(self, "components_")
        atoms = first_atoms(self.components_ if resume else self.init, self.n_components, X, rng)
        with blas_threads(1):
            run = iterate(ksvd(X, atoms, coding, rng), "K-SVD", self.max_iter, 0, must_converge=False)
        self.history_ = np.r_[self.history_, run.history] if resume else run.history
        self.components_ = unit_rows(run.state).astype(rows.dtype)
        self.n_components_ = len(atoms)
        self.n_iter_ = len(run.history)
