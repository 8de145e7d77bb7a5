"""How many dimensions the data has, by four estimates and one verdict.

Neighbour estimates see curvature but also noise; Bayesian PCA sees through noise but not curvature.
To choose, what Bayesian PCA calls noise is shuffled column by column. If the neighbour estimate then
rises, that part held structure, and the neighbour estimate stands.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.sparse import issparse

from lowdim.core.arrays import Array
from lowdim.latent.bayesian_pca import BayesianPCA
from lowdim.linear.pca import PCA
from lowdim.metrics import intrinsic_dimension

AXES = 200  # principal axes looked at
VARIANCE_SHARE = 0.9
FEW = 10  # dimensions, up to which a linear count is believed whatever share of the variance it holds
CURVED = 0.82  # a neighbour estimate under this share of that for shuffled data shows structure
EDGE_MARGIN = 6  # Tracy–Widom widths by which the top variance must pass that of pure noise


@dataclass(frozen=True)
class Dimension:
    """`verdict` is None if all is noise. `variance_90` is None if more than 200 axes are needed."""

    verdict: int | None
    curved: bool
    twonn: float
    mle: float
    variance_90: int | None
    bayesian: int


def dimension_of(X: Array, geometry: Array, rng: np.random.Generator) -> tuple[Dimension, PCA]:
    """The estimates, and the PCA that they rest on."""
    n, d = X.shape
    with warnings.catch_warnings(action="ignore"):
        pca = PCA(min(AXES, n - 1, d)).fit(X)
        used = np.flatnonzero(abs(X).sum(axis=0)) if issparse(X) else slice(None)
        linear = BayesianPCA().fit(X[:, used]).n_components_ if d > 1 else 1
    scores, shares = pca.transform(X), np.cumsum(pca.explained_variance_ratio_, dtype=float)
    edge = (np.sqrt(n) + np.sqrt(d)) ** 2 + EDGE_MARGIN * (np.sqrt(n) + np.sqrt(d)) * (n**-0.5 + d**-0.5) ** (
        1 / 3
    )
    signal = min(linear, scores.shape[1]) if d == 1 or shares[0] * d * n > edge else 0

    def falls(rows: np.ndarray, kept: int) -> bool:
        shuffled = np.c_[rows[:, :kept], rng.permuted(rows[:, kept:], axis=0)]
        return intrinsic_dimension(rows, "mle") < CURVED * intrinsic_dimension(shuffled, "mle")

    twonn, mle = intrinsic_dimension(geometry), intrinsic_dimension(geometry, "mle")
    verdict, curved = signal or None, False
    enough = int(np.searchsorted(shares, VARIANCE_SHARE)) + 1
    # Variances that fade with no floor of noise give Bayesian PCA nowhere to stop.
    if signal > max(FEW, 2 * enough) or falls(scores if signal or issparse(X) else X, signal):
        verdict, curved = max(1, round(mle)), True
    elif signal > 1 and falls(scores[:, :signal], 0):
        verdict, curved = max(1, round(intrinsic_dimension(scores[:, :signal], "mle"))), True
    return Dimension(verdict, curved, twonn, mle, enough if enough <= len(shares) else None, linear), pca
