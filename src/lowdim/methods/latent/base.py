"""What PPCA and Bayesian PCA offer once the latent model is fitted."""

from dataclasses import replace
from math import isqrt
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from lowdim.core.arrays import Array, cast, like, nonzero_or_one, scale_columns, squared_lengths
from lowdim.core.checks import generator, number, one_of, whole_number
from lowdim.core.iterate import Run, iterate
from lowdim.core.precision import approximate_type, dtype_of
from lowdim.data.rows import Rows
from lowdim.linalg.eigen import TINY
from lowdim.linalg.observed_moments import Observed, observed_moments
from lowdim.linalg.spectrum import Request, Spectrum, principal_axes
from lowdim.methods.base import Reducer, saved
from lowdim.methods.latent.model import LatentModel
from lowdim.methods.traits import Traits

# The default tolerance grows with the observed cells: small tables converge fully in no time, and on
# large ones the last steps change nothing that sampling error does not swamp.
TOL_PER_CELL, LEAST_TOL, MOST_TOL = 2e-10, 1e-8, 3e-4
START_TOL = 1e-2  # EM corrects its start, so a rough one serves
NOISE_FLOOR = 1e-14  # of the total variance; keeps the likelihood of exact data finite


class LatentMethod(Reducer):
    _traits = Traits(gaps=True, sparse=False)
    _saved = Reducer._saved | saved(
        "components_",
        "noise_variance_",
        "explained_variance_",
        "explained_variance_ratio_",
        "mean_",
        "scale_",
        "n_missing_",
        "history_",
        "n_iter_",
        model="_model",
        certain="_certain",
    )

    scale: bool
    max_iter: int
    tol: float | None
    random_state: Any

    def _learn(self, rows: Rows, observed: Observed, blank: LatentModel) -> Run[LatentModel]:
        """`blank` has the means and the scale, and no components."""
        raise NotImplementedError

    def _fit(self, rows: Rows) -> None:
        observed = observed_moments(rows)
        if observed.constant.all():
            raise ValueError("Every column is constant, so there is no variance to model.")
        units = observed.deviations if one_of("scale", self.scale, (False, True)) else np.ones(rows.n_columns)
        unit = 1.0 if self.scale else observed.unit
        blank = LatentModel(observed.mean, units * unit, np.zeros((rows.n_columns, 0)), 1.0)
        run = self._learn(rows, observed, blank)
        model = run.state
        self.n_components_ = model.W.shape[1]
        self._model = model if model.W.size else replace(model, W=np.zeros((rows.n_columns, 1)))
        self._certain = observed.constant & self.scale
        variances = squared_lengths(self._model.W.T) + model.noise
        total = max(variances.sum() + model.noise * (rows.n_columns - len(variances)), TINY)
        self.components_ = (self._model.W.T * unit).astype(rows.dtype)
        self.noise_variance_ = model.noise * unit**2
        self.explained_variance_, self.explained_variance_ratio_ = variances * unit**2, variances / total
        self.mean_ = model.mean.astype(rows.dtype)
        self.scale_ = units.astype(rows.dtype)
        self.n_missing_ = observed.missing
        self.history_, self.n_iter_ = run.history, max(1, len(run.history))

    def _spectrum(self, rows: Rows, observed: Observed, model: LatentModel, count: int | None) -> Spectrum:
        """The spectrum, in the model's units, of the rows with their gaps filled by `model`."""
        rng = generator(self.random_state)
        if not observed.missing:
            found = principal_axes(rows, Request(count, scale=self.scale, tol=1e-8), rng)
            return found if self.scale else found.scaled(1 / model.scale[0])
        dtype = approximate_type(observed.counts.sum(), START_TOL)

        def ready(X: Array) -> Array:
            return model.standardised(model.filled(X) if model.W.size else X, dtype)[0]

        # Wide rows are held, so that their Gram matrix can stand in for the covariance.
        derive = rows.derived if observed.rows < rows.n_columns else rows.lazily
        return principal_axes(derive(ready, rows.n_columns, dtype), Request(count, tol=START_TOL), rng)

    def _em(self, rows: Rows, observed: Observed, start: LatentModel, *, relevance: bool) -> Run[LatentModel]:
        from lowdim.methods.latent.em import em

        usual = np.clip(TOL_PER_CELL * observed.counts.sum(), LEAST_TOL, MOST_TOL)
        tol = usual if self.tol is None else number("tol", self.tol)
        return iterate(em(rows, observed, start, tol, relevance=relevance), "EM", self.max_iter, tol)

    @property
    def _n_features_out(self) -> int:
        return int(self._model.W.shape[1])

    @property
    def _work_per_row(self) -> int:
        return max(2 * self.n_features_in_, self._n_features_out**2)

    def _place(self, X: Array) -> Array:
        return cast(self._model.posterior(X).means.T, dtype_of(X))

    def _restore(self, Z: Array) -> Array:
        return self._model.rows(Z)

    def _filled(self, X: Array) -> Array:
        return self._model.filled(X)

    def _fill_deviations(self, X: Array) -> Array:
        """A gap's variance is wᵀΣw + σ², with Σ the covariance of the row's z."""
        model, found = self._model, self._model.posterior(X)
        first, second = np.tril_indices(model.W.shape[1])
        products = model.W[:, first] * model.W[:, second] * np.where(first == second, 1, 2)
        variances = found.covariances.T @ like(products.T, found.means) + model.noise
        return like(scale_columns(variances**0.5 * (1 - found.seen), model.scale * ~self._certain), X)

    def _covariances(self, X: Array) -> Array:
        from lowdim.methods.latent.inverses import unpacking

        index = like(unpacking(self._n_features_out).ravel(), X, np.int64)
        return cast(self._model.posterior(X).covariances[index].T, dtype_of(X))

    def _log_likelihoods(self, X: Array) -> Array:
        found = self._model.posterior(X)
        jacobians = found.seen @ like(np.log(self._model.scale), found.seen)
        return cast(found.log_likelihoods - jacobians, dtype_of(X))

    def impute(self, X: Any, return_std: bool = False) -> Any:
        """X with each gap filled by its expected value; observed cells are untouched.

        With `return_std`, also each cell's standard deviation, which is 0 where it was observed.
        """
        filled = self._mapped(X, self._filled, lambda: self.n_features_in_)
        if not return_std:
            return filled
        return filled, self._mapped(X, self._fill_deviations, lambda: self.n_features_in_)

    def posterior(self, X: Any) -> tuple[Any, Any]:
        """The mean (n_rows, k) and covariance (n_rows, k, k) of each row's latent coordinates."""
        means = self._mapped(X, self._place, lambda: self._n_features_out)
        count = self._n_features_out
        flat = self._mapped(X, self._covariances, lambda: count**2)
        if hasattr(flat, "map_blocks"):  # Dask cannot reshape chunks of unknown length
            chunks = (flat.chunks[0], count, count)
            return means, flat.map_blocks(_square, new_axis=2, chunks=chunks, dtype=flat.dtype)
        return means, _square(flat)

    def score_samples(self, X: Any) -> Any:
        """The log density of each row's observed cells."""
        return self._mapped(X, self._log_likelihoods, lambda: None)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of the rows."""
        return float(cast(self.score_samples(X), float).mean())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> np.ndarray:
        """Draw rows from the model. The estimator's own `random_state` is used unless one is given."""
        check_is_fitted(self)
        rng, model = generator(self.random_state if random_state is None else random_state), self._model
        rows = model.rows(rng.normal(size=(whole_number("n_samples", n_samples), model.W.shape[1])))
        rows += rng.normal(size=rows.shape) * (np.sqrt(model.noise) * model.scale * ~self._certain)
        return rows.astype(self.mean_.dtype)

    def get_covariance(self) -> np.ndarray:
        """The model's (n_features, n_features) covariance, in the units of the data."""
        check_is_fitted(self)
        W, scale = self._model.W, self._model.scale
        return (W @ W.T + self._model.noise * np.eye(len(W))) * np.outer(scale, scale)


def closed_form(spectrum: Spectrum, blank: LatentModel, count: int) -> LatentModel:
    """Maximum likelihood on complete rows: σ² is the mean of all the dropped eigenvalues, zeros included."""
    n, d = spectrum.moments.count, len(blank.mean)
    variances = spectrum.squares[:count] / n
    total = spectrum.total / n
    noise = max((total - variances.sum()) / nonzero_or_one(d - count), NOISE_FLOOR * total)
    W = spectrum.axes[:count].T * np.sqrt(np.maximum(variances - noise, 0))
    return replace(blank, W=W, noise=float(noise))


def em_start(spectrum: Spectrum, blank: LatentModel, count: int, observed_share: float) -> LatentModel:
    """The closed form for rows filled with the means, less the shrinkage that the filling caused."""
    model = closed_form(spectrum, blank, count)
    noise = max(model.noise / observed_share, 1e-6)
    # EM can never revive a column of zeros.
    lengths = np.sqrt(np.maximum(squared_lengths(model.W.T) / observed_share**2, 0.1 * noise))
    return replace(blank, W=spectrum.axes[:count].T * lengths, noise=noise)


def _square(flat: Array) -> Array:
    side = isqrt(flat.shape[1])
    return flat.reshape((flat.shape[0], side, side))
