"""The linear dimension: how many directions the columns share, whatever their units and their noise.

Factors are added for as long as the next variance of the noise-whitened table passes the edge that noise
would reach. That edge is the larger of Johnstone's (2001) for normal noise and the one found by flipping the
signs of the residuals (Hong, Sheng and Dobriban 2020), which holds for counts and heavy tails too.

The directions so found are real. The major ones are those that pass Horn's (1965) parallel analysis or come
before a sharp drop in strength; the rest fade into the noise, and are minor.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg as sl

from lowdim.core.arrays import Array, squared_lengths
from lowdim.data.rows import Rows
from lowdim.linalg.noise_fit import NOISE_FLOOR, NoiseFit, axes_of
from lowdim.linalg.rank_sample import distinct_rows, fullest_columns, sampled_rows, standardised

EDGE_WIDTHS = 3.0  # Tracy–Widom widths; noise passes them about once in 600 draws
FLIP_WIDTHS = 3.0  # the same, past the edge of one draw of signs
DROP = 2.0  # a direction this many times as strong as the next ends the major ones
SLIGHT = 0.25  # of one column's noise variance: a direction with less signal is never major
EXACT_SHARE = 0.8  # a rank up to this share of the possible is exact structure, not a few derived columns
WIDE = 3.0  # times the variance of a level floor of noise, at which a column is a dimension by itself
LEVEL_SPREADS = 8.0  # standard errors that the variances of equally wide columns may span
FEW_COLUMNS = 8  # among more, the last few variances can be level by chance
WORK = 2e9  # operations for the steps at one count of factors
FEWEST_STEPS, MOST_STEPS = 1, 60
SHOWN = 10  # variances given past the last real one


@dataclass(frozen=True)
class LinearDimension:
    major: int  # the dimension to believe; 0 for noise
    minor: int  # further directions that are real but slight
    variances: np.ndarray  # the leading ones, in units of the noise (if there is none, of the columns)
    edges: np.ndarray  # what noise would reach, for each
    noise: np.ndarray  # each column's noise deviation in the data's units; 0 for a constant column


def linear_dimension(rows: Rows, rng: np.random.Generator, scale: bool = False) -> LinearDimension:
    """The dimension of a sample of the rows. With `scale`, the columns' widths are no evidence."""
    rows = rows.requiring(replace(rows.requirements, gaps=True))
    return dimension_of_table(sampled_rows(rows, rng), rng, scale)


def dimension_of_table(X: Array, rng: np.random.Generator, scale: bool = False) -> LinearDimension:
    """As `linear_dimension`, for a float64 array or sparse matrix of no more rows than a sample has."""
    columns = fullest_columns(X, rng)
    table, deviations = standardised(X if len(columns) == X.shape[1] else X[:, columns])
    varying = deviations > 0
    noise = np.zeros(X.shape[1])
    if not varying.any():
        return LinearDimension(0, 0, np.zeros(0), np.zeros(0), noise)
    table, columns, deviations = distinct_rows(table[:, varying], rng), columns[varying], deviations[varying]
    found = _dimension(table, None if scale else deviations, rng)
    if (left_out := np.setdiff1d(np.arange(X.shape[1]), columns)).size:
        parts = np.array_split(left_out, 1 + len(left_out) // len(varying))
        noise[left_out] = np.concatenate([standardised(X[:, part])[1] for part in parts])
    noise[columns] = found.noise * deviations
    return replace(found, noise=noise)


def _dimension(table: np.ndarray, units: np.ndarray | None, rng: np.random.Generator) -> LinearDimension:
    """The dimension of standardised columns, which had these deviations."""
    n, d = table.shape
    if d == 1 or n <= 2:
        return _noiseless(np.array([float(d)]), d)
    fit = NoiseFit(table, rng)
    steps = int(np.clip(WORK / (n * d * min(n, d)), FEWEST_STEPS, MOST_STEPS))
    fit.settle(0, steps)
    correlations = fit.axes.variances
    rank = int((correlations > NOISE_FLOOR * d).sum())
    if rank < min(n - 1, d):
        copied = _originals(fit.white)
        own, source = np.unique(copied, return_inverse=True)
        if 1 < len(own) < d:
            found = _dimension(table[:, own], None if units is None else units[own], rng)
            if found.major or len(own) > EXACT_SHARE * d / 2:
                return replace(found, noise=found.noise[source])
        if rank <= EXACT_SHARE * min(n - 1, d):
            return _noiseless(correlations[:rank], d)
        if d < n:
            own = _underived(fit.white, rank)
            found = _dimension(table[:, own], None if units is None else units[own], rng)
            noise = np.full(d, np.median(found.noise))
            noise[own] = found.noise
            return replace(found, noise=noise)
    found = _factors(fit, steps, rng)
    if units is not None and (level := _above_level_floor(fit.centred() * units, found.major)):
        return replace(level, noise=level.noise / units)
    return found


def _noiseless(variances: np.ndarray, n_columns: int) -> LinearDimension:
    return LinearDimension(len(variances), 0, variances, np.zeros(len(variances)), np.zeros(n_columns))


def _originals(white: np.ndarray) -> np.ndarray:
    """For each column, the first of which it is a multiple."""
    unit = white / np.sqrt(squared_lengths(white.T))
    return np.argmax(np.abs(unit.T @ unit) > 1 - NOISE_FLOOR, axis=0)


def _underived(white: np.ndarray, rank: int) -> np.ndarray:
    """The columns left when those that weigh most in exact relations, such as totals, are taken out."""
    relations = np.linalg.eigh(white.T @ white)[1][:, : white.shape[1] - rank]
    return np.sort(sl.qr(relations.T, mode="r", pivoting=True)[1][relations.shape[1] :])


def _edge(n: int, d: int, count: int, widths: float = EDGE_WIDTHS) -> float:
    """The largest variance that noise of variance 1 leaves after `count` factors."""
    rows, columns = max(1, n - 1 - count), max(1, d - count)
    root = np.sqrt(rows) + np.sqrt(columns)
    return float(root**2 + widths * root * np.cbrt(rows**-0.5 + columns**-0.5)) / rows


def _flipped_edge(fit: NoiseFit, rng: np.random.Generator) -> float:
    """The same for residuals of just these sizes, which random signs rob of all that they share."""
    n, d = fit.white.shape
    flipped = fit.residuals() * (2 * rng.integers(2, size=(n, d), dtype=np.int8) - 1)
    top = axes_of(flipped, 0).variances[0] * (n - 1) / (n - 1 - fit.count)
    return float(top * _edge(n, d, fit.count, FLIP_WIDTHS) / _edge(n, d, fit.count, 0))


def _factors(fit: NoiseFit, steps: int, rng: np.random.Generator) -> LinearDimension:
    n, d = fit.white.shape
    most, parallel = min(d - 1, (n - 1) // 2), 0
    while True:
        count = fit.count
        variances = fit.axes.variances * (n - 1) / (n - 1 - count)
        edge = max(_edge(n, d, count), _flipped_edge(fit, rng))
        passing = int((variances[count:] > edge).sum())
        parallel = parallel if count else passing
        if not passing or count == most:
            break
        # Noise that is still misjudged can lift a variance over the edge, so only half are believed.
        fit.settle(min(most, count + max(1, passing // 2)), steps)
    strengths = _strengths(np.r_[variances[:count], edge], (d - count) / (n - 1 - count))
    major = _major(strengths, parallel)
    shown = variances[: min(count + SHOWN, n - 1)]
    return LinearDimension(major, count - major, shown, np.full(len(shown), edge), np.sqrt(fit.noise))


def _strengths(variances: np.ndarray, aspect: float) -> np.ndarray:
    """The signal θ behind each variance λ = (1 + θ)(1 + aspect / θ) (Baik and Silverstein 2006)."""
    half = (variances - 1 - aspect) / 2
    return np.maximum(half + np.sqrt(np.maximum(half**2 - aspect, 0)), 0)


def _major(strengths: np.ndarray, parallel: int) -> int:
    """How many directions are major, from their strengths followed by that of the edge."""
    real, following = strengths[:-1], strengths[1:]
    before_drop = real > DROP * following + SLIGHT
    prominent = (np.arange(len(real)) < parallel) & (real > SLIGHT)
    return len(np.trim_zeros(before_drop | prominent, "b"))


def _wide_columns(centred: np.ndarray) -> int:
    """How many columns are far wider than the rest, if the rest are most of them and all of one width."""
    widths = np.sort(squared_lengths(centred.T))[::-1]
    wide = int((widths > WIDE * np.median(widths)).sum())
    narrow = widths[wide:]
    is_level = np.ptp(narrow) < LEVEL_SPREADS * np.sqrt(2 / len(centred)) * narrow.mean()
    return wide if is_level else 0


def _above_level_floor(centred: np.ndarray, factors: int) -> LinearDimension | None:
    """More directions than `factors`, if they stand clear of noise of one size where no factor model can see.

    It cannot see a direction that is one column, nor more factors than there are covariances to fix them
    (Ledermann 1937). That the other variances are level is what shows that the columns share their units.
    """
    n, d = centred.shape
    counts = {_wide_columns(centred)}
    if factors and d <= FEW_COLUMNS:
        counts |= {k for k in range(d - 1) if (d - k + 1) ** 2 <= d + k + 3}
    counts = {k for k in counts if factors < k < min(n - 1, d) - 1}
    if not counts:
        return None
    variances = axes_of(centred, 0).variances
    for count in sorted(counts):
        floor = variances[count:].sum() / (d - count)
        edge = _edge(n, d, count)
        if variances[count] < edge * floor and variances[count - 1] > max(WIDE, edge) * floor:
            shown = variances[: count + SHOWN] / floor
            return LinearDimension(count, 0, shown, np.full(len(shown), edge), np.full(d, np.sqrt(floor)))
    return None
