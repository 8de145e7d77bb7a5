"""Whether a table is more than independent columns of noise.

Dense columns are judged by ranks and quantiles, so heavy tails and outliers are not taken for structure.
"""

import numpy as np
from scipy.sparse import issparse
from scipy.spatial import cKDTree
from scipy.stats import rankdata

from lowdim.core.arrays import Array, nonzero_or_one
from lowdim.methods.linear.pca import PCA
from lowdim.neighbors.search import TREE_DIMENSIONS

EDGE_MARGIN = 6  # Tracy–Widom widths by which the top variance must pass that of pure noise
UNEQUAL = 1.7  # independent columns this many times wider than the rest are the data's dimensions
NEIGHBORS = 5
CLOSER = 0.04  # how much nearer than in shuffled data neighbours must be, in logs
STANDARD_ERRORS = 5  # and how surely
SLICES, SLICE_ROWS = 20, 50  # a column is cut into at most so many equal counts, of at least so many rows
VALLEY = 3.5  # a slice this much thinner than one on each side parts two clumps


def has_linear_structure(X: Array, signal: int, top_share: float) -> bool:
    """Whether columns are correlated, or the `signal` widest far outspread the others."""
    if issparse(X):
        return _past_the_edge(top_share, *X.shape)
    X = X[:, np.ptp(X, axis=0) > 0]
    spreads = np.sort(np.subtract(*np.quantile(X, [0.9, 0.1], axis=0)))[::-1]
    if signal >= len(spreads) or (signal and spreads[:signal].mean() > UNEQUAL * spreads[signal:].mean()):
        return True
    return _past_the_edge(PCA(1, scale=True).fit(rankdata(X, axis=0)).explained_variance_ratio_[0], *X.shape)


def _past_the_edge(top_share: float, n: int, d: int) -> bool:
    """Johnstone's (2001) centre and width of the largest eigenvalue of noise."""
    root = np.sqrt(n) + np.sqrt(d)
    return bool(top_share * d * n > root**2 + EDGE_MARGIN * root * np.cbrt(n**-0.5 + d**-0.5))


def has_other_structure(X: Array, rng: np.random.Generator) -> bool:
    """Whether a column falls into clumps or, in few columns, rows lie closer than shuffled ones would."""
    if issparse(X):
        return False
    X = X[:, np.ptp(X, axis=0) > 0]
    return _is_clumped(X) or (1 < X.shape[1] <= TREE_DIMENSIONS and _is_dependent(X, rng))


def _is_clumped(X: np.ndarray) -> bool:
    distinct = (np.diff(np.sort(X, axis=0), axis=0) > 0).mean(axis=0)
    measured = distinct > 0.5  # codes and counts always have gaps
    slices = min(SLICES, len(X) // SLICE_ROWS)
    if slices < 3 or not measured.any():
        return False
    widths = np.diff(np.quantile(X[:, measured], np.linspace(0, 1, slices + 1), axis=0), axis=0)
    left, right = np.minimum.accumulate(widths)[:-2], np.minimum.accumulate(widths[::-1])[::-1][2:]
    return bool((widths[1:-1] > VALLEY * nonzero_or_one(np.maximum(left, right))).any())


def _is_dependent(X: np.ndarray, rng: np.random.Generator) -> bool:
    """Distances to neighbours estimate entropy (Kozachenko and Leonenko 1987), which dependence lowers."""
    ranks = np.column_stack([np.argsort(np.lexsort((rng.random(len(X)), column))) for column in X.T])
    given, shuffled = (
        np.log(cKDTree(rows).query(rows, [NEIGHBORS + 1])[0]) for rows in (ranks, rng.permuted(ranks, axis=0))
    )
    # Neighbours share their distances, so there are fewer independent ones than rows.
    error = np.sqrt((given.var() + shuffled.var()) * 2 / len(X))
    return bool(shuffled.mean() - given.mean() > max(CLOSER, STANDARD_ERRORS * error))
