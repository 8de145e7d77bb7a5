"""Rows that differ only by rounding. They share one point, as exact copies do."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lowdim.neighbors.search import Neighborhoods

TWIN = 1e-4  # of the distance to a row's farthest neighbour


def twin_groups(near: Neighborhoods) -> np.ndarray:
    """A number for each row, which twins share."""
    rows, slots = np.nonzero(near.distances < TWIN * near.distances[:, -1:])
    links = coo_array((np.ones(len(rows)), (rows, near.indices[rows, slots])), (len(near.indices),) * 2)
    return connected_components(links, directed=False)[1]


def finished(Y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The map about the origin, with each row at the mean of its twins."""
    means = np.column_stack([np.bincount(groups, axis) for axis in Y.T]) / np.bincount(groups)[:, None]
    return means[groups] - Y.mean(axis=0, dtype=float)
