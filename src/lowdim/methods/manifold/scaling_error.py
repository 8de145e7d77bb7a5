"""What landmarks cost MDS and classical scaling, measured on a fresh sample of all the rows."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from lowdim.core.arrays import nonzero_or_one, squared_lengths
from lowdim.core.caveats import warn

CHECKED_ROWS = 700  # enough to give a spread to about 3%, and a stress to about 0.005
INNER = 0.99  # the share of rows in a spread, so that it does not turn on whether a wild one was drawn
LARGE_STRESS, LARGE_SPREAD = 0.05, 0.25  # errors that show on a plot


def added_stress(
    distances: np.ndarray, Y: np.ndarray, fitted: float, curve: Callable[[np.ndarray], np.ndarray] | None
) -> float:
    """By how much the stress among the rows placed at Y exceeds `fitted`, that among the landmarks."""
    known = ~np.isnan(distances)
    targets = distances[known] if curve is None else curve(distances[known])
    stress = np.linalg.norm(targets - cdist(Y, Y)[known]) / nonzero_or_one(np.linalg.norm(targets))
    return max(float(stress) - fitted, 0.0)


def missed_spread(Y: np.ndarray, fitted: np.ndarray) -> float:
    """By what share the spread of the rows placed at Y differs from that of the landmarks."""
    lesser, greater = sorted([_spread(Y), _spread(fitted)])
    return float((greater - lesser) / nonzero_or_one(greater))


def _spread(Y: np.ndarray) -> float:
    squares = np.sort(squared_lengths(Y - np.median(Y, axis=0)))
    return float(np.sqrt(squares[: int(np.ceil(INNER * len(Y)))].mean()))


def warn_if_rough(error: float, large: float, n_landmarks: int) -> None:
    if error > large:
        warn(
            f"With {n_landmarks:,} landmarks the map is only rough: landmark_error_ is {error:.2f}. "
            "Raise n_landmarks, or set it to None for the exact map."
        )
