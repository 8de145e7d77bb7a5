"""Finding the rows that agree on some principal axes, after ROBPCA (Hubert, Rousseeuw, Vanden Branden 2005).

A core of the least outlying rows is found by projection (Stahel 1981, Donoho 1982). It then takes in every
row inside its fence, until none is left. The directions of projection point at the rows after whitening,
because that to a row of a cluster is then Fisher's discriminant between the cluster and the rest.
"""

from dataclasses import dataclass

import numpy as np

from lowdim.core.arrays import nonzero_or_one, squared_lengths
from lowdim.core.blocks import CACHE_CELLS, spans
from lowdim.linalg.eigen import above_rounding, top_eigenpairs
from lowdim.methods.robust.fence import Fence, distinct_axes

CORE = 0.7  # of the rows: a little under the three quarters that are taken to be right
ROWS_PER_AXIS = 5  # with fewer, every row is far from the others along some axis
SPARE_COORDINATES = 40  # kept past the axes sought, for the directions that wrong rows take up
SPARE_AXES = 2  # projected on past those sought, since a cluster off the subspace makes an axis of its own
CORE_ROUNDS = 3  # far rows go in the first, and no longer hide near ones in the next
MOST_GROWTH = 30  # rounds; a few are usual
CLUSTER = 0.1  # of the rows: a smaller cluster cannot hide from projection, and chance can mimic one
ROUNDING = 1e-12  # of a squared length: what is left of zero in a difference of squares


@dataclass(frozen=True)
class Cloud:
    """Rows by their leading coordinates, and the squared length of what those leave out."""

    points: np.ndarray
    rest: np.ndarray
    n_columns: int
    rounding: float  # the squared distance that the data's type cannot tell from zero
    coarseness: float = 0.0  # the Q that rounding to whole steps can give a row, when most rows tie


def cloud_of(X: np.ndarray, centre: np.ndarray, scale: np.ndarray, count: int, rounding: float) -> Cloud:
    """Along the axes of the rows brought to unit length (Locantore et al. 1999), which no row can sway."""
    n, d = X.shape
    count += SPARE_COORDINATES
    if d <= count:
        return Cloud((X - centre) / scale, np.zeros(n), d, rounding)
    if d <= n:
        centred = (X - centre) / scale
        squares = squared_lengths(centred)
        unit = centred / nonzero_or_one(np.sqrt(squares))[:, None]
        points = centred @ top_eigenpairs(unit.T @ unit, count).vectors
    else:
        gram = np.zeros((n, n))
        for span in spans(d, 4 * CACHE_CELLS // n):
            part = (X[:, span] - centre[span]) / scale[span]
            gram += part @ part.T
        squares = np.diagonal(gram)
        lengths = nonzero_or_one(np.sqrt(squares))
        pairs = top_eigenpairs(gram / np.outer(lengths, lengths), count)
        points = pairs.vectors * np.sqrt(pairs.values.clip(0)) * np.sqrt(squares)[:, None]
    rest = squares - squared_lengths(points)
    return Cloud(points, rest * (rest > ROUNDING * squares), d, rounding)


def axes_to_search(count: int, n_rows: int) -> int:
    return max(1, min(count, core_size(n_rows) // ROWS_PER_AXIS))


def core_size(n_rows: int) -> int:
    return int(np.ceil(CORE * n_rows))


def majority_of(cloud: Cloud, count: int) -> np.ndarray:
    """Which rows agree on `count` axes."""
    everyone = np.ones(len(cloud.points), bool)
    if core_size(len(everyone)) < ROWS_PER_AXIS:
        return everyone
    core = everyone
    for _ in range(CORE_ROUNDS):
        core = _least(_outlyingness(cloud, core, count))
    members = _grown(cloud, core, count)
    # Many wrong rows close together narrow every other direction, and so can pass for the core.
    _, q, rounding = _distances(cloud, members, count)
    others = _away_from_cluster(cloud, members, count), _least(np.maximum(q, rounding))
    fewest = min((_grown(cloud, other, count) for other in others), key=np.sum)
    return fewest if fewest.mean() < members.mean() - CLUSTER else members


def _least(values: np.ndarray) -> np.ndarray:
    """The core's share of the rows, and any that tie with them."""
    last = core_size(len(values)) - 1
    return values <= np.partition(values, last)[last]


def _distances(
    cloud: Cloud, members: np.ndarray, count: int, *, distinct: bool = False
) -> tuple[np.ndarray, np.ndarray, float]:
    """Every row's whitened scores on the members' axes, its Q, and the Q that is only rounding."""
    centred = cloud.points - cloud.points[members].mean(axis=0)
    own = centred[members]
    values, vectors = np.linalg.eigh(own.T @ own / (len(own) - 1))
    filled = above_rounding(values, len(values)) & (values > cloud.rounding)
    kept = np.flatnonzero(filled)[::-1][:count]
    if distinct:
        total = values.sum() + cloud.rest[members].mean()
        kept = kept[: distinct_axes(values[kept], total, len(own), cloud.n_columns)]
    scores = centred @ vectors[:, kept]
    q = squared_lengths(centred - scores @ vectors[:, kept].T) + cloud.rest
    return scores / np.sqrt(values[kept]), q, cloud.rounding + ROUNDING * values.sum()


def _projections(white: np.ndarray) -> np.ndarray:
    """A row for each direction, that from the centre to a row, with every row's position along it."""
    return (white / nonzero_or_one(np.linalg.norm(white, axis=1))[:, None]) @ white.T


def _departures(positions: np.ndarray) -> np.ndarray:
    """From the middle of the shortest stretch that holds a core, in its lengths. One sample to a row."""
    n, each = positions.shape[1], np.arange(len(positions))
    ordered, size = np.sort(positions, axis=1), core_size(n)
    widths = ordered[:, size - 1 :] - ordered[:, : n - size + 1]
    first = widths.argmin(axis=1)
    width = widths[each, first]
    middle = ordered[each, first] + width / 2
    # Where a whole core ties, the direction says nothing of how far out the others are.
    tied = width <= ROUNDING * np.abs(middle)
    return (positions - middle[:, None]) / np.where(tied, np.inf, width)[:, None]


def _outlyingness(cloud: Cloud, members: np.ndarray, count: int) -> np.ndarray:
    """The most that each row stands out, in any direction among the members' axes or away from them."""
    white, _, _ = _distances(cloud, members, count + SPARE_AXES)
    _, q, rounding = _distances(cloud, members, count)
    along = np.abs(_departures(_projections(white))).max(axis=0)
    return np.maximum(along, _departures(np.cbrt(np.maximum(q, rounding))[None])[0])


def _away_from_cluster(cloud: Cloud, members: np.ndarray, count: int) -> np.ndarray:
    """The core at the near end of the direction whose far end holds the most weight."""
    white, _, _ = _distances(cloud, members, count + SPARE_AXES)
    positions = _projections(white[members])
    near = core_size(len(positions))
    far_ends = np.sort(positions, axis=1)[:, near:].sum(axis=1)
    ranks = np.full(len(members), np.inf)
    ranks[members] = positions[far_ends.argmax()]
    return _least(ranks)


def _grown(cloud: Cloud, members: np.ndarray, count: int) -> np.ndarray:
    """Refit to the rows inside the fence, or to a core if they are fewer, until they stay the same."""
    for _ in range(MOST_GROWTH):
        white, q, rounding = _distances(cloud, members, count, distinct=True)
        t2 = squared_lengths(white)
        fence = Fence.around(t2[members], q[members], white.shape[1], rounding + cloud.coarseness)
        excess = fence.excess(t2, q, members)
        before, members = members, (excess <= 1) | _least(excess)
        if (members == before).all():
            break
    return members
