"""Compiled steps of ICA on large data. NumPy's tanh is quick on some processors only.

Lambert's continued fraction gives tanh(y / 16) as a ratio p / q, good to float64. The angle is then
doubled four times, by tanh 2y = 2pq / (p² + q²). It takes one division and no branch, so it runs in SIMD.
"""

import numpy as np

from lowdim.core.arrays import Array
from lowdim.core.compiled import kernel

DOUBLINGS = 4
SATURATED = 20.0  # from here tanh is 1 in float64


@kernel
def tanh_in_place(Y: Array) -> Array:
    """Gives the sum of the slopes, 1 − tanh², along each row."""
    real = Y.dtype.type
    slopes = np.empty(len(Y))
    for i in range(len(Y)):
        row, total = Y[i], real(0)
        for j in range(len(row)):
            y = min(max(row[j], real(-SATURATED)), real(SATURATED)) * real(0.5**DOUBLINGS)
            square = y * y
            p = y * (real(1) + square * (real(1 / 9) + square * real(1 / 945)))
            q = real(1) + square * (real(4 / 9) + square * real(1 / 63))
            for _ in range(DOUBLINGS):
                p, q = (p + p) * q, p * p + q * q
            value = p / q
            row[j] = value
            total += real(1) - value * value
        slopes[i] = total
    return slopes


@kernel
def standardise(X: Array, mean: Array, factors: Array, out: Array) -> None:
    """In float64, whatever the type of `out`."""
    for i in range(len(X)):
        for j in range(X.shape[1]):
            out[i, j] = (X[i, j] - mean[j]) * factors[j]
