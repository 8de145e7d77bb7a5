"""Sparse codes of signals in a dictionary. Signals and atoms are brought to unit length first, so no
solver depends on units.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lowdim.core.arrays import (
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
from lowdim.core.checks import number, one_of, positive, require_memory, whole_number
from lowdim.core.devices import full_precision
from lowdim.core.precision import dtype_of
from lowdim.core.threads import using_threads
from lowdim.data.matrices import as_matrix
from lowdim.data.rows import Requirements
from lowdim.data.sources import as_rows

METHODS = ("omp", "ormp", "lasso", "fista")
SINGLE_PENALTY = 2e-3  # between unit signals and atoms, float32 cannot resolve a smaller penalty
BLOCK_CELLS = 2**19  # signals × atoms at a time


@dataclass(frozen=True)
class Coding:
    """What kind of codes are wanted."""

    method: str = "omp"
    n_nonzero: int | None = None
    max_error: float | None = None
    alpha: float | None = None
    positive: bool = False
    tol: float = 1e-4
    max_iter: int = 5000

    def __post_init__(self) -> None:
        one_of("method", self.method, METHODS)
        one_of("positive", self.positive, (False, True))
        if self.method in ("lasso", "fista"):
            positive(f'alpha, for method="{self.method}",', self.alpha)
            if self.n_nonzero is not None or self.max_error is not None:
                raise ValueError(
                    "n_nonzero and max_error stop OMP, and alpha sets the L1 penalty. Give one kind only."
                )
        elif self.alpha is not None:
            raise ValueError('alpha is the L1 penalty, so it needs method="lasso" or "fista".')
        if self.n_nonzero is not None:
            whole_number("n_nonzero", self.n_nonzero)
        whole_number("max_iter", self.max_iter)
        if self.max_error is not None:
            number("max_error", self.max_error)


@dataclass(frozen=True)
class Coder:
    """A dictionary made ready for one kind of coding, in one floating type."""

    coding: Coding
    atoms: np.ndarray
    lengths: np.ndarray
    columns: np.ndarray
    gram: np.ndarray = field(repr=False)

    @classmethod
    def of(cls, dictionary: np.ndarray, coding: Coding, dtype: Any) -> "Coder":
        require_memory(
            12.0 * len(dictionary) ** 2, f"The Gram matrix of {len(dictionary):,} atoms", "Use fewer atoms."
        )
        lengths = nonzero_or_one(np.sqrt(squared_lengths(dictionary.astype(float))))
        atoms = np.ascontiguousarray(dictionary / lengths[:, None], dtype)
        return cls(coding, atoms, lengths, np.ascontiguousarray(atoms.T), atoms @ atoms.T)

    def __call__(self, X: Array) -> Array:
        """CSR codes of a block; dense codes on its device for FISTA on a tensor."""
        given = X = X if self.coding.method == "fista" else to_host(X)
        xp, seen = namespace(X), None
        if xp.any(gaps := xp.isnan(X)):
            X, seen = xp.where(gaps, 0, X), cast(~gaps, self.atoms.dtype)
        sizes = nonzero_or_one(squared_lengths(cast(X, float)) ** 0.5)
        if self._too_coarse(sizes):
            return Coder.of(self.atoms * self.lengths[:, None], self.coding, float)(given)
        unit = cast(X / cast(sizes, dtype_of(X))[:, None], self.atoms.dtype)
        if self.coding.method == "fista":
            from lowdim.methods.sparse.fista import fista

            coding, shortest = self.coding, self.lengths.min()
            alphas, weights = float((coding.alpha or 0) / shortest) / sizes, shortest / self.lengths
            codes = fista(
                unit, seen, self.atoms, alphas, weights, coding.positive, coding.tol, coding.max_iter
            )
            if is_tensor(X):
                return cast(codes * sizes[:, None] / like(self.lengths, sizes), dtype_of(X))
            codes = csr_array(codes)
        else:
            codes = csr_array(self._by_gram(unit, seen, sizes), shape=(len(X), len(self.atoms)))
            codes.sort_indices()
        scales = np.repeat(sizes, np.diff(codes.indptr)) / self.lengths[codes.indices]
        codes.data = (codes.data * scales).astype(dtype_of(X))
        return codes

    def _too_coarse(self, sizes: Array) -> bool:
        if self.coding.method != "lasso" or self.atoms.dtype != np.float32:
            return False
        return bool(self.coding.alpha < SINGLE_PENALTY * self.lengths.max() * sizes.max())

    def _by_gram(
        self, unit: np.ndarray, seen: np.ndarray | None, sizes: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        from lowdim.methods.sparse.lasso import lasso
        from lowdim.methods.sparse.omp import omp

        coding, dtype, greedy = self.coding, self.atoms.dtype, self.coding.method != "lasso"
        most = min(self.atoms.shape)
        if greedy and (coding.n_nonzero or coding.max_error is None):
            most = min(most, int(coding.n_nonzero or max(1, self.atoms.shape[1] // 10)))
        limits = np.full(len(unit), -np.inf) if coding.max_error is None else (coding.max_error / sizes) ** 2
        mask = np.zeros((0, 0), dtype) if seen is None else np.ascontiguousarray(seen)
        shared = (np.ascontiguousarray(unit @ self.columns), self.gram, self.columns, mask)
        eps = float(np.finfo(dtype).eps)
        if greedy and not coding.positive:
            squares = np.diagonal(self.gram)[None].copy() if seen is None else mask @ self.columns**2
            return omp(*shared, squares, limits, most, coding.method == "ormp", eps)
        shortest = self.lengths.min()
        penalties = (
            (shortest / self.lengths).astype(dtype),
            ((coding.alpha or 0) / shortest / sizes).astype(dtype),
        )
        return lasso(*shared, *penalties, limits, most, greedy, bool(coding.positive), eps)


def checked_dictionary(dictionary: Any, n_columns: int, name: str = "dictionary") -> np.ndarray:
    atoms = dense(to_host(as_matrix(dictionary, name)))
    if atoms.shape[1] != n_columns:
        raise ValueError(
            f"The atoms of {name} have {atoms.shape[1]} cells and the signals {n_columns}. Atoms are rows."
        )
    for atom, cell in np.argwhere(~np.isfinite(atoms))[:1]:
        raise ValueError(
            f"Atom {atom} of {name} has {atoms[atom, cell]} in cell {cell}. Atoms must be finite."
        )
    return atoms


def sparse_encode(
    X: Any,
    dictionary: Any,
    method: str = "omp",
    *,
    n_nonzero: int | None = None,
    max_error: float | None = None,
    alpha: float | None = None,
    positive: bool = False,
    tol: float = 1e-4,
    max_iter: int = 5000,
    n_jobs: int | None = None,
) -> Any:
    """Sparse codes C with X ≈ C @ dictionary, as a SciPy CSR array of (n_signals, n_atoms).

    Signals may have NaN for missing cells. Atoms may have any length, or repeat. FISTA on a tensor
    gives a dense tensor on its device, and Dask input gives a lazy dense Dask array.

    Parameters
    ----------
    X : (n_signals, n_features)
    dictionary : (n_atoms, n_features)
    method : "omp", "ormp", "lasso" or "fista"
        "omp" adds the atom most like the residual, and "ormp" the one that lowers the error most.
        "lasso" (exact) and "fista" minimise ½‖x − cD‖² + α‖c‖₁.
    n_nonzero, max_error
        OMP stops at this many atoms, or once ‖x − cD‖ is at most `max_error`. With neither, it
        takes a tenth of n_features.
    alpha : float
    positive : bool
        Allow no negative coefficient. "ormp" is then the same as "omp".
    tol, max_iter
        FISTA stops when a signal's duality gap is under `tol` times its objective.

    Examples
    --------
    >>> from lowdim import sparse_encode
    >>> sparse_encode([[3, 0.5]], [[1, 0], [0, 1]], "lasso", alpha=1).toarray().round(6)
    array([[2., 0.]])
    """
    coding = Coding(method, n_nonzero, max_error, alpha, positive, tol, max_iter)
    rows = as_rows(X, Requirements("sparse_encode", gaps=True, sparse=False))
    with using_threads(n_jobs), full_precision(rows.device):
        coder = Coder.of(checked_dictionary(dictionary, rows.n_columns), coding, rows.dtype)
        return rows.map(coder, len(coder.atoms), rows.block_rows(len(coder.atoms), BLOCK_CELLS))
