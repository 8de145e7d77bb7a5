"""Moments by class: each class's weight and mean, and the scatter within classes, pooled."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.utils.multiclass import type_of_target

from lowdim.core.arrays import Array, dense, like, to_host
from lowdim.core.stored import stored
from lowdim.data.rows import Block, Rows
from lowdim.linalg.moments import (
    Form,
    dense_slices,
    moment_block_rows,
    pooled,
    safe_for_squares,
    scatter_about_zero,
)


@stored
@dataclass(frozen=True)
class ClassMoments:
    classes: np.ndarray
    count: int
    weights: np.ndarray
    means: np.ndarray
    within: np.ndarray
    form: Form

    def __add__(self, other: "ClassMoments") -> "ClassMoments":
        if not self.count or not other.count:
            return other if other.count else self
        classes = np.union1d(self.classes, other.classes)
        (w_a, m_a), (w_b, m_b) = self._spread_over(classes), other._spread_over(classes)
        weights = w_a + w_b
        gaps = m_b - m_a
        within = pooled(self.form, [self.within, other.within], gaps * np.sqrt(w_a * w_b / weights)[:, None])
        means = m_a + gaps * (w_b / weights)[:, None]
        return ClassMoments(classes, self.count + other.count, weights, means, within, self.form)

    def _spread_over(self, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights, means = np.zeros(len(classes)), np.zeros((len(classes), self.means.shape[1]))
        at = np.searchsorted(classes, self.classes)
        weights[at], means[at] = self.weights, self.means
        return weights, means

    @property
    def divisor(self) -> float:
        """n − classes, with weights read as in `Moments.divisor`."""
        weight = float(self.weights.sum())
        return weight * (1 - len(self.classes) / max(weight, self.count))

    @property
    def squares(self) -> np.ndarray:
        return np.maximum(
            self.within if self.form == "diagonal" else np.diagonal(self.within), 0, dtype=float
        )


def _check_labels(block: Block) -> None:
    y = block.y
    if y.dtype.kind in "fO":
        import pandas as pd

        if (absent := pd.isna(y)).any():
            row = block.start + int(np.argmax(absent))
            raise ValueError(
                f"The label is missing (NaN) in row {row} (counting from 0). Label that row or drop it."
            )
        distinct = pd.unique(y)
        with np.errstate(invalid="ignore"):
            kind = type_of_target(distinct[:20] if y.dtype.kind == "O" else np.repeat(distinct, 3))
        if kind not in ("binary", "multiclass") or (
            y.dtype.kind == "O" and len(set(map(type, distinct))) > 1
        ):
            raise ValueError(
                f"Unknown label type: {kind}. Labels must be classes: all whole numbers, or all text."
            )


def block_class_moments(block: Block, form: Form, dtype: Any) -> ClassMoments:
    if slices := dense_slices(block, form):
        parts = (block_class_moments(replace(s, X=dense(s.X)), form, dtype) for s in slices)
        return reduce(ClassMoments.__add__, parts)
    _check_labels(block)
    X, y = safe_for_squares(block.X, dtype), block.y
    weights = np.ones(len(y)) if block.weight is None else block.weight
    if not weights.all():
        X, y, weights = X[like(np.flatnonzero(weights), X, np.int64)], y[weights > 0], weights[weights > 0]
    classes, first, codes = np.unique(y, return_index=True, return_inverse=True)
    if not len(y):
        return ClassMoments(classes, 0, np.zeros(0), np.zeros((0, X.shape[1])), np.zeros(0), form)
    totals = np.bincount(codes, weights)
    averaging = csr_array((weights / totals[codes], (codes, np.arange(len(y)))))
    if issparse(X):
        origins, means = 0.0, dense(averaging @ X)
        X = X.multiply(np.sqrt(weights)[:, None]).tocsr()
    else:
        # Measuring from a member of each class is exact under any offset, and gives exact zeros
        # for a column that is constant inside a class.
        members = X[like(first, X, np.int64)]
        origins, X = to_host(members, float), _less(X, members[like(codes, X, np.int64)])
        means = to_host(like(averaging, X) @ X, float)
        if block.weight is not None:
            X *= like(np.sqrt(weights)[:, None], X)
    within = to_host(scatter_about_zero(X, form)) - scatter_about_zero(means * np.sqrt(totals)[:, None], form)
    return ClassMoments(classes, len(y), totals, origins + means, within, form)


def _less(X: Array, scratch: Array) -> Array:
    """X − scratch, in the memory of scratch where NumPy allows."""
    return np.subtract(X, scratch, out=scratch) if isinstance(X, np.ndarray) else X - scratch


def class_moments_of(rows: Rows, form: Form, dtype: Any = np.float64) -> ClassMoments:
    return rows.reduce(
        partial(block_class_moments, form=form, dtype=dtype), size=moment_block_rows(rows, form)
    )
