"""The inner loops of t-SNE's repulsion. A grid has three axes, the first of length 1 for a flat map."""

from typing import Any

import numpy as np

from lowdim.core.compiled import kernel

ZERO, SIXTH, HALF, TWO_THIRDS, ONE, TWO, THREE = np.array([0, 1 / 6, 1 / 2, 2 / 3, 1, 2, 3], np.float32)


@kernel
def bounds(Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = np.empty(Y.shape[1]), np.empty(Y.shape[1])
    for axis in range(Y.shape[1]):
        least = most = Y[0, axis]
        for i in range(len(Y)):
            least, most = min(least, Y[i, axis]), max(most, Y[i, axis])
        low[axis], high[axis] = least, most
    return low, high


@kernel
def _spline(position: Any, size: int) -> Any:
    """The first of four nodes, and the cubic B-spline's values and slopes at them."""
    node = max(min(int(position), size - 3), 1)
    t = position - np.float32(node)
    s = ONE - t
    values = (
        s * s * s * SIXTH,
        TWO_THIRDS + t * t * (t * HALF - ONE),
        TWO_THIRDS + s * s * (s * HALF - ONE),
        t * t * t * SIXTH,
    )
    slopes = (-s * s * HALF, t * (THREE * HALF * t - TWO), s * (TWO - THREE * HALF * s), t * t * HALF)
    return node - 1, values, slopes


@kernel
def spread(Y: np.ndarray, origin: np.ndarray, per_unit: float, grid: np.ndarray) -> None:
    """Add each point's unit of mass to the nodes around it."""
    scale, last, cells = np.float32(per_unit), Y.shape[1] - 1, grid.reshape(-1)
    for i in range(len(Y)):
        layer, deep = 0, (ONE, ZERO, ZERO, ZERO)
        if last == 2:
            layer, deep, _ = _spline((Y[i, 0] - origin[0]) * scale, grid.shape[0])
        row, down, _ = _spline((Y[i, last - 1] - origin[last - 1]) * scale, grid.shape[1])
        column, across, _ = _spline((Y[i, last] - origin[last]) * scale, grid.shape[2])
        for a in range(4 if last == 2 else 1):
            for b in range(4):
                at, mass = ((layer + a) * grid.shape[1] + row + b) * grid.shape[2] + column, deep[a] * down[b]
                for c in range(4):
                    cells[np.uint64(at) + np.uint64(c)] += mass * across[c]


@kernel
def half_slopes(
    Y: np.ndarray, origin: np.ndarray, per_unit: float, field: np.ndarray, out: np.ndarray
) -> None:
    """−½ of the field's gradient at each point."""
    scale, last, cells = np.float32(per_unit), Y.shape[1] - 1, field.reshape(-1)
    for i in range(len(Y)):
        layer, deep, deep_slopes = 0, (ONE, ZERO, ZERO, ZERO), (ZERO, ZERO, ZERO, ZERO)
        if last == 2:
            layer, deep, deep_slopes = _spline((Y[i, 0] - origin[0]) * scale, field.shape[0])
        row, down, down_slopes = _spline((Y[i, last - 1] - origin[last - 1]) * scale, field.shape[1])
        column, across, across_slopes = _spline((Y[i, last] - origin[last]) * scale, field.shape[2])
        inwards = downwards = sideways = ZERO
        for a in range(4 if last == 2 else 1):
            for b in range(4):
                at = ((layer + a) * field.shape[1] + row + b) * field.shape[2] + column
                value = slope = ZERO
                for c in range(4):
                    value += cells[np.uint64(at) + np.uint64(c)] * across[c]
                    slope += cells[np.uint64(at) + np.uint64(c)] * across_slopes[c]
                inwards += deep_slopes[a] * down[b] * value
                downwards += deep[a] * down_slopes[b] * value
                sideways += deep[a] * down[b] * slope
        out[i, 0] = -HALF * scale * inwards
        out[i, last - 1], out[i, last] = -HALF * scale * downwards, -HALF * scale * sideways


@kernel
def near_pairs(
    axes: np.ndarray,
    cells: np.ndarray,
    shape: np.ndarray,
    starts: np.ndarray,
    falloff: float,
    first: int,
    out: np.ndarray,
) -> None:
    """Each point's three forces and its sum of w t³, where t = 1 − falloff (1 + d²) if that is positive.

    The points are sorted by cell, so those in a row of three cells lie together.
    """
    x, y, z, fall = axes[0], axes[1], axes[2], np.float32(falloff)
    for row in range(len(out)):
        i = first + row
        push_x = push_y = push_z = total = ZERO
        for a in range(max(cells[i, 0] - 1, 0), min(cells[i, 0] + 2, shape[0])):
            for b in range(max(cells[i, 1] - 1, 0), min(cells[i, 1] + 2, shape[1])):
                line = (a * shape[1] + b) * shape[2]
                begin, end = (
                    starts[line + max(cells[i, 2] - 1, 0)],
                    starts[line + min(cells[i, 2] + 2, shape[2])],
                )
                for j in range(np.uint64(begin), np.uint64(end)):
                    dx, dy, dz = x[i] - x[j], y[i] - y[j], z[i] - z[j]
                    spread = ONE + dx * dx + dy * dy + dz * dz
                    w, t = ONE / spread, max(ONE - fall * spread, ZERO)
                    strength = w * t * t * (w * t + THREE * fall)
                    push_x += strength * dx
                    push_y += strength * dy
                    push_z += strength * dz
                    total += w * t * t * t
        out[row, 0], out[row, 1], out[row, 2], out[row, 3] = push_x, push_y, push_z, total - (ONE - fall) ** 3
