"""Weighted means and scatters of two sets of columns, X and Y, and the scatter between them.

They merge as `Moments` do: XᵀY gains (w_a w_b / w) (x̄_a − x̄_b)(ȳ_a − ȳ_b)ᵀ.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse

from lowdim.core.arrays import Array, cast, like, to_host
from lowdim.core.precision import SAFE_OFFSET, SINGLE, dtype_of, type_for_squares
from lowdim.data.intake import Block
from lowdim.data.rows import Rows
from lowdim.linalg.moments import (
    PROBE_ROWS,
    Form,
    Moments,
    block_moments,
    merged_means,
    moment_block_rows,
    safe_for_squares,
)


@dataclass(frozen=True)
class CrossMoments:
    """`xx`, `xy` and `yy` are sums of products about the means, such as Σw(x − x̄)(y − ȳ)ᵀ, in float64.

    For very many columns, `xx` may be only the diagonal.
    """

    count: int
    weight: float
    x_mean: np.ndarray
    y_mean: np.ndarray
    xx: np.ndarray
    xy: np.ndarray
    yy: np.ndarray

    @classmethod
    def joining(cls, x: Moments, y: Moments, xy: np.ndarray) -> "CrossMoments":
        xx, xy, yy = (scatter.astype(float, copy=False) for scatter in (x.scatter, xy, y.scatter))
        return cls(x.count, x.weight, x.mean, y.mean, xx, xy, yy)

    @property
    def x(self) -> Moments:
        return Moments(
            self.count, self.weight, self.x_mean, self.xx, "matrix" if self.xx.ndim == 2 else "diagonal"
        )

    @property
    def y(self) -> Moments:
        return Moments(self.count, self.weight, self.y_mean, self.yy, "matrix")

    def __add__(self, other: "CrossMoments") -> "CrossMoments":
        if not self.weight or not other.weight:
            return other if other.weight else self
        _, x_bridge = merged_means(self.weight, self.x_mean, other.weight, other.x_mean)
        _, y_bridge = merged_means(self.weight, self.y_mean, other.weight, other.y_mean)
        xy = self.xy + other.xy + np.outer(x_bridge, y_bridge)
        return CrossMoments.joining(self.x + other.x, self.y + other.y, xy)


def block_cross_moments(block: Block, dtype: Any = np.float64, form: Form = "matrix") -> CrossMoments:
    """Of one block, whose `y` is an array of shape (rows, n_targets)."""
    block = block.without_zero_weights()
    targets: Any = block.y
    x = block_moments(block, form, dtype)
    if not x.count:
        return CrossMoments.joining(x, Moments(0, 0.0, np.zeros(0), np.zeros(0), "matrix"), np.zeros(0))
    X = safe_for_squares(block.X, dtype)
    # Y is brought near its mean in its own type, so that narrowing it loses nothing to its offset.
    probe = targets[:: max(1, len(targets) // PROBE_ROWS)].astype(float)
    shift = (probe[0] + (probe - probe[0]).mean(axis=0)).astype(targets.dtype)
    Y = targets - shift
    rest = (like(block.weights / x.weight, Y) @ Y).astype(float)
    Y = Y.astype(type_for_squares(dtype_of(X), np.maximum(Y.max(axis=0), -Y.min(axis=0))), copy=False)
    weighted = Y if block.weight is None else Y * block.weights[:, None].astype(Y.dtype)
    y = Moments(x.count, x.weight, shift + rest, Y.T @ weighted - np.outer(rest, rest * x.weight), "matrix")
    return CrossMoments.joining(x, y, _cross_scatter(cast(X, Y.dtype), x, weighted))


def _cross_scatter(X: Array, x: Moments, Y: np.ndarray) -> np.ndarray:
    """(X − x̄)ᵀY. X is shifted first only if its offset would cost digits."""
    offset = x.mean
    far = (np.abs(x.mean) > SAFE_OFFSET * np.sqrt(x.squares / x.weight)) & ~x.constant
    if far.any() and not issparse(X):
        shift = x.mean.astype(dtype_of(X))
        X, offset = X - like(shift, X), x.mean - shift
    scatter = to_host(like(Y, X).T @ X, float).T - np.outer(offset, Y.sum(axis=0, dtype=float))
    scatter[x.constant] = 0
    return scatter


def is_finite(moments: CrossMoments) -> bool:
    return all(np.isfinite(scatter).all() for scatter in (moments.xx, moments.xy, moments.yy))


def cross_moments_of(rows: Rows, dtype: Any = np.float64) -> CrossMoments:
    """One pass. Products are taken in `dtype` and summed in float64."""
    moments = rows.reduce(partial(block_cross_moments, dtype=dtype), size=moment_block_rows(rows, "matrix"))
    if is_finite(moments):
        return moments
    if np.dtype(dtype) == SINGLE:
        return cross_moments_of(rows)
    raise ValueError("The squares of these values overflow. Divide the data by a constant.")
