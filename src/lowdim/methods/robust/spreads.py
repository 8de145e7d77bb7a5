"""Centres and spreads of columns that a minority of wild values cannot move far. NaN is left out."""

import numpy as np

from lowdim.core.blocks import CACHE_CELLS, spans

MAD_TO_DEVIATION = 1.4826  # for normal values


def medians(X: np.ndarray) -> np.ndarray:
    """The median of each column, and 0 for an empty one."""
    found = []
    for span in spans(X.shape[1], CACHE_CELLS // len(X)):
        ordered = np.array(X[:, span].T, float, order="C")
        ordered.sort(axis=1)  # NaN goes last; this is several times faster than nanmedian
        counts, each = (~np.isnan(ordered)).sum(axis=1), np.arange(len(ordered))
        found.append((ordered[each, (counts - 1) // 2] + ordered[each, counts // 2]) / 2)
    return np.nan_to_num(np.concatenate(found))


def noise_levels(residuals: np.ndarray) -> np.ndarray:
    """The standard deviation about zero of each column's ordinary values."""
    return MAD_TO_DEVIATION * medians(np.abs(residuals))


def spreads(X: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """As `noise_levels`, about `centre`. Ties with it are set aside, so only a constant column gets 0."""
    found = []
    for span in spans(X.shape[1], CACHE_CELLS // len(X)):
        departures = np.abs(X[:, span] - centre[span])
        untied = departures > 0
        share = untied.sum(axis=0) / np.maximum((departures >= 0).sum(axis=0), 1)
        found.append(noise_levels(np.where(untied, departures, np.nan)) * np.sqrt(share))
    return np.concatenate(found)


def grain(X: np.ndarray, centre: np.ndarray) -> float:
    """The least step from a column's centre to another value: 1 for counts, and about 0 for measurements."""
    least = np.inf
    for span in spans(X.shape[1], CACHE_CELLS // len(X)):
        steps = np.abs(X[:, span] - centre[span])
        least = min(least, steps.min(where=steps > 0, initial=np.inf))
    return float(least) if np.isfinite(least) else 0.0
