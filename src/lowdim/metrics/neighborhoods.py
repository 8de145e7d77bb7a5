"""Measures of who stays near whom: trustworthiness and continuity (Venna and Kaski 2001), the curve
R_NX (Lee, Peluffo-Ordóñez and Verleysen 2015), and the accuracy of neighbours' labels.

Rows tied at the edge of a neighbourhood share its remaining places equally, and rows tied in the
other space share the best of their ranks. So an exact copy scores 1, and row order counts for nothing.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lowdim.core.arrays import to_host
from lowdim.core.checks import generator, whole_number
from lowdim.metrics.pairs import Apart, Cloud, by_blocks, clouds, scored_rows
from lowdim.metrics.score import Score, mean_score

EXACT_ROWS, EXACT_CURVE_ROWS = 20_000, 5000
CURVE_POINTS = 200


@dataclass(frozen=True)
class _Members:
    """Each scored row's neighbours, as flat lists."""

    owners: np.ndarray
    neighbors: np.ndarray
    shares: np.ndarray


def _members(apart: Apart, count: int) -> _Members:
    edge = np.partition(apart.values, count - 1, axis=1)[:, count - 1]
    slack = apart.slack + 16 * np.finfo(edge.dtype).eps * np.abs(edge)
    owners, neighbors = np.divmod(
        np.flatnonzero(apart.values <= (edge + slack)[:, None]), apart.values.shape[1]
    )
    tied = apart.values[owners, neighbors] >= (edge - slack)[owners]
    shares = (count - np.bincount(owners, ~tied)) / np.bincount(owners, tied)
    return _Members(owners, neighbors, np.where(tied, shares[owners], 1))


def _clearly_below(values: np.ndarray, slack: Any) -> np.ndarray:
    return values * (1 - 16 * np.finfo(values.dtype).eps) - slack


def _intrusions(
    ranked: Cloud,
    near: Cloud,
    count: Any,
    n_samples: Any,
    random_state: Any,
    n_jobs: Any,
    *,
    by_rank: bool = True,
) -> Score:
    """1 − the share of each row's neighbours in `near` that are not so in `ranked`, by rank or by count."""
    total = len(ranked)
    if not whole_number("n_neighbors", count) < total / 2:
        raise ValueError(f"n_neighbors={count} must be under half of the {total} rows.")

    def part(rows: np.ndarray) -> np.ndarray:
        members, apart = _members(near.apart(rows), count), ranked.apart(rows)
        bars = _clearly_below(apart.values[members.owners, members.neighbors], apart.slack[members.owners])
        apart.values.sort(axis=1)
        groups = np.split(bars.astype(apart.values.dtype), np.cumsum(np.bincount(members.owners))[:-1])
        ranks = 1 + np.concatenate(
            [row.searchsorted(group) for row, group in zip(apart.values, groups, strict=True)]
        )
        return np.bincount(members.owners, members.shares * np.clip(ranks - count, 0, None if by_rank else 1))

    rows = scored_rows(n_samples, total, EXACT_ROWS, random_state)
    excess = np.concatenate(by_blocks(part, rows, total, n_jobs))
    return mean_score(1 - excess / count / ((2 * total - 3 * count - 1) / 2 if by_rank else 1), rows, total)


def trustworthiness(
    X: Any,
    Y: Any,
    n_neighbors: int = 5,
    *,
    metric: str = "euclidean",
    n_samples: Any = "auto",
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Score:
    """Whether rows that are neighbours in Y are near in X: 1 at best, about 0.5 by chance."""
    given, embedded = clouds(X, Y, metric)
    return _intrusions(given, embedded, n_neighbors, n_samples, random_state, n_jobs)


def continuity(
    X: Any,
    Y: Any,
    n_neighbors: int = 5,
    *,
    metric: str = "euclidean",
    n_samples: Any = "auto",
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Score:
    """Whether rows that are neighbours in X stay near in Y: 1 at best, about 0.5 by chance."""
    given, embedded = clouds(X, Y, metric)
    return _intrusions(embedded, given, n_neighbors, n_samples, random_state, n_jobs)


def neighbors_kept(
    X: Any,
    Y: Any,
    n_neighbors: int = 10,
    *,
    metric: str = "euclidean",
    n_samples: Any = "auto",
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Score:
    """The share of each row's nearest in Y that are among its nearest in X (Q_NX at one size)."""
    given, embedded = clouds(X, Y, metric)
    return _intrusions(given, embedded, n_neighbors, n_samples, random_state, n_jobs, by_rank=False)


@dataclass(frozen=True)
class Curve:
    """R_NX at the neighbourhood `sizes`: 1 if every neighbour is kept, 0 by chance.

    `area` is the area under the curve, against log size.
    """

    sizes: np.ndarray
    values: np.ndarray
    area: Score


def rnx_curve(
    X: Any,
    Y: Any,
    *,
    metric: str = "euclidean",
    n_samples: Any = "auto",
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Curve:
    """The share of neighbours kept, beyond chance, at every size. Ties in Y are broken at random."""
    given, embedded = clouds(X, Y, metric)
    total = len(given)
    sizes, shuffled = np.arange(1.0, total - 1), generator(random_state).permutation(total)
    weights = 1 / sizes / (1 / sizes).sum()
    # A neighbour that both neighbourhoods hold from size K on adds this to a row's area.
    worth = np.r_[0, np.cumsum((weights * (total - 1) / (sizes * (total - 1 - sizes)))[::-1])[::-1], 0]
    chance = weights @ (sizes / (total - 1 - sizes))

    def part(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        apart = given.apart(rows)
        order = shuffled[np.argsort(embedded.apart(rows).values[:, shuffled], axis=1)[:, :-1]]
        by_given = np.argsort(apart.values, axis=1)
        ascending = np.take_along_axis(apart.values, by_given, 1)
        rises = np.c_[
            np.ones(len(rows), bool),
            _clearly_below(ascending[:, 1:], apart.slack[:, None]) > ascending[:, :-1],
        ]
        ranks = np.empty(by_given.shape, np.int32)
        np.put_along_axis(
            ranks, by_given, np.maximum.accumulate(rises * np.arange(1, total + 1, dtype=np.int32), axis=1), 1
        )
        both = np.maximum(np.take_along_axis(ranks, order, 1), np.arange(1, total, dtype=np.int32))
        counts = np.cumsum(np.bincount(both.ravel(), minlength=total))[kept]
        return counts, worth[both].sum(axis=1) - chance

    kept = (
        np.unique(np.geomspace(1, total - 2, CURVE_POINTS).round().astype(int))
        if total > CURVE_POINTS
        else sizes.astype(int)
    )
    rows = scored_rows(n_samples, total, EXACT_CURVE_ROWS, random_state)
    found = by_blocks(part, rows, total, n_jobs)
    shared = sum(counts for counts, _ in found) / (kept * len(rows))
    areas = np.concatenate([area for _, area in found])
    return Curve(kept, ((total - 1) * shared - kept) / (total - 1 - kept), mean_score(areas, rows, total))


def label_accuracy(
    Y: Any,
    labels: Any,
    n_neighbors: int = 5,
    *,
    n_samples: Any = "auto",
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Score:
    """How often the vote of a row's neighbours in Y gives its label.

    A tied vote earns its share. Rows with a missing label neither vote nor are scored.
    """
    import pandas as pd

    cloud, codes = Cloud.of(Y), pd.factorize(np.asarray(to_host(labels)).ravel())[0]
    if len(codes) != len(cloud) or whole_number("n_neighbors", n_neighbors) >= (codes >= 0).sum():
        raise ValueError(
            f"There are {len(cloud):,} rows, "
            f"which needs as many labels ({len(codes):,}) and fewer neighbours."
        )

    def part(rows: np.ndarray) -> np.ndarray:
        apart = cloud.apart(rows)
        apart.values[:, codes < 0] = np.inf
        members, votes = _members(apart, n_neighbors), np.zeros((len(rows), codes.max() + 1))
        np.add.at(votes, (members.owners, codes[members.neighbors]), members.shares)
        winners = votes > votes.max(axis=1, keepdims=True) - 1e-9
        return winners[np.arange(len(rows)), codes[rows]] / winners.sum(axis=1)

    rows = scored_rows(n_samples, len(cloud), EXACT_ROWS, random_state)
    rows = rows[codes[rows] >= 0]
    return mean_score(
        np.concatenate(by_blocks(part, rows, len(cloud), n_jobs)), rows, int((codes >= 0).sum())
    )
