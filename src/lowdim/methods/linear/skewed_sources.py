"""What the third moments say about ICA's sources, which its contrasts, being even, cannot see.

A skewed source is not Gaussian, whatever its contrast. And E[yᵢ² yⱼ] is zero for independent sources, so
those for which it is not, until they are turned further, were left mixed.
"""

from dataclasses import dataclass

import numpy as np

from lowdim.core.arrays import to_host
from lowdim.data.rows import Rows, sample_positions

SAMPLE_ROWS = 10_000  # enough to see a skewness of 0.15
STANDARD_ERRORS = 2.5  # beyond the √(2 log m) that chance reaches among m moments
TURNS = 20  # steps of FastICA with g = y², which needs only a few
CLEAR_FALL = 6.0  # times less dependence after the turn; a wave and its harmonic, rightly parted, give 4
SAME_SOURCE = 0.97  # the correlation of a source with itself after a turn that does not matter


@dataclass(frozen=True)
class Skews:
    """A truth value for each source."""

    skewed: np.ndarray
    mixed: np.ndarray


def skews_of(white: Rows, W: np.ndarray, count: int, effective: np.ndarray) -> Skews:
    """`effective` is the number of independent rows that each source's `count` rows are worth."""
    positions = sample_positions(count, SAMPLE_ROWS, np.random.default_rng(0))
    Y = to_host(white.take(positions), float) @ W.T
    worth = np.minimum(np.minimum.outer(effective, effective), len(Y))
    bar = STANDARD_ERRORS + np.sqrt(2 * np.log(worth.size))
    beyond_chance = np.abs(_moments(Y)) > bar * np.sqrt(_chance_variances(Y) / worth)
    skewed = beyond_chance.diagonal().copy()
    np.fill_diagonal(beyond_chance, False)
    mixed = (beyond_chance | beyond_chance.T).any(axis=1)
    if mixed.any():
        mixed[mixed] = _better_turned(Y[:, mixed])
    return Skews(skewed, mixed)


def _moments(Y: np.ndarray) -> np.ndarray:
    """E[(yᵢ² − 1) yⱼ]: the skewnesses lie on the diagonal."""
    return (Y * Y - 1).T @ Y / len(Y)


def _chance_variances(Y: np.ndarray) -> np.ndarray:
    """Of one row's terms: if the sources are independent or, on the diagonal, Gaussian."""
    of_squares = np.maximum((Y * Y).var(axis=0), 2)  # no less than a Gaussian's, since a binary one has none
    return np.where(np.eye(Y.shape[1]), 6, of_squares[:, None])


def _dependence(Y: np.ndarray) -> float:
    moments = _moments(Y)
    return float((moments**2).sum() - (moments.diagonal() ** 2).sum())


def _better_turned(Y: np.ndarray) -> np.ndarray:
    """The sources that a turn to the most skewed ones would change, if it also makes them independent."""
    turn = np.eye(Y.shape[1])
    for _ in range(TURNS):
        left, _, right = np.linalg.svd(_moments(Y @ turn.T))
        turn = left @ right @ turn
    changed = np.abs(turn).max(axis=0) < SAME_SOURCE
    return changed & (_dependence(Y @ turn.T) < _dependence(Y) / CLEAR_FALL)
