"""A method with its input made ready for it: gaps filled, columns scaled."""

from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone

from lowdim.core.arrays import Array, cast, like
from lowdim.core.precision import dtype_of
from lowdim.data.rows import Requirements, Rows
from lowdim.linalg.observed_moments import observed_moments
from lowdim.methods.base import Reducer, saved
from lowdim.methods.latent.bayesian_pca import BayesianPCA


class Prepared(Reducer):
    """Fills gaps by Bayesian PCA and standardises columns, as asked, before `model`.

    The command saves one of these when it has done either, so new rows are treated as the first were.
    The fitted method is `model_`.
    """

    _saved = Reducer._saved | saved("model_", "filler_", "mean_", "scale_")

    def __init__(
        self, model: Any = None, *, fill: bool = False, scale: bool = False, n_jobs: int | None = None
    ) -> None:
        self.model = model
        self.fill = fill
        self.scale = scale
        self.n_jobs = n_jobs

    def _requirements(self) -> Requirements:
        inner = self.model._requirements()
        return Requirements(inner.owner, inner.gaps or self.fill, inner.sparse and not self.fill)

    def fit(self, X: Any, y: Any = None) -> Self:
        with self._fitting(X, y) as rows:
            self._fit(rows)
        return self

    def _fit(self, rows: Rows) -> None:
        self.filler_ = BayesianPCA(scale=True).fit(rows) if self.fill else None
        self.mean_, self.scale_ = np.zeros(rows.n_columns), np.ones(rows.n_columns)
        if self.scale:
            moments = observed_moments(rows)
            # Centring would fill sparse data in.
            self.mean_, self.scale_ = moments.mean * (not rows.sparse), moments.deviations
        ready = rows.derived(self._frozen(self._ready), rows.n_columns, rows.dtype)
        self.model_ = clone(self.model).fit(ready)
        self.n_components_ = self.model_._n_features_out

    def _ready(self, X: Array) -> Array:
        if self.filler_ is not None:
            X = self.filler_._filled(X)
        if issparse(X) and not self.mean_.any():
            return cast(X.multiply(1 / self.scale_).tocsr(), dtype_of(X))
        wide = cast(X.toarray() if issparse(X) else X, float)
        return cast((wide - like(self.mean_, wide)) / like(self.scale_, wide), dtype_of(X))

    @property
    def _work_per_row(self) -> int:
        return max(self.model_._work_per_row, self.filler_._work_per_row if self.filler_ else 0)

    def _place(self, X: Array) -> Array:
        return self.model_._place(self._ready(X))

    def _restore(self, Z: Array) -> Array:
        return self.model_._restore(Z) * like(self.scale_, Z) + like(self.mean_, Z)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return self.model_.get_feature_names_out()
