"""The baseline against which rows are judged, from whatever a fit has kept of its own rows."""

import numpy as np

from lowdim.core.arrays import to_host
from lowdim.core.caveats import warn
from lowdim.data.intake import Block
from lowdim.data.rows import Rows
from lowdim.linalg.centred import Centring
from lowdim.linalg.leftover import (
    Leftover,
    even_leftover,
    leftover_of_covariance,
    leftover_of_root,
    leftover_of_sample,
    small_sample,
)
from lowdim.linalg.moments import Moments
from lowdim.linalg.spectrum import Spectrum
from lowdim.linalg.subspace import Subspace
from lowdim.methods.monitor import Baseline

SAME_ROWS = 0.05  # of a standard error: other rows hardly ever agree this well in every moment
SEED = 0  # of the sample, so that it takes nothing from the user's generator


def _dropped_rank(space: Subspace, n_rows: int) -> int:
    return max(0, min(n_rows - 1, len(space.mean)) - len(space.axes))


def baseline_of_moments(space: Subspace, moments: Moments) -> Baseline:
    n_rows = round(max(moments.count, moments.weight))
    rank, units = _dropped_rank(space, n_rows), space.scale * np.sqrt(moments.divisor())
    if moments.form == "root":
        return Baseline(space, leftover_of_root(moments.scatter / units, space.axes, rank), n_rows)
    return Baseline(
        space, leftover_of_covariance(moments.scatter / np.outer(units, units), space.axes, rank), n_rows
    )


def baseline_as_saved(space: Subspace, leftover: Leftover | None, n_rows: int, dropped: float) -> Baseline:
    """An older model file has no `leftover`, and only the sum of the `dropped` variances."""
    if leftover is None:
        warn(
            "This model was saved without the variances that it dropped, so the limit of Q takes them to be "
            "equal, and may flag too many rows. Fit it again for a better limit."
        )
        leftover = even_leftover(dropped, _dropped_rank(space, n_rows), len(space.mean))
    return Baseline(space, leftover, n_rows)


def has_moments_of(space: Subspace, rows: Rows) -> bool:
    """Whether the rows' standardised scores have mean 0 and variance 1, as only the fitted rows' do."""

    def sums(block: Block) -> tuple[np.ndarray, np.ndarray]:
        scores = space.scores(to_host(block.X, float)) * space.standardising
        return scores.sum(axis=0), (scores**2).sum(axis=0)

    totals, squares = rows.reduce(sums)
    departures = np.r_[totals, squares - (rows.n_rows - 1) * (space.standardising > 0)]
    return bool(np.abs(departures).max() < SAME_ROWS * np.sqrt(rows.n_rows))


def sampled_leftover(spectrum: Spectrum, rows: Rows) -> Leftover:
    """For a solver that found only the kept axes."""
    moments, axes = spectrum.moments, spectrum.axes[spectrum.filled]
    squares = moments.squares / spectrum.scale**2 - spectrum.squares[spectrum.filled] @ axes**2
    columns = np.maximum(squares, 0) / moments.divisor()
    centring = Centring(moments.mean, spectrum.scale, float, explicit=True)
    sample = small_sample(rows, np.random.default_rng(SEED))
    return leftover_of_sample(sample, centring, axes, columns, moments.count)
