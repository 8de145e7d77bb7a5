"""Degenerate ordinal maps (Borg and Groenen 2005, chapter 13).

If every distance between some groups of rows exceeds every distance within them, the order is kept
perfectly by putting each group on one point. The stress is then near zero, and the map says nothing.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform

from lowdim.core.arrays import Array, nonzero_or_one, to_host
from lowdim.core.caveats import warn
from lowdim.core.checks import listing

# A map has collapsed if, of all pairs, the second share are drawn at under the first share of their distance.
# A sound map on a line has a third as many as that or fewer, and one on a plane has almost none.
SIGNS = ((0.03, 0.05), (0.003, 0.01))


def piles(Y: np.ndarray, distances: Array, weights: Array | None) -> np.ndarray | None:
    """The pile that each row has fallen into; None if the map has not collapsed."""
    given, drawn = squareform(to_host(distances, float), checks=False), pdist(Y)
    if weights is not None:
        given = given * (squareform(to_host(weights), checks=False) > 0)
    scale = np.linalg.norm(drawn[given > 0]) / nonzero_or_one(np.linalg.norm(given))
    for shrunk, share in SIGNS:
        piled = drawn < shrunk * scale * given
        if piled.sum() > max(1, share * np.count_nonzero(given)):
            return np.asarray(connected_components(squareform(piled), directed=False)[1])
    return None


def warn_of_collapse(pile: np.ndarray, positions: np.ndarray) -> None:
    """`positions` are those of the fitted rows in the data."""
    apart = positions[pile != np.bincount(pile).argmax()]
    cause = "the rows are about equally far apart"
    if len(apart):
        subject = "row {} lies" if len(apart) == 1 else "rows {} lie"
        cause = f"{subject.format(listing(apart))} apart from the rest (counting from 0)"
    warn(
        f"The ordinal map collapsed to a few points, a degenerate solution: {cause}. It was fitted again "
        "with half of each target held in proportion to the distance. For a purely ordinal map, leave out "
        "far rows or scale each group by itself; or set ordinal=False."
    )
