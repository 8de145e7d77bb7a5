"""The truncated singular value decomposition: the best rank-k approximation (Eckart and Young 1936)."""

from typing import Any

import numpy as np

from lowdim.core.arrays import nonzero_or_one
from lowdim.core.checks import generator, whole_number
from lowdim.data.rows import Rows
from lowdim.linalg.projection import Projection
from lowdim.linalg.spectrum import Request, principal_axes
from lowdim.methods.base import saved
from lowdim.methods.linear.base import LinearMethod


class TruncatedSVD(LinearMethod):
    """The leading right singular vectors of dense or sparse data, which is not centred.

    Parameters
    ----------
    n_components : int or None
    solver, tol
        As in `PCA`.
    random_state, n_jobs

    Attributes
    ----------
    components_ : (n_components, n_features)
    singular_values_ : (n_components,)
    explained_variance_, explained_variance_ratio_ : (n_components,)
        The variance of each score (divisor n), and its share of the data's.
    n_components_, solver_

    Examples
    --------
    >>> from lowdim import TruncatedSVD
    >>> TruncatedSVD(1).fit([[3, 0], [0, 2]]).singular_values_
    array([3.])
    """

    _saved = LinearMethod._saved | saved(
        "components_", "singular_values_", "explained_variance_", "explained_variance_ratio_", "solver_"
    )

    def __init__(
        self,
        n_components: int | None = 2,
        *,
        solver: str = "auto",
        tol: float = 1e-4,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.solver = solver
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, rows: Rows) -> None:
        count = None if self.n_components is None else whole_number("n_components", self.n_components)
        request = Request(count, centre=False, solver=self.solver, tol=self.tol)
        spectrum = principal_axes(rows, request, generator(self.random_state))
        moments, axes = spectrum.moments, spectrum.axes
        variances = np.maximum(spectrum.squares / moments.weight - (axes @ moments.mean) ** 2, 0)
        total = nonzero_or_one(moments.squares.sum() / moments.weight)
        self._projection = Projection(np.zeros(rows.n_columns), axes.T, axes)
        self.components_ = axes.astype(rows.dtype)
        self.singular_values_ = np.sqrt(spectrum.squares).astype(rows.dtype)
        self.explained_variance_ = variances.astype(rows.dtype)
        self.explained_variance_ratio_ = (variances / total).astype(rows.dtype)
        self.n_components_, self.solver_ = len(axes), spectrum.solver
