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
    """How many dimensions the data has: a verdict, and the estimates behind it.

    `compare` gives one as its `dimension`. Each parameter is an attribute.

    Parameters
    ----------
    verdict : int or None
        The dimension to believe. None if the columns look like independent noise.
    curved : bool
        Whether the verdict comes from the distances between neighbours, and not from a linear fit.
    twonn : float
        The estimate from each row's two nearest neighbours (TwoNN).
    mle : float
        The maximum likelihood estimate, from each row's 10 to 20 nearest neighbours.
    variance_90 : int or None
        The principal components that hold 90% of the variance. None if more than 200 are needed.
    bayesian : int
        The components that Bayesian PCA finds above the noise.

    Examples
    --------
    >>> from sklearn.datasets import make_swiss_roll
    >>> from lowdim import compare
    >>> dimension = compare(make_swiss_roll(1500, random_state=0)[0], methods=["pca"]).dimension
    >>> dimension.verdict, dimension.curved, dimension.variance_90
    (2, True, 3)
    """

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
    signal = min(linear, scores.shape[1], _axes_for(NEARLY_ALL, shares))
    if d > 1 and not has_linear_structure(X, signal, shares[0]):
        signal = 0
    # Directions that barely stand out are better judged by how the rows bend.
    bent = d > 1 and not _stands_out(signal, shares, d) and has_other_structure(X, rng)
    enough = _axes_for(VARIANCE_SHARE, shares)
    # Variances that fade with no floor of noise give Bayesian PCA nowhere to stop.
    fading = signal > max(FEW, 2 * enough)

    twonn, mle = intrinsic_dimension(geometry), intrinsic_dimension(geometry, "mle")
    verdict, curved = signal or None, False
    if bent or fading or _shuffling_adds_dimensions(scores if signal or issparse(X) else X, signal, rng):
        verdict, curved = max(1, round(mle)), True
    elif signal > 1 and _shuffling_adds_dimensions(scores[:, :signal], 0, rng):
        verdict, curved = max(1, round(intrinsic_dimension(scores[:, :signal], "mle"))), True
    return Dimension(verdict, curved, twonn, mle, enough if enough <= len(shares) else None, linear), pca


def _axes_for(share: float, cumulative_shares: np.ndarray) -> int:
    return int(np.searchsorted(cumulative_shares, share)) + 1


def _stands_out(signal: int, cumulative_shares: np.ndarray, n_columns: int) -> bool:
    """Whether the first `signal` axes are clearly wider than the rest."""
    if not 0 < signal < n_columns:
        return False
    share = cumulative_shares[signal - 1]
    return bool(share / signal > CLEAR * (1 - share) / (n_columns - signal))


def _shuffling_adds_dimensions(rows: np.ndarray, kept: int, rng: np.random.Generator) -> bool:
    """Whether the columns after the first `kept` hold structure that shuffling each of them destroys."""
    shuffled = np.c_[rows[:, :kept], rng.permuted(rows[:, kept:], axis=0)]
    return intrinsic_dimension(rows, "mle") < CURVED * intrinsic_dimension(shuffled, "mle")
