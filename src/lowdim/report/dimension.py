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
from lowdim.methods.latent.bayesian_pca import BayesianPCA
from lowdim.methods.linear.pca import PCA
from lowdim.metrics import intrinsic_dimension
from lowdim.report.noise import has_linear_structure, has_other_structure

AXES = 200  # principal axes looked at
VARIANCE_SHARE = 0.9
FEW = 10  # dimensions, up to which a linear count is believed whatever share of the variance it holds
CURVED = 0.82  # a neighbour estimate under this share of that for shuffled data shows structure
CLEAR = 2  # the ratio of the mean variance of the signal to that of the rest
NEARLY_ALL = 0.999  # past this share of the variance, further directions change no distance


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
    signal = min(linear, scores.shape[1], int(np.searchsorted(shares, NEARLY_ALL)) + 1)
    if d > 1 and not has_linear_structure(X, signal, shares[0]):
        signal = 0
    # Directions that barely stand out are better judged by how the rows bend.
    clear = 0 < signal < d and shares[signal - 1] / signal > CLEAR * (1 - shares[signal - 1]) / (d - signal)
    bent = d > 1 and not clear and has_other_structure(X, rng)

    def falls(rows: np.ndarray, kept: int) -> bool:
        shuffled = np.c_[rows[:, :kept], rng.permuted(rows[:, kept:], axis=0)]
        return intrinsic_dimension(rows, "mle") < CURVED * intrinsic_dimension(shuffled, "mle")

    twonn, mle = intrinsic_dimension(geometry), intrinsic_dimension(geometry, "mle")
    verdict, curved = signal or None, False
    enough = int(np.searchsorted(shares, VARIANCE_SHARE)) + 1
    # Variances that fade with no floor of noise give Bayesian PCA nowhere to stop.
    if bent or signal > max(FEW, 2 * enough) or falls(scores if signal or issparse(X) else X, signal):
        verdict, curved = max(1, round(mle)), True
    elif signal > 1 and falls(scores[:, :signal], 0):
        verdict, curved = max(1, round(intrinsic_dimension(scores[:, :signal], "mle"))), True
    return Dimension(verdict, curved, twonn, mle, enough if enough <= len(shares) else None, linear), pca
