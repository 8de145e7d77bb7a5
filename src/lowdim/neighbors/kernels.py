"""Kernels between rows and a set of anchors, and the pre-image that is special to the RBF kernel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from lowdim.core.arrays import Array, cast, dense, like, namespace, nonzero_or_one, squared_lengths, to_host
from lowdim.core.checks import number, one_of, positive
from lowdim.core.stored import stored
from lowdim.neighbors.distances import Anchors, squared_distances

KERNELS = ("rbf", "poly", "polynomial", "sigmoid", "cosine", "linear", "precomputed")
CENTRED = ("rbf", "linear", "cosine")  # once centred in feature space, these do not depend on the origin
PREIMAGE_STEPS = 100
PREIMAGE_TOL = 1e-7  # of the kernel's width


@stored
@dataclass(frozen=True)
class Kernel:
    """Linear and cosine values are in units of `size`², so that they stay near 1."""

    name: Any
    anchors: Anchors
    gamma: float
    degree: float
    coef0: float

    @classmethod
    def of(
        cls, name: Any, rows: Array, positions: np.ndarray, gamma: Any, degree: Any, coef0: Any
    ) -> "Kernel":
        if not callable(name):
            one_of("kernel, unless a function,", name, KERNELS)
        metric = name if name in ("cosine", "precomputed") else "euclidean"
        anchors = Anchors.of(rows, metric, positions, raw=name not in CENTRED)
        if gamma is None and name == "rbf":
            points = cast(anchors.points, float)
            variance = squared_lengths(points).mean() - (points.mean(axis=0) ** 2).sum()
            gamma = 1 / nonzero_or_one(2 * max(variance, 0) * anchors.unit**2)
        gamma = 1 / rows.shape[1] if gamma is None else positive("gamma", gamma)
        return cls(name, anchors, gamma, number("degree", degree), number("coef0", coef0, -np.inf))

    @property
    def size(self) -> float:
        return self.anchors.unit if self.name in ("linear", "cosine") else 1.0

    def __call__(self, X: Array) -> Array:
        points, X = self.anchors.points, self.anchors.prepare(X)
        if self.name == "precomputed":
            return X
        if self.name == "rbf":
            return self._gaussian(X)
        if callable(self.name):
            from sklearn.metrics.pairwise import pairwise_kernels

            values = like(pairwise_kernels(dense(to_host(X)), dense(points), metric=self.name), X)
        else:
            values = dense(X @ like(points, X).T)
        with np.errstate(all="ignore"):
            if self.name == "sigmoid":
                values = namespace(values).tanh(self.gamma * values + self.coef0)
            elif self.name in ("poly", "polynomial"):
                power = int(self.degree) if self.degree % 1 == 0 else self.degree
                values = (self.gamma * values + self.coef0) ** power
            if not namespace(values).isfinite(values.sum()):
                raise ValueError(
                    "The kernel gives values that are not finite. Scale the data, or lower gamma or degree."
                )
        return values

    def _gaussian(self, prepared: Array) -> Array:
        values = squared_distances(prepared, self.anchors.points)
        values *= -self.gamma * self.anchors.unit**2
        return namespace(values).exp(values, out=values)

    def closest_rows(self, start: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Rows whose images are nearest to Σ wᵢ φ(aᵢ), by the fixed point of Mika and others (1999).

        A step is taken only if it comes closer, and is halved if not, so none ends worse than `start`.
        """
        anchors = self.anchors
        if issparse(anchors.points):
            return start
        points, x = anchors.points.astype(float), anchors.prepare(start)
        terms = self._gaussian(x) * weights
        stride, active = np.ones(len(x)), np.arange(len(x))
        for _ in range(PREIMAGE_STEPS):
            closeness = terms[active].sum(axis=1)
            step = terms[active] @ points - closeness[:, None] * x[active]
            step *= (stride[active] / nonzero_or_one(np.abs(closeness)))[:, None]
            trial = self._gaussian(x[active] + step) * weights[active]
            better = trial.sum(axis=1) > closeness
            x[active[better]] += step[better]
            terms[active[better]] = trial[better]
            stride[active[~better]] /= 2
            active = active[squared_lengths(step) * self.gamma * anchors.unit**2 > PREIMAGE_TOL**2]
            if not len(active):
                break
        return x * anchors.unit + anchors.origin
