"""FISTA (Beck and Teboulle 2009) for many signals at once, on the array API.

Each signal has its own step length, found by backtracking, and its own momentum, which restarts
when it points uphill (O'Donoghue and Candès 2015). It leaves the batch when its duality gap is small.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from lowdim.core.arrays import Array, cast, like, namespace
from lowdim.core.iterate import Step, iterate, warn_unconverged
from lowdim.core.precision import dtype_of

ROUND = 10  # steps between looks at the gap
LONGER = 1.15  # a step that succeeds is lengthened by this factor
SHORTER = 0.5  # and one longer than its curvature allows is shortened by this one
OVERSHOOT = 3  # a step this many times too long is also taken back
SINGLE_PRECISION = 5e-7  # float32, which is twice as fast, resolves a gap of tol if tol × alpha is above this


@dataclass
class _Batch:
    """The unfinished signals. The last two iterates and their residuals make the momentum."""

    positions: Array
    X: Array
    seen: Array
    alphas: Array
    codes: Array
    residuals: Array
    moves: Array
    residual_moves: Array
    steps: Array
    ages: Array

    def only(self, kept: Array) -> "_Batch":
        return _Batch(
            *(None if (value := getattr(self, f.name)) is None else value[kept] for f in fields(self))
        )


def _shrunk(values: Array, thresholds: Array, positive: bool) -> Array:
    """Soft thresholding, in place."""
    xp = namespace(values)
    values -= (
        xp.minimum(values, thresholds)
        if positive
        else xp.maximum(xp.minimum(values, thresholds), -thresholds)
    )
    return values


def _advance(batch: _Batch, atoms: Array, weights: Array | None, positive: bool) -> None:
    xp = namespace(atoms)
    momentum = batch.ages / (batch.ages + 3)
    ahead, residuals_ahead = batch.moves, batch.residuals + momentum * batch.residual_moves
    ahead *= momentum
    ahead += batch.codes
    codes = (residuals_ahead * batch.steps) @ atoms.T
    codes += ahead
    thresholds = batch.alphas * batch.steps
    codes = _shrunk(codes, thresholds if weights is None else thresholds * weights, positive)
    residuals = batch.X - codes @ atoms
    if batch.seen is not None:
        residuals *= batch.seen
    ahead -= codes  # now the step just taken, reversed
    change = residuals - residuals_ahead
    length, bend = xp.vecdot(ahead, ahead)[:, None], xp.vecdot(change, change)[:, None]
    strain = bend * batch.steps / (length + 16 * np.finfo(dtype_of(atoms)).eps ** 2)
    failed = strain > OVERSHOOT
    again = failed[:, 0]
    codes[again], residuals[again] = batch.codes[again], batch.residuals[again]
    moves = codes - batch.codes
    uphill = xp.vecdot(ahead, moves)[:, None] > 0
    batch.ages = xp.where(uphill | failed, 0, batch.ages + 1)
    batch.steps = batch.steps * xp.where(strain > 1, SHORTER, xp.where(length > 0, LONGER, 1.0 + 0 * length))
    batch.residual_moves = residuals - batch.residuals
    batch.codes, batch.residuals, batch.moves = codes, residuals, moves


def _gaps(batch: _Batch, atoms: Array, weights: Array | None, positive: bool) -> Array:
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
    seen: Array | None,
    atoms: np.ndarray,
    alphas: Array,
    weights: np.ndarray,
    positive: bool,
    tol: float,
    max_iter: int,
) -> Array:
    """Dense codes of unit signals in unit atoms. A penalty is the row's alpha times the atom's weight."""
    xp = namespace(X)
    X = cast(X, np.float32 if tol * float(xp.min(alphas)) > SINGLE_PRECISION else np.float64)
    atoms, seen = like(atoms, X), None if seen is None else like(seen, X)
    factors = None if np.ptp(weights) < 1e-6 else like(weights, X)
    result = xp.zeros((X.shape[0], atoms.shape[0]), dtype=X.dtype, device=X.device)

    def rounds() -> Iterator[Step[None]]:
        none = xp.zeros_like(X[:, :1])
        positions = like(np.arange(X.shape[0]), X, np.int64)
        batch = _Batch(
            positions,
            X,
            seen,
            cast(alphas, dtype_of(X))[:, None],
            result + 0,
            X,
            result + 0,
            X * 0,
            none + 0.25,
            none,
        )
        while True:
            for _ in range(ROUND):
                _advance(batch, atoms, factors, positive)
            gaps = _gaps(batch, atoms, factors, positive)
            result[batch.positions] = batch.codes
            yield Step(None, worst := float(xp.max(gaps)), worst)
            batch = batch.only(gaps > tol)

    run = iterate(rounds(), "FISTA", -(-max_iter // ROUND), tol, must_converge=False)
    if not run.converged:
        warn_unconverged("FISTA", ROUND * len(run.history), run.history[-1], tol)
    return result
