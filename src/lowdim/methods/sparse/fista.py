"""FISTA (Beck and Teboulle 2009) for many signals at once, on the array API.

Each signal has its own step length, found by backtracking, and its own momentum, which restarts
when it points uphill (O'Donoghue and Candès 2015). It leaves the batch when its duality gap is small.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lowdim.core.arrays import Array, cast, like, namespace, replace_rows
from lowdim.core.iterate import Step, iterate, warn_unconverged
from lowdim.core.precision import approximate_type, dtype_of

ROUND = 10  # steps between looks at the gap
LONGER = 1.15  # a step that succeeds is lengthened by this factor
SHORTER = 0.5  # and one longer than its curvature allows is shortened by this one
OVERSHOOT = 3  # a step this many times too long is also taken back
FIRST_STEP = 0.25  # of the step that suits one unit atom alone


@dataclass
class _Batch:
    """The unfinished signals. The last two iterates and their residuals make the momentum."""

    positions: Array
    X: Array
    observed: Array
    alphas: Array
    codes: Array
    residuals: Array
    moves: Array
    residual_moves: Array
    steps: Array
    ages: Array  # steps since the momentum restarted

    def only(self, chosen: Array) -> "_Batch":
        kept = namespace(chosen).nonzero(chosen)[0]  # each use of a mask would wait for the device
        if len(kept) == len(chosen):
            return self
        return _Batch(*(None if value is None else value[kept] for value in vars(self).values()))


def _soft_threshold(values: Array, thresholds: Array, positive: bool) -> None:
    xp = namespace(values)
    removed = xp.minimum(values, thresholds)
    values -= removed if positive else xp.maximum(removed, -thresholds)


def _advance(batch: _Batch, atoms: Array, weights: Array | None, positive: bool) -> None:
    xp = namespace(atoms)
    momentum = batch.ages / (batch.ages + 3)
    ahead, residuals_ahead = batch.moves, batch.residuals + momentum * batch.residual_moves
    ahead *= momentum
    ahead += batch.codes
    codes = (residuals_ahead * batch.steps) @ atoms.T
    codes += ahead
    thresholds = batch.alphas * batch.steps
    _soft_threshold(codes, thresholds if weights is None else thresholds * weights, positive)
    residuals = batch.X - codes @ atoms
    if batch.observed is not None:
        residuals *= batch.observed
    ahead -= codes  # now the step just taken, reversed
    change = residuals - residuals_ahead
    length = xp.vecdot(ahead, ahead)[:, None]
    rounding = 16 * np.finfo(dtype_of(atoms)).eps ** 2
    excess = xp.vecdot(change, change)[:, None] * batch.steps / (length + rounding)  # step × curvature
    failed = excess > OVERSHOOT
    codes = replace_rows(codes, failed[:, 0], batch.codes)
    residuals = replace_rows(residuals, failed[:, 0], batch.residuals)
    moves = codes - batch.codes
    uphill = xp.vecdot(ahead, moves)[:, None] > 0
    batch.ages = xp.where(uphill | failed, 0, batch.ages + 1)
    batch.steps = batch.steps * xp.where(excess > 1, SHORTER, xp.where(length > 0, LONGER, 1.0 + 0 * length))
    batch.residual_moves = residuals - batch.residuals
    batch.codes, batch.residuals, batch.moves = codes, residuals, moves


def _duality_gaps(batch: _Batch, atoms: Array, weights: Array | None, positive: bool) -> Array:
    """Each duality gap over its objective. The dual point is the residual, shrunk until it is feasible."""
    xp = namespace(atoms)
    correlations, sizes, alphas = batch.residuals @ atoms.T, xp.abs(batch.codes), batch.alphas[:, 0]
    if weights is not None:
        correlations, sizes = correlations / weights, sizes * weights
    shrink = alphas / xp.maximum(xp.max(correlations if positive else xp.abs(correlations), axis=1), alphas)
    error = xp.vecdot(batch.residuals, batch.residuals)
    primal = error / 2 + alphas * sizes.sum(axis=1)
    dual = shrink * xp.vecdot(batch.residuals, batch.X) - shrink**2 * error / 2
    return (primal - dual - 4 * np.finfo(dtype_of(atoms)).eps) / (primal + (primal == 0))


def fista(
    X: Array,
    observed: Array | None,
    atoms: np.ndarray,
    weights: np.ndarray,
    alphas: Array,
    positive: bool,
    tol: float,
    max_iter: int,
) -> Array:
    """Dense codes of unit signals in unit atoms. A penalty is the row's alpha times the atom's weight."""
    xp, shape = namespace(X), (X.shape[0], atoms.shape[0])
    least_gap = tol * float(xp.min(alphas))
    X = cast(X, approximate_type(ROUND * shape[0] * shape[1], least_gap, digits=1))
    atoms, alphas = like(atoms, X), like(alphas, X)[:, None]
    observed = None if observed is None else like(observed, X)
    factors = None if np.ptp(weights) < 1e-6 else like(weights, X)
    result = xp.zeros(shape, dtype=X.dtype, device=X.device)

    def rounds() -> Iterator[Step[None]]:
        positions = xp.arange(shape[0], device=X.device)
        codes, moves, ages = xp.zeros_like(result), xp.zeros_like(result), xp.zeros_like(alphas)
        batch = _Batch(positions, X, observed, alphas, codes, X, moves, X * 0, ages + FIRST_STEP, ages)
        while True:
            for _ in range(ROUND):
                _advance(batch, atoms, factors, positive)
            gaps = _duality_gaps(batch, atoms, factors, positive)
            result[batch.positions] = batch.codes
            yield Step(None, worst := float(xp.max(gaps)), worst)
            batch = batch.only(gaps > tol)

    run = iterate(rounds(), "FISTA", -(-max_iter // ROUND), tol, must_converge=False)
    if not run.converged:
        warn_unconverged("FISTA", ROUND * len(run.history), run.history[-1], tol)
    return result
