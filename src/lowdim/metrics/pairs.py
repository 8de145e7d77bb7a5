"""Distances from some rows to all the rows, a block at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from lowdim.core.arrays import Array, cast, dense, squared_lengths, to_host
from lowdim.core.blocks import spans
from lowdim.core.checks import enough_rows, generator, one_of, whole_number
from lowdim.core.progress import progress
from lowdim.core.threads import in_order, using_threads
from lowdim.data.rows import Requirements, sample_positions
from lowdim.data.sources import as_rows
from lowdim.neighbors.distances import METRICS, Anchors, checked_square

T = TypeVar("T")

BLOCK_CELLS = 2**21
SINGLE_COLUMNS = 64  # with more columns the product dominates, and float32 data stays float32
SINGLE_RESOLUTION = 1e-3  # float32 cannot rank squared distances under this share of ‖x‖²
SAMPLED_ROWS = 2000


@dataclass(frozen=True)
class Apart:
    """Distances, or their squares, which rank alike. Those within `slack` of each other are ties."""

    values: np.ndarray
    slack: np.ndarray


@dataclass(frozen=True)
class Cloud:
    anchors: Anchors
    squares: np.ndarray | None

    @classmethod
    def of(cls, X: Any, metric: str = "euclidean") -> "Cloud":
        X = matrix_of(X)
        if one_of("metric", metric, METRICS) == "precomputed":
            X = checked_square(X, None, distances=True)
        anchors = Anchors.of(
            X if X.shape[1] > SINGLE_COLUMNS else cast(X, float), metric, np.arange(X.shape[0])
        )
        return cls(anchors, squared_lengths(anchors.points) if metric in ("euclidean", "cosine") else None)

    def __len__(self) -> int:
        return len(self.anchors)

    def apart(self, rows: np.ndarray) -> Apart:
        """From each of `rows` to every row; infinite to itself."""
        points, own = self.anchors.points, (np.arange(len(rows)), rows)
        rounding = 16 * np.finfo(points.dtype).eps
        if self.squares is None:
            values = np.array(self.anchors.distances(points[rows]))
            values[own] = np.inf
            return Apart(values, rounding * values.min(axis=1))
        values = dense((-2 * points[rows]) @ points.T)
        values += self.squares
        values += self.squares[rows, None]
        values[own] = np.inf
        if points.dtype == np.float32:
            crowded = (values < SINGLE_RESOLUTION * self.squares[rows, None]).sum(axis=1)
            if crowded.max() > 2:
                wide = points.astype(float)
                return Cloud(replace(self.anchors, points=wide), squared_lengths(wide)).apart(rows)
        return Apart(
            values, rounding * (self.squares[rows] + np.median(self.squares[:: len(self) // 100 + 1]))
        )

    def distances(self, rows: np.ndarray) -> np.ndarray:
        """True distances in float64, in units of `anchors.length`; zero to itself."""
        values = self.apart(rows).values.astype(float, copy=False)
        values[np.arange(len(rows)), rows] = 0
        return (
            values if self.squares is None else self.anchors.from_squares(np.maximum(values, 0, out=values))
        )


def matrix_of(X: Any, *, gaps: bool = False) -> Array:
    return to_host(as_rows(X, Requirements("This measure", gaps)).whole())


def clouds(X: Any, Y: Any, metric: str) -> tuple[Cloud, Cloud]:
    given, embedded = Cloud.of(X, metric), Cloud.of(Y)
    if len(given) != len(embedded):
        raise ValueError(
            f"X has {len(given):,} rows and its embedding {len(embedded):,}. They must be the same rows."
        )
    enough_rows(len(given), 3)
    return given, embedded


def scored_rows(n_samples: Any, total: int, exact: int, random_state: Any) -> np.ndarray:
    if np.ndim(n_samples):
        rows = np.asarray(n_samples)
        if (
            rows.dtype.kind not in "iu"
            or rows.ndim != 1
            or not len(rows)
            or not 0 <= rows.min() <= rows.max() < total
        ):
            raise ValueError(f"n_samples as an array must hold row positions from 0 to {total - 1}.")
        return rows
    if n_samples is None or n_samples == "auto":
        n_samples = total if n_samples is None or total <= exact else min(exact, SAMPLED_ROWS)
    return sample_positions(total, whole_number("n_samples", n_samples, 2), generator(random_state))


def by_blocks(work: Callable[[np.ndarray], T], rows: np.ndarray, total: int, n_jobs: Any) -> list[T]:
    parts = spans(len(rows), BLOCK_CELLS // total)
    with using_threads(n_jobs):
        return list(progress(in_order(lambda span: work(rows[span]), parts), "Scoring", len(parts)))
