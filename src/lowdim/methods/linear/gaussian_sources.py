"""Which sources are too close to Gaussian for ICA to tell apart.

A source's E[g′(y) − y g(y)], with g = tanh, is set against its standard error. Rows that follow one
another in time, or are copies, count for less than independent ones, so the error is that of an
effective number of rows.
"""

import numpy as np
from scipy import fft

from lowdim.core.arrays import nonzero_or_one, squared_lengths, to_host
from lowdim.data.intake import Block
from lowdim.data.rows import Rows

STANDARD_ERRORS = 2.5  # beyond the √k by which the search itself makes Gaussian noise stand out
EFFECTIVE_ERRORS = 1.5  # the same with effective rows; lower, since their number errs on the low side
SERIES_ROWS = 4096  # of each series from which correlation in time is measured
BATCHES = 10  # few, so that a batch spans whole cycles of a slow wave
OUTER_ROWS = 500  # among which copies are counted
SAME_LENGTH = 1e-6  # copies of a row differ by no more than this share after whitening
FEWEST_ROWS = 50  # what stands out even in so few rows, as a step does, is not called Gaussian
FEWEST_DISTINCT = 250  # fewer distinct rows than this are more often a pure wave or a code than copies


def _terms(y: np.ndarray) -> np.ndarray:
    g = np.tanh(y)
    return 1 - g * g - y * g


_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(80)
_WEIGHTS = _WEIGHTS / _WEIGHTS.sum()
# Whitening has fixed each variance, which takes out the part of a term that goes with y².
_WITH_SQUARE = float(_WEIGHTS @ (_terms(_NODES) * (_NODES**2 - 1))) / 2
_VARIANCE = float(_WEIGHTS @ _terms(_NODES) ** 2) - 2 * _WITH_SQUARE**2


def effective_rows(white: Rows, W: np.ndarray, count: int) -> np.ndarray:
    """How many independent rows the `count` are worth, in telling source i from source j."""
    in_time = np.maximum(count / _serial_inflation(white, W, count), FEWEST_ROWS)
    distinct = max(count / _copies(white), FEWEST_DISTINCT)
    return np.minimum(in_time, min(distinct, count))


def seem_gaussian(kurtoses: np.ndarray, count: int, effective: np.ndarray, skewed: np.ndarray) -> np.ndarray:
    """A truth value for each source. `kurtoses` are the means of g′ − y g over all `count` rows."""
    per_row = np.abs(kurtoses)[:, None] / np.sqrt(_VARIANCE)
    plainly = per_row * np.sqrt(count) < STANDARD_ERRORS + np.sqrt(len(kurtoses))
    # Noise stands out only by the search among the Gaussian sources, so the bar falls with their number.
    suspects = np.ones(len(kurtoses), bool)
    while True:
        hidden = per_row * np.sqrt(effective) < EFFECTIVE_ERRORS + np.sqrt(suspects.sum())
        remaining = _in_pairs((hidden | plainly) & ~skewed[:, None])
        if remaining.sum() == suspects.sum():
            return remaining
        suspects = remaining


def _in_pairs(hidden: np.ndarray) -> np.ndarray:
    """The sources i with another, j, such that each is hidden from the other."""
    confused = hidden & hidden.T
    np.fill_diagonal(confused, False)
    return np.asarray(confused.any(axis=1))


def _serial_inflation(white: Rows, W: np.ndarray, count: int) -> np.ndarray:
    """How many rows count as one in telling source i from source j.

    For Gaussian series it is about Σρᵢ²ρⱼ² over the lags, ρ being the autocorrelation; so a slow source
    is still told from a quick one. That sum has no end for steady waves, whose batches agree with one
    another, so the lesser of it and the variance between batches is taken. Short lags are measured on a
    stretch of rows, and long ones on rows spread over the whole.
    """
    stride = -(-count // SERIES_ROWS)
    spread = np.arange(0, count, stride)
    stretch = np.arange(len(spread)) + (count - len(spread)) // 2
    positions = np.union1d(spread, stretch)
    sources = W.astype(np.float32) @ to_host(white.take(positions), np.float32).T
    coarse, fine = (sources[:, np.searchsorted(positions, at)] for at in (spread, stretch))
    short_lags, long_lags = _squared_correlations(fine)[:, 1:stride], _squared_correlations(coarse)[:, 1:]
    if_gaussian = 1 + 2 * (short_lags @ short_lags.T + stride * long_lags @ long_lags.T)

    terms = _terms(coarse) - _WITH_SQUARE * (coarse**2 - 1)
    means = [batch.mean(axis=1) for batch in np.array_split(terms, min(BATCHES, len(spread)), axis=1)]
    between_batches = np.var(means, axis=0, ddof=1) / len(means) * count / _VARIANCE
    return np.asarray(np.minimum(if_gaussian, np.maximum(between_batches, 1)[:, None]))


def _squared_correlations(series: np.ndarray) -> np.ndarray:
    """Of each series with itself, from lag 0."""
    length = series.shape[1]
    padded = fft.next_fast_len(2 * length, real=True)
    covariances = fft.irfft(np.abs(fft.rfft(series, padded)) ** 2, padded)[:, :length]
    return np.square(covariances / nonzero_or_one(covariances[:, :1]))


def _copies(white: Rows) -> float:
    """How often a row occurs, in any order. Only the outermost count: central ones can tie by chance."""

    def longest(*parts: np.ndarray) -> np.ndarray:
        return np.sort(np.concatenate(parts))[-OUTER_ROWS:]

    def of_block(block: Block) -> np.ndarray:
        return longest(to_host(squared_lengths(block.X)))

    lengths = white.reduce(of_block, longest)
    distinct = 1 + np.count_nonzero(np.diff(lengths) > SAME_LENGTH * lengths[1:])
    return len(lengths) / int(distinct)
