"""The principal axes of rows: the singular value decomposition of the centred, scaled, weighted data.

The cheapest solver for the shape goes first. Squaring the data halves the digits of small
variances, so if a wanted variance is too small for the arithmetic used, the work is done again
in float64, and then without squaring: by QR, or by deflating the large directions.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from lowdim.core.checks import component_count, enough_rows, one_of, positive, require_memory
from lowdim.core.iterate import Step, iterate
from lowdim.core.precision import SAFE_OFFSET, SINGLE_RANGE
from lowdim.core.threads import blas_threads
from lowdim.data.rows import ArrayRows, Rows
from lowdim.linalg.centred import Centring
from lowdim.linalg.eigen import (
    EPS,
    OVERSAMPLING,
    Eigenpairs,
    Floor,
    Operator,
    above_rounding,
    orthonormal,
    signs,
    top_eigenpairs,
    top_of_operator,
)
from lowdim.linalg.moments import Moments, moments_of

SOLVERS = ("auto", "covariance", "qr", "gram", "krylov", "em")

# The smallest variance, as a share of the largest, that squared data still gives to about four digits.
TRUSTED = {np.dtype("float32"): 5e-5, np.dtype("float64"): 1e-9}
LEAST_RANGE = 1e-4  # however small they are, variances within this ratio are found together
NARROW = 1024  # columns whose covariance is always cheap
EIGEN_COST = 12  # a symmetric eigenproblem of side s takes as long as 12 s³ operations of BLAS
CHEAP = 1e11  # operations, about a second, under which an exact solver is always used
KRYLOV_COST = 40  # operations for each cell and vector: some ten passes of two products
SPARSE_COST = 30  # how much slower a sparse operation is than a dense one
FIRST_GUESS = 32  # components tried first for a share of the variance
ROUNDING_MARGIN = 4  # a direction no wider than this many roundings of the data is empty
SAMPLE_ROWS = 8  # for each vector sought, in the sample that gives the starting axes
EM_STEPS = 2000


@dataclass(frozen=True)
class Request:
    """`wanted` is a count, a share of the variance, or None for every axis."""

    wanted: int | float | None
    centre: bool = True
    scale: bool = False
    solver: str = "auto"
    tol: float = 1e-4


@dataclass(frozen=True)
class Spectrum:
    squares: np.ndarray  # the sum of squared scores on each axis, descending
    axes: np.ndarray  # one in each row
    filled: np.ndarray  # whether an axis holds more than rounding
    total: float
    scale: np.ndarray
    moments: Moments
    solver: str

    def scaled(self, factor: float) -> "Spectrum":
        return replace(self, squares=self.squares * factor**2, total=self.total * factor**2)

    def first(self, count: int) -> "Spectrum":
        return replace(
            self, squares=self.squares[:count], axes=self.axes[:count].copy(), filled=self.filled[:count]
        )


def principal_axes(rows: Rows, request: Request, rng: np.random.Generator) -> Spectrum:
    solver = one_of("solver", request.solver, SOLVERS)
    positive("tol", request.tol)
    if solver == "auto":
        solver = _cheapest(rows, request)
    # All the axes reach down to the smallest variances, which float32 would lose.
    first = rows.dtype if isinstance(request.wanted, int | float) and not rows.sparse else np.dtype(float)
    if solver in ("covariance", "gram"):
        for dtype in dict.fromkeys([first, np.dtype(float)]):
            if solver == "covariance":
                found = spectrum_of(moments_of(rows, "matrix", dtype), request, rows.dtype)
            else:
                found = _by_gram(rows, request, dtype)
            if _trusted(found, request, dtype):
                return found
        large = rows.n_columns > NARROW and isinstance(request.wanted, int)
        if rows.sparse and rows.n_columns > NARROW and not large:
            return found  # QR would make the data dense, and every axis is too many for Krylov
        solver = "krylov" if large else "qr"
    if solver == "qr":
        return spectrum_of(moments_of(rows, "root"), request, rows.dtype)
    return _by_products(rows, replace(request, solver=solver), first, rng)


def _cheapest(rows: Rows, request: Request) -> str:
    d = rows.n_columns
    if d <= NARROW and not (rows.resident and rows.n_rows < d):
        return "covariance"
    n = rows.n_rows
    if d <= NARROW and n * n * d < CHEAP / 1000:
        return "qr"
    exact, side = ("gram", n) if n < d and rows.resident else ("covariance", d)
    count = request.wanted if isinstance(request.wanted, int) else 4 * FIRST_GUESS
    if request.wanted is None or 4 * count > min(n, d):
        return "qr" if exact == "covariance" and n < d else exact
    cells = min(n * d, n * rows.cells_per_row * SPARSE_COST)
    cost = cells * side + EIGEN_COST * float(side) ** 3
    return exact if cost < max(CHEAP, KRYLOV_COST * cells * (count + OVERSAMPLING)) else "krylov"


@dataclass(frozen=True)
class _Frame:
    """The origin and units in which the axes are sought, and how many to seek."""

    mean: np.ndarray
    scale: np.ndarray
    total: float
    count: int
    most: int


def _frame(moments: Moments, request: Request) -> _Frame:
    if not moments.weight:
        raise ValueError("Every sample weight is zero. At least one must be a non-zero number.")
    enough_rows(moments.count, 1 + request.centre)
    d = len(moments.mean)
    scale = moments.deviations if request.scale else np.ones(d)
    squares = moments.squares * ~moments.constant + (
        0 if request.centre else moments.weight * moments.mean**2
    )
    most = min(d, max(moments.count, int(moments.weight)))
    count = most
    if isinstance(request.wanted, int):
        count = component_count(request.wanted, most, f"n_samples={moments.count} and n_features={d}")
    return _Frame(moments.mean * request.centre, scale, float((squares / scale**2).sum()), count, most)


def spectrum_of(moments: Moments, request: Request, dtype: Any) -> Spectrum:
    """The axes from a scatter matrix or its root. `dtype` is that of the data."""
    frame = _frame(moments, request)
    offset = np.sqrt(moments.weight) * (moments.mean - frame.mean)
    if moments.form == "matrix":
        matrix = moments.scatter if request.centre else moments.scatter + np.outer(offset, offset)
        pairs = top_eigenpairs(
            matrix / np.outer(frame.scale, frame.scale) if request.scale else matrix, frame.count
        )
        return _finished(pairs, frame, moments, request, dtype, "covariance")
    padding = np.zeros((max(0, frame.count - len(moments.scatter)), len(offset)))
    root = np.vstack([moments.scatter, offset, padding]) / frame.scale
    # With the longest columns first, small singular values survive columns in very different units.
    order = np.argsort(-np.linalg.norm(root, axis=0), kind="stable")
    _, lengths, axes = np.linalg.svd(np.linalg.qr(root[:, order], mode="r"), full_matrices=False)
    pairs = Eigenpairs(lengths[: frame.count] ** 2, axes[: frame.count, np.argsort(order)].T)
    return _finished(pairs, frame, moments, request, dtype, "qr")


def _finished(
    pairs: Eigenpairs, frame: _Frame, moments: Moments, request: Request, dtype: Any, solver: str
) -> Spectrum:
    squares = np.maximum(pairs.values, 0)
    axes = (pairs.vectors * signs(pairs.vectors)).T
    # Each stored value is uncertain by a rounding of its own size, offset included.
    sizes = (moments.squares + moments.weight * moments.mean**2) * ~(moments.constant & request.centre)
    rounding = (ROUNDING_MARGIN * float(np.finfo(dtype).eps)) ** 2 * (axes**2 @ (sizes / frame.scale**2))
    squared = solver in ("covariance", "gram")
    filled = (squares > rounding) & above_rounding(squares if squared else np.sqrt(squares), len(frame.scale))
    filled[max(0, moments.count - request.centre) :] = False
    found = Spectrum(squares, axes, filled, frame.total, frame.scale, moments, solver)
    if isinstance(request.wanted, float):
        return found.first(
            int(np.searchsorted(np.cumsum(squares), request.wanted * frame.total * (1 - 1e-12))) + 1
        )
    return found


def _trusted(found: Spectrum, request: Request, dtype: np.dtype) -> bool:
    """Whether the smallest variance that can be non-zero is large enough for `dtype`."""
    moments = found.moments
    rank = min(
        moments.count - request.centre,
        int((~moments.constant).sum()) if request.centre else len(moments.mean),
    )
    return bool(found.squares[: max(1, rank)][-1] >= TRUSTED[dtype] * found.squares[0])


def _centring(moments: Moments, frame: _Frame, dtype: Any) -> Centring:
    spread = np.sqrt((moments.squares / frame.scale**2).sum() / moments.weight)
    offset = np.linalg.norm(frame.mean / frame.scale)
    if not 1 / SINGLE_RANGE < np.sqrt(frame.total) < SINGLE_RANGE:
        dtype = np.dtype(float)
    return Centring(frame.mean, frame.scale, dtype, bool(offset > SAFE_OFFSET * spread))


def _axes_from_scores(rows: Rows, centring: Centring, left: np.ndarray) -> Eigenpairs:
    """The right singular vectors that go with these left ones."""
    images = centring.left_times(rows, left)
    basis = orthonormal(images / np.maximum(np.linalg.norm(images, axis=0), np.finfo(float).tiny))
    turn, lengths, _ = np.linalg.svd(basis.T @ images)
    return Eigenpairs(lengths**2, basis @ turn)


def _by_gram(rows: Rows, request: Request, dtype: np.dtype) -> Spectrum:
    if not isinstance(rows, ArrayRows) or not rows.resident:
        raise ValueError('solver="gram" needs the data in memory. Use solver="krylov".')
    moments = moments_of(rows, "diagonal", dtype)
    frame = _frame(moments, request)
    size = 32.0 * rows.n_rows**2 + 32.0 * frame.count * rows.n_columns
    require_memory(size, f"{frame.count:,} components of {rows.n_rows:,} rows", "Ask for fewer components.")
    centring = _centring(moments, frame, dtype)
    left = top_eigenpairs(centring.gram(rows.whole(), rows.weight), frame.count)
    count = frame.count
    if isinstance(request.wanted, float):
        count = int(np.searchsorted(np.cumsum(left.values), request.wanted * frame.total)) + 2
    pairs = _axes_from_scores(rows, centring, left.vectors[:, :count])
    return _finished(pairs, frame, moments, request, rows.dtype, "gram")


def _by_products(rows: Rows, request: Request, dtype: np.dtype, rng: np.random.Generator) -> Spectrum:
    moments = moments_of(rows, "diagonal", dtype)
    frame = _frame(moments, request)
    share = request.wanted if isinstance(request.wanted, float) else None
    count = min(FIRST_GUESS, frame.count) if share else frame.count
    by_rows = rows.resident and frame.most <= rows.n_rows < rows.n_columns
    side = rows.n_rows if by_rows else rows.n_columns
    values, vectors = np.zeros(0), np.zeros((side, 0))
    while len(values) < count:
        centring = _centring(moments, frame, dtype)
        product = partial(centring.gram_times if by_rows else centring.scatter_times, rows)
        noise = (1e3 * EPS) ** 2 * values.max(initial=0)
        floor = partial(_floor, TRUSTED[dtype], noise)
        start = rng.normal(size=(side, min(count + OVERSAMPLING, side) - len(values)))
        with blas_threads(1):  # between passes, idle BLAS threads would spin against ours
            if rows.resident and not by_rows and not len(values):
                start[:, :count] = _rough_axes(rows, centring, start, rng)[:, :count]
            more = _next_pairs(product, vectors, start, count - len(values), request, floor)
        # Products pass through the directions already found, and bring their rounding along.
        depth = np.sqrt(values[0] / max(more.values[0], noise, np.finfo(float).tiny)) if len(values) else 1
        sound = more.values >= min(TRUSTED[dtype] * depth, LEAST_RANGE) * more.values[0]
        if not sound.all() and dtype == np.float32:
            dtype, values, vectors = np.dtype(float), values[:0], vectors[:, :0]
            continue
        if more.values[0] <= noise:
            sound[:] = True  # only rounding is left
        values, vectors = np.r_[values, more.values[sound]], np.c_[vectors, more.vectors[:, sound]]
        if share and values.sum() < share * frame.total:
            count = min(max(count, 2 * len(values)), frame.most)
    pairs = _axes_from_scores(rows, centring, vectors) if by_rows else Eigenpairs(values, vectors)
    return _finished(pairs, frame, moments, request, rows.dtype, request.solver)


def _floor(share: float, noise: float, largest: float) -> float:
    return max(share * largest, noise)


def _rough_axes(rows: Rows, centring: Centring, start: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The axes of a small sample, which save a pass or two. Spare vectors stay random, for what it missed."""
    count = SAMPLE_ROWS * start.shape[1]
    if rows.n_rows < 4 * count:
        return start
    sample = ArrayRows(rows.sample(count, rng), rows.requirements)
    for _ in range(3):
        start = centring.scatter_times(sample, start)
        values, vectors = np.linalg.eigh(start.T @ start)
        start = (
            start @ (vectors / np.sqrt(np.maximum(values, EPS * values[-1] + np.finfo(float).tiny)))[:, ::-1]
        )
    return start


def _next_pairs(
    product: Operator, found: np.ndarray, start: np.ndarray, count: int, request: Request, floor: Floor
) -> Eigenpairs:
    """The largest eigenpairs that are orthogonal to those found."""

    def deflated(V: np.ndarray) -> np.ndarray:
        for _ in range(2 if found.size else 0):  # once leaves a rounding of the largest value behind
            V = V - found @ (found.T @ V)
        return V

    start = deflated(start)
    if request.solver == "em":
        steps = _zero_noise_em(lambda V: deflated(product(deflated(V))), start, count, floor)
        pairs = iterate(steps, "EM for PCA", EM_STEPS, request.tol).state
    else:
        pairs = top_of_operator(lambda V: deflated(product(deflated(V))), start, count, request.tol, floor)
    if found.size:
        basis = np.linalg.qr(np.c_[found, pairs.vectors])[0]
        return Eigenpairs(pairs.values, basis[:, found.shape[1] :])
    return pairs


def _zero_noise_em(product: Operator, W: np.ndarray, count: int, floor: Floor) -> Iterator[Step[Eigenpairs]]:
    """Roweis's EM for PCA (1998). With W orthonormal, Z = XW and W ← XᵀZ(ZᵀZ)⁻¹ span SW."""
    while True:
        W = np.linalg.qr(W)[0]
        image = product(W)
        pairs = top_eigenpairs(W.T @ image, count)
        axes = W @ pairs.vectors
        wanted = pairs.values > floor(pairs.values[0])
        errors = (
            np.linalg.norm(image @ pairs.vectors - axes * pairs.values, axis=0)[wanted] / pairs.values[wanted]
        )
        yield Step(Eigenpairs(pairs.values, axes), pairs.values.sum(), errors.max(initial=0))
        W = image
