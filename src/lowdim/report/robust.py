"""What a robust fit makes of its rows, so that what it set aside stays out of its tables and figures."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lowdim.core.arrays import nonzero_or_one
from lowdim.methods.monitor import MEASURES, Monitor
from lowdim.methods.robust.mending import Mender


def is_robust(method: Any) -> bool:
    return hasattr(method, "outlier_share_")


def mends_cells(method: Any) -> bool:
    return method._mender is not None


def robust_correlations(method: Any) -> np.ndarray:
    """Axes by columns, in the covariance that was fitted. A constant column has 0."""
    loadings = np.asarray(method.loadings_, float)
    variances = (loadings**2).sum(axis=0) + method._leftover.columns
    return loadings / nonzero_or_one(np.sqrt(variances))


@dataclass(frozen=True)
class Sieve:
    """Mends the wrong cells of a block, or finds its wrong rows. For other methods it does neither."""

    mender: Mender | None = None
    monitor: Monitor | None = None

    @classmethod
    def of(cls, method: Any) -> "Sieve":
        if not is_robust(method):
            return cls()
        # A row that was left out of the fit is a new row to it.
        return (
            cls(mender=method._mender) if mends_cells(method) else cls(monitor=method._monitor(fitted=False))
        )

    def mended(self, X: Any) -> Any:
        return X if self.mender is None else self.mender.split(X)[0]

    def masses(self, X: Any) -> np.ndarray:
        """0 for a wrong row, and 1 for any other."""
        if self.monitor is None:
            return np.ones(X.shape[0])
        return 1 - self.monitor._judged(X)[:, len(MEASURES)]
