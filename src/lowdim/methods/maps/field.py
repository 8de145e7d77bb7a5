"""t-SNE's repulsion, as the gradient of one field: the points' density convolved with w = 1 / (1 + d²).

On few points every pair is summed. On many, the points are spread on a grid by cubic B-splines, and the
convolution is taken by FFT, with the splines' blur divided out. Where a grid that fine would be too large,
a coarser one carries a smoothed kernel, and near pairs make up the difference (Hockney and Eastwood 1988).
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from lowdim.core.blocks import spans
from lowdim.core.threads import in_order, thread_count
from lowdim.methods.maps import field_kernels as kernels

EXACT_ROWS = {2: 3000, 3: 10_000}  # up to here, by dimension, summing every pair is faster
SPACING = 0.5  # w is smooth at this scale: the forces are right to a few per cent
JOB_ROWS = 3000  # fewer do not repay starting a thread
LEAST_EXTENT = 1e-9  # of a map whose points all coincide
LEAST_CELLS = 24  # across a map that is still small
MOST_CELLS = {2: 1400, 3: 40}
MARGIN = 6  # cells: the splines' reach, and room for the ringing where the grid wraps round
NEAR_CELLS = 3.0  # on a coarse grid, pairs within this many cells are summed
RUNG = 2**0.25  # spacings and sizes go up by this factor, so that a kernel's transform serves many steps


@dataclass(frozen=True)
class Repulsion:
    forces: np.ndarray  # Σⱼ w² (yᵢ − yⱼ)
    total: float  # Σ w over the ordered pairs of distinct points


def repulsion(Y: np.ndarray) -> Repulsion:
    """For float32 points in two or three dimensions."""
    return by_pairs(Y) if len(Y) <= EXACT_ROWS[Y.shape[1]] else by_grid(Y)


def by_pairs(Y: np.ndarray, reach: float = np.inf) -> Repulsion:
    """The part of w that is left once it is smoothed within `reach`, which is all of it by default."""
    cells = np.zeros((len(Y), 3), np.int64)
    cells[:, 3 - Y.shape[1] :] = (Y - Y.min(axis=0)) / reach
    shape = cells.max(axis=0) + 1
    keys = np.ravel_multi_index(tuple(cells.T), shape)
    order = np.argsort(keys, kind="stable")
    starts = np.r_[0, np.cumsum(np.bincount(keys, minlength=shape.prod()))]
    axes = np.zeros((3, len(Y)), np.float32)
    axes[: Y.shape[1]] = Y[order].T
    falloff, cells = 1 / (1 + reach**2), cells[order]
    sums = np.empty((len(Y), 4), np.float32)

    def part(span: slice) -> None:
        kernels.near_pairs(axes, cells, shape, starts, falloff, span.start, sums[span])

    list(in_order(part, spans(len(Y), max(JOB_ROWS, len(Y) // (4 * thread_count())))))
    forces = np.empty_like(Y)
    forces[order] = sums[:, : Y.shape[1]]
    return Repulsion(forces, float(sums[:, 3].sum(dtype=float)))


def by_grid(Y: np.ndarray) -> Repulsion:
    low, high = kernels.bounds(Y)
    extent = max(float((high - low).max()), LEAST_EXTENT)
    wanted = max(min(SPACING, extent / LEAST_CELLS), extent / MOST_CELLS[Y.shape[1]])
    spacing = SPACING * RUNG ** np.ceil(np.log(wanted / SPACING) / np.log(RUNG))
    reach = NEAR_CELLS * spacing if spacing > SPACING else 0.0
    used = tuple(int(size) + 4 for size in (high - low) / spacing)
    padded = tuple(fft.next_fast_len(2 * MARGIN + 16 * -(-size // 8), real=True) for size in used)

    origin = (low - spacing).astype(np.float32)
    density = np.zeros((1,) * (3 - len(used)) + used, np.float32)
    kernels.spread(Y, origin, 1 / spacing, density)
    transform, floor = _kernel_transform(padded, spacing, reach)
    field = _convolved(density.reshape(used), transform, padded).reshape(density.shape)
    forces = np.empty_like(Y)

    def part(span: slice) -> None:
        kernels.half_slopes(Y[span], origin, 1 / spacing, field, forces[span])

    list(in_order(part, spans(len(Y), max(2**15, -(-len(Y) // thread_count())))))
    with_self = float((density * field).sum(dtype=float)) + floor * len(Y) ** 2
    total = with_self - len(Y) * float(_smoothed(np.zeros(()), reach))
    if not reach:
        return Repulsion(forces, total)
    near = by_pairs(Y, reach)
    return Repulsion(forces + near.forces, total + near.total)


def _convolved(density: np.ndarray, transform: np.ndarray, padded: tuple[int, ...]) -> np.ndarray:
    """An axis at a time, so that the rows of padding are never transformed."""
    workers, leading = thread_count(), range(density.ndim - 1)
    waves = fft.rfft(density, padded[-1], workers=workers)
    for axis in reversed(leading):
        waves = fft.fft(waves, padded[axis], axis, workers=workers)
    waves *= transform
    for axis in leading:
        waves = fft.ifft(waves, axis=axis, overwrite_x=True, workers=workers)
        waves = waves[(slice(None),) * axis + (slice(density.shape[axis]),)]
    return np.ascontiguousarray(fft.irfft(waves, padded[-1], workers=workers)[..., : density.shape[-1]])


def _smoothed(squares: np.ndarray, reach: float) -> np.ndarray:
    """w, continued inside `reach` by its Taylor series in d² to the second order."""
    inside = np.maximum(reach**2 - squares, 0) / (1 + reach**2)
    return (1 - inside**3) / (1 + squares)


@lru_cache(maxsize=2)
def _kernel_transform(padded: tuple[int, ...], spacing: float, reach: float) -> tuple[np.ndarray, float]:
    """The transform of the kernel less its least value, which would only cost digits; and that value."""
    offsets = np.ix_(*(spacing * fft.fftfreq(size, 1 / size) for size in padded))
    values = _smoothed(np.asarray(sum(offset**2 for offset in offsets)), reach)
    transform = fft.rfftn(values - values.min()).real
    for frequencies in np.ix_(*map(fft.fftfreq, padded[:-1]), fft.rfftfreq(padded[-1])):
        transform = (
            transform / np.sinc(frequencies) ** 8
        )  # the spline blurs once going in and once coming out
    return transform.astype(np.float32), float(values.min())
