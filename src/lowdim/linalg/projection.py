"""The affine map of every linear method."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import issparse

from lowdim.core.arrays import Array, cast, like
from lowdim.core.precision import dtype_of
from lowdim.core.stored import stored


@stored
@dataclass(frozen=True)
class Projection:
    """scores = (x − mean) @ forward, and x ≈ mean + scores @ backward. Held in float64."""

    mean: np.ndarray
    forward: np.ndarray
    backward: np.ndarray

    def scores(self, X: Array) -> Array:
        if issparse(X):
            return cast(cast(X, float) @ self.forward - self.mean @ self.forward, dtype_of(X))
        # The mean is taken off in two parts, since float32 cannot hold all of it.
        rough = self.mean.astype(dtype_of(X))
        centred = X - like(rough, X) if rough.any() else X
        return centred @ like(self.forward, X) - like((self.mean - rough) @ self.forward, X)

    def rows(self, scores: Array) -> Array:
        return scores @ like(self.backward, scores) + like(self.mean, scores)
