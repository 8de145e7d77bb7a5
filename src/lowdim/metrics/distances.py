"""Measures of the large-scale fit: stress, the rank correlation of distances, reconstruction error."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.distance import squareform

from lowdim.core.arrays import dense, nonzero_or_one, squared_lengths
from lowdim.core.blocks import BLOCK_CELLS, spans
from lowdim.metrics.pairs import Cloud, by_blocks, clouds, matrix_of, scored_rows
from lowdim.metrics.score import Score, mean_score, sampling_error

EXACT_ROWS = 20_000
RANKED_ROWS = 1500  # ranking needs all its pairs at once, so their number is bounded
TIE = 1e-12  # squared distances this close differ only by rounding


def stress(
    X: Any,
    Y: Any,
    *,
    rescale: bool = True,
    metric: str = "euclidean",
    n_samples: Any = "auto",
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Score:
    """√(Σ(δ − d)² / Σδ²) for distances δ in X and d in Y: 0 at best.

    With `rescale`, Y is first given the one scale that fits best, since many methods set none.
    """
    given, embedded = clouds(X, Y, metric)

    def part(rows: np.ndarray) -> np.ndarray:
        wanted, found = given.distances(rows), embedded.distances(rows)
        return np.c_[squared_lengths(wanted), np.vecdot(wanted, found), squared_lengths(found)]

    rows = scored_rows(n_samples, len(given), EXACT_ROWS, random_state)
    sizes, products, spreads = np.vstack(by_blocks(part, rows, len(given), n_jobs)).T
    scale = (
        products.sum() / nonzero_or_one(spreads.sum())
        if rescale
        else embedded.anchors.length / given.anchors.length
    )
    errors = np.maximum(sizes - 2 * scale * products + scale**2 * spreads, 0)
    value = np.sqrt(errors.sum() / nonzero_or_one(sizes.sum()))
    influence = (errors - value**2 * sizes) / nonzero_or_one(2 * value * sizes.mean())
    return Score(value, rows, np.sqrt(errors / nonzero_or_one(sizes)), sampling_error(influence, len(given)))


def _standard_ranks(cloud: Cloud, rows: np.ndarray) -> np.ndarray:
    some = replace(
        cloud,
        anchors=cloud.anchors.subset(rows),
        squares=None if cloud.squares is None else cloud.squares[rows],
    )
    distances = squareform(some.distances(np.arange(len(rows))), checks=False)
    order = np.argsort(distances)
    squares = distances[order] ** 2
    groups = np.r_[0, np.cumsum(np.diff(squares) > TIE * (squares[1:] + squares[len(squares) // 2]))]
    sizes, ranks = np.bincount(groups), np.empty(len(order))
    ranks[order] = (np.cumsum(sizes) - sizes / 2)[groups]
    return (ranks - ranks.mean()) / nonzero_or_one(ranks.std())


def rank_correlation(
    X: Any, Y: Any, *, metric: str = "euclidean", n_samples: Any = "auto", random_state: Any = 0
) -> Score:
    """Spearman's correlation of the distances in X and in Y, over the pairs of scored rows: 1 at best."""
    given, embedded = clouds(X, Y, metric)
    rows = scored_rows(n_samples, len(given), RANKED_ROWS, random_state)
    u, v = _standard_ranks(given, rows), _standard_ranks(embedded, rows)
    value = float(u @ v) / len(u)
    per_row = value + squareform(u * v - value * (u**2 + v**2) / 2).sum(axis=1) / (len(rows) - 1)
    return Score(value, rows, per_row, 2 * sampling_error(per_row, len(given)))  # each pair has two rows


def reconstruction_error(X: Any, reconstructed: Any) -> Score:
    """The mean, over rows, of the squared distance to the reconstruction. Gaps in X are left out."""
    X, reconstructed = matrix_of(X, gaps=True), matrix_of(reconstructed)
    if X.shape != reconstructed.shape:
        raise ValueError(
            f"X is {X.shape} and its reconstruction {reconstructed.shape}. Pass what inverse_transform gives."
        )
    parts = spans(X.shape[0], BLOCK_CELLS // X.shape[1])
    errors = [
        squared_lengths(np.nan_to_num(np.subtract(dense(X[s]), dense(reconstructed[s]), dtype=float)))
        for s in parts
    ]
    return mean_score(np.concatenate(errors), np.arange(X.shape[0]), X.shape[0])
