"""Fisher's linear discriminant, as a projection and as a Gaussian classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from lowdim.core.arrays import Array, cast, is_tensor, like, namespace, nonzero_or_one, to_host
from lowdim.core.caveats import warn
from lowdim.core.checks import component_count, enough_rows, number
from lowdim.core.precision import dtype_of
from lowdim.data.rows import Rows
from lowdim.data.sources import is_dask
from lowdim.linalg.class_moments import ClassMoments, class_moments_of
from lowdim.linalg.projection import Projection
from lowdim.methods.base import Reducer, saved
from lowdim.methods.linear.discriminants import (
    Solved,
    Within,
    discriminants,
    estimated_squared_norm,
    solve_by_products,
    solve_dense,
)
from lowdim.methods.traits import DataShape, Traits

ALWAYS_DENSE = 2048  # columns whose scatter matrix is always formed
MOST_DENSE = 8192  # and those for which it is formed if the rows outnumber them
SINGLE_PRECISION = 1e-3  # float32 products serve if no standardised variance is smaller
LEAST_SHRINKAGE = 1e-3  # keeps a singular scatter invertible whatever the estimate says


class LDA(ClassifierMixin, Reducer):
    """Linear discriminant analysis.

    Parameters
    ----------
    n_components : int or None
        At most one fewer than the classes. Prediction always uses them all.
    shrinkage : None, float or "auto"
        A share from 0 to 1 pulls the covariance towards a multiple of the identity; "auto" pulls the
        correlations towards zero by Ledoit and Wolf's estimate. None means "auto" where there are too
        few rows to estimate the covariance, and no shrinkage otherwise.
    priors : (n_classes,) or None
        In the order of `classes_`. By default, the classes' shares of the rows.
    n_jobs

    Attributes
    ----------
    scalings_ : (n_features, n_components)
        Scores have pooled variance 1 within classes (divisor n − classes).
    explained_variance_ratio_ : (n_components,)
    classes_, priors_, means_, xbar_, shrinkage_, n_components_

    Examples
    --------
    >>> from lowdim import LDA
    >>> LDA().fit([[0], [1], [5], [6]], [0, 0, 1, 1]).predict([[2], [4]])
    array([0, 1])
    """

    _traits = Traits(
        target="classes", ignores_units=True, compared=True, explains="the separation between classes"
    )
    _saved = Reducer._saved | saved(
        "scalings_",
        "explained_variance_ratio_",
        "classes_",
        "priors_",
        "means_",
        "xbar_",
        "shrinkage_",
        projection="_projection",
        all="_all",
        centres="_centres",
        seen="_seen",
        fourth="_fourth",
    )

    _seen: ClassMoments
    _fourth: float

    def __init__(
        self,
        n_components: int | None = None,
        *,
        shrinkage: float | str | None = None,
        priors: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.priors = priors
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the discriminants. For a file, `y` may be the name of its label column."""
        with self._fitting(X, _required(X, y), sample_weight) as rows:
            self._fit(rows)
        return self

    def partial_fit(self, X: Any, y: Any = None, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows. New classes may turn up at any time; `classes`, if given, lists those allowed."""
        resume = hasattr(self, "_seen")
        if resume and self._seen.form != "matrix":
            raise ValueError(
                "This fit kept no scatter matrix to add to. Use partial_fit from the first batch on."
            )
        with self._fitting(X, _required(X, y), sample_weight, resume=resume) as rows:
            moments = class_moments_of(rows, "matrix")
            if classes is not None and len(unknown := np.setdiff1d(moments.classes, classes)):
                raise ValueError(f"The label {unknown[0]!r} is not among classes. Add it there.")
            self._fourth = self._fourth if resume else 0.0
            self._seen = moments = self._seen + moments if resume else moments
            expected = max(2, (self.n_components or 0) + 1, 0 if self.priors is None else len(self.priors))
            if moments.count and moments.divisor > 0:
                self._fourth += Within.of(moments).fourth_moment(rows)
                if len(moments.classes) >= expected:
                    self._solve(rows, moments, self._fourth)
        return self

    @classmethod
    def _most_components(cls, shape: DataShape) -> int:
        return shape.n_columns if shape.n_classes is None else min(shape.n_columns, shape.n_classes - 1)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "scalings_")

    def _fit(self, rows: Rows) -> None:
        d = rows.n_columns
        if d > ALWAYS_DENSE and (d > MOST_DENSE or rows.n_rows < d):
            self._solve(rows, class_moments_of(rows, "diagonal"))
        elif self._solve(rows, class_moments_of(rows, "matrix", rows.dtype), quiet=rows.dtype == np.float32):
            self._solve(rows, class_moments_of(rows, "matrix"))

    def _solve(
        self, rows: Rows, moments: ClassMoments, fourth: float | None = None, quiet: bool = False
    ) -> bool:
        """Store the model. With `quiet`, give up and return True if float32 moments are too coarse."""
        priors = self._priors(moments)
        within = Within.of(moments)
        centre = moments.means[0] + priors @ (moments.means - moments.means[0])
        means = (moments.means - centre) / within.scale
        scarce = max(moments.count, moments.weights.sum()) - len(priors) < within.diagonal.sum()
        automatic = self.shrinkage == "auto" or (
            self.shrinkage is None and (scarce or moments.form != "matrix")
        )
        covariance = within.matrix() if moments.form == "matrix" else None
        if automatic:
            norm = (
                estimated_squared_norm(rows, within) if covariance is None else float((covariance**2).sum())
            )
            fourth = within.fourth_moment(rows) if fourth is None else fourth
            shrinkage = max(within.ledoit_wolf(fourth, norm), LEAST_SHRINKAGE * scarce)
        else:
            shrinkage = number('shrinkage, unless "auto" or None,', self.shrinkage or 0, 0, 1)
        target = within.target(standardised=automatic)
        if covariance is None:
            solved = solve_by_products(rows, within, shrinkage, target, means)
        else:
            solved = solve_dense((1 - shrinkage) * covariance + np.diag(shrinkage * target), means)
        if quiet and solved.smallest < SINGLE_PRECISION:
            return True
        if automatic and self.shrinkage is None:
            warn(
                "The covariance of so many columns cannot be estimated unaided, "
                f"so shrinkage {shrinkage:.2g} is used."
            )
        self._seen, self.shrinkage_ = moments, shrinkage
        # Without a pass to measure it, the fourth moment is taken to be that of Gaussian rows.
        gaussian = moments.weights.sum() * within.diagonal.sum() * (within.diagonal.sum() + 2)
        self._fourth = float(gaussian) if fourth is None else fourth
        self._store(solved, within, means, priors, centre, rows.dtype)
        return False

    def _priors(self, moments: ClassMoments) -> np.ndarray:
        if not moments.count:
            raise ValueError("Every sample weight is zero. At least one must be a non-zero number.")
        enough_rows(moments.count)
        if len(moments.classes) < 2:
            raise ValueError("The labels name only one class. LDA needs at least two; PCA needs none.")
        if moments.divisor <= 0:
            raise ValueError(
                "Every class has a single row, so there is no spread within classes. Check the labels."
            )
        priors = moments.weights if self.priors is None else np.asarray(self.priors, float)
        if priors.shape != moments.weights.shape or not (
            np.isfinite(priors).all() and priors.min() >= 0 < priors.sum()
        ):
            raise ValueError(
                f"priors must be {len(moments.classes)} non-negative numbers, one for each class."
            )
        return priors / priors.sum()

    def _store(
        self,
        solved: Solved,
        within: Within,
        means: np.ndarray,
        priors: np.ndarray,
        centre: np.ndarray,
        dtype: Any,
    ) -> None:
        moments = within.moments
        if solved.separating:
            warn(
                "A direction with no spread inside the classes separates them. "
                "Check that no column gives the label away."
            )
        found = discriminants(solved, means, priors, within.scale)
        why = f"{len(priors)} classes and n_features={len(centre)}"
        count = component_count(self.n_components, len(found.separations), why)
        centres = (moments.means - centre) @ found.scalings
        # The way back is the regression of the class means on their scores, which is W times the scalings.
        backward = np.linalg.lstsq(centres, moments.means - centre)[0]
        self._projection = Projection(centre, found.scalings[:, :count], backward[:count])
        self._all, self._centres = Projection(centre, found.scalings, backward), centres
        self.scalings_ = found.scalings[:, :count].astype(dtype)
        self.explained_variance_ratio_ = (found.separations / nonzero_or_one(found.separations.sum()))[
            :count
        ].astype(dtype)
        self.classes_, self.priors_, self.n_components_ = moments.classes, priors, count
        self.means_, self.xbar_ = moments.means.astype(dtype), centre.astype(dtype)

    def _place(self, X: Array) -> Array:
        return self._projection.scores(X)

    def _restore(self, Z: Array) -> Array:
        return self._projection.rows(Z)

    def _log_posterior(self, X: Array) -> Array:
        scores = cast(self._all.scores(X), float)
        xp = namespace(scores)
        offsets = np.log(np.maximum(self.priors_, np.finfo(float).tiny)) - (self._centres**2).sum(axis=1) / 2
        offsets[self.priors_ == 0] = -np.inf
        joint = scores @ like(self._centres.T, scores) + like(offsets, scores)
        joint = joint - xp.max(joint, axis=1, keepdims=True)
        logs = cast(joint - xp.log(xp.sum(xp.exp(joint), axis=1, keepdims=True)), dtype_of(X))
        return xp.where(xp.exp(logs) == 1, 0, logs)  # as the probability rounds

    def _posterior(self, X: Array) -> Array:
        xp = namespace(X)
        least = float(np.finfo(dtype_of(X)).tiny)  # so that its log stays finite
        return xp.clip(xp.exp(self._log_posterior(X)), least, None)

    def predict_log_proba(self, X: Any) -> Any:
        """The log posterior of each class, in the order of `classes_`."""
        return self._mapped(X, self._log_posterior, lambda: len(self.classes_))

    def predict_proba(self, X: Any) -> Any:
        """The posterior probability of each class, in the order of `classes_`."""
        return self._mapped(X, self._posterior, lambda: len(self.classes_))

    def predict(self, X: Any) -> Any:
        """The most probable class of each row."""
        check_is_fitted(self)
        best = self.predict_log_proba(X).argmax(1)
        if is_dask(best):
            return best.map_blocks(self.classes_.take, meta=self.classes_[:0])
        if is_tensor(best) and self.classes_.dtype.kind in "biuf":
            return like(self.classes_, best, self.classes_.dtype)[best]
        return self.classes_[to_host(best)]


def _required(X: Any, y: Any) -> Any:
    if y is None and not isinstance(X, Rows):
        raise ValueError(
            "LDA requires y to be passed, but the target y is None. Give a class label for each row."
        )
    return y
