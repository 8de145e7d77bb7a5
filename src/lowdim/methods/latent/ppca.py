"""Probabilistic PCA (Tipping and Bishop 1999): in closed form on complete data, by EM with gaps."""

from typing import Any

import numpy as np

from lowdim.core.checks import component_count, one_of
from lowdim.core.iterate import Run
from lowdim.data.rows import Rows
from lowdim.linalg.observed_moments import Observed
from lowdim.methods.latent.base import LatentMethod, closed_form, em_start
from lowdim.methods.latent.model import LatentModel
from lowdim.methods.traits import DataShape


class PPCA(LatentMethod):
    """Probabilistic PCA, which takes NaN for a missing value.

    Parameters
    ----------
    n_components : int or None
        None takes one fewer than the columns.
    scale : bool
        Divide each column by its standard deviation. Use it if the columns have different units.
    solver : "auto" or "em"
        "auto" uses EM only if there are gaps. The zero-noise limit of EM is `PCA(solver="em")`.
    max_iter, tol
        EM stops when the log-likelihood still to be gained, per observed cell, is under `tol`.
        None chooses from 1e-8 for a small table to 3e-4 for a large one.
    random_state, n_jobs

    Attributes
    ----------
    components_ : (n_components, n_features)
        Wᵀ: orthogonal rows, longest first. The covariance, after any scaling, is
        ``components_.T @ components_ + noise_variance_ * I``.
    noise_variance_ : float
        σ², with divisor n.
    history_ : array
        The mean log-likelihood at each step of EM; empty for the closed form.
    explained_variance_, explained_variance_ratio_, mean_, scale_, n_components_, n_iter_, n_missing_

    Examples
    --------
    >>> from lowdim import PPCA
    >>> X = [[1, 2], [2, 4], [3, 6], [4, float("nan")]]
    >>> PPCA(1).fit(X).impute(X)[-1].round(2)
    array([4., 8.])
    """

    def __init__(
        self,
        n_components: int | None = 2,
        *,
        scale: bool = False,
        solver: str = "auto",
        max_iter: int = 1000,
        tol: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def _most_components(cls, shape: DataShape) -> int:
        return shape.n_columns - 1  # one direction is left for the noise

    def _learn(self, rows: Rows, observed: Observed, blank: LatentModel) -> Run[LatentModel]:
        most = min(observed.rows, rows.n_columns)
        why = f"n_samples={observed.rows} and n_features={rows.n_columns}"
        asked = max(1, most - 1) if self.n_components is None else self.n_components
        count = component_count(asked, most, why)
        spectrum = self._spectrum(rows, observed, blank, count)
        if one_of("solver", self.solver, ("auto", "em")) == "auto" and not observed.missing:
            return Run(closed_form(spectrum, blank, count), np.zeros(0), True)
        start = em_start(spectrum, blank, count, observed.counts.mean() / observed.rows)
        return self._em(rows, observed, start, relevance=False)
