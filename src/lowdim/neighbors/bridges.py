"""Joining a neighbour graph that is in pieces by its shortest links.

Very many pieces are first merged by Borůvka's method, until a table of the links between them is small.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from lowdim.neighbors.distances import Anchors
from lowdim.neighbors.gaps import link_table, nearest_of
from lowdim.neighbors.graph import LEAST_LENGTH, edges
from lowdim.neighbors.search import Neighborhoods

TABLE_PIECES = 2000  # the table grows with the square of this


@dataclass(frozen=True)
class Links:
    starts: np.ndarray
    ends: np.ndarray
    lengths: np.ndarray

    def __len__(self) -> int:
        return len(self.lengths)

    def subset(self, chosen: np.ndarray) -> "Links":
        return Links(self.starts[chosen], self.ends[chosen], self.lengths[chosen])

    def matrix(self, size: int) -> csr_array:
        ends = (self.starts.astype(np.int32), self.ends.astype(np.int32))
        return csr_array((np.maximum(self.lengths, LEAST_LENGTH), ends), shape=(size, size))


def bridges(anchors: Anchors, near: Neighborhoods) -> Links:
    """The shortest links that make the graph whole: one fewer than its pieces."""
    count, piece = connected_components(edges(near), directed=False)
    found = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0))]
    while count > TABLE_PIECES:
        links = _shortest_way_out(anchors, piece, count)
        between = Links(piece[links.starts], piece[links.ends], links.lengths).matrix(count)
        # Two pieces may choose each other, so only a spanning forest of the choices is kept.
        kept = np.isin(piece[links.starts], _tails(between, piece[links.starts], piece[links.ends]))
        found.append((links.starts[kept], links.ends[kept], links.lengths[kept]))
        count, merged = connected_components(between, directed=False)
        piece = merged[piece]
    if count > 1:
        links = _spanning_links(anchors, piece, near.approximate)
        found.append((links.starts, links.ends, links.lengths))
    return Links(*map(np.concatenate, zip(*found, strict=True)))


def _spanning_links(anchors: Anchors, piece: np.ndarray, approximate: bool) -> Links:
    """A minimum spanning tree of the pieces."""
    table = link_table(anchors, piece, approximate=approximate)
    these, those = np.nonzero(np.triu(table.lengths <= table.ceilings(), 1))
    tree = minimum_spanning_tree(
        Links(these, those, table.lengths[these, those]).matrix(len(table.ends))
    ).tocoo()
    return Links(
        table.ends[tree.row, tree.col], table.ends[tree.col, tree.row], table.lengths[tree.row, tree.col]
    )


def _tails(between: csr_array, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The pieces whose link is in a minimum spanning forest."""
    forest = minimum_spanning_tree(between).tocoo()
    chosen = np.full(between.shape[0], -1)
    chosen[starts] = ends
    return np.where(chosen[forest.row] == forest.col, forest.row, forest.col)


def _shortest_way_out(anchors: Anchors, piece: np.ndarray, count: int) -> Links:
    """For each piece but the largest, its shortest link to another.

    Two different pieces differ in some bit of their numbers, so two searches for each bit cover all pairs.
    """
    askers = piece != np.argmax(np.bincount(piece))
    lengths, ends = np.full(len(piece), np.inf), np.zeros(len(piece), int)
    for bit in range((count - 1).bit_length()):
        for side in (0, 1):
            on_side = (piece >> bit) & 1 == side
            rows, others = np.flatnonzero(on_side & askers), np.flatnonzero(~on_side)
            if not len(rows):
                continue
            near = nearest_of(anchors, others, rows)
            better = near.distances[:, 0] < lengths[rows]
            lengths[rows[better]] = near.distances[better, 0]
            ends[rows[better]] = near.indices[better, 0]
    by_length = np.argsort(lengths, kind="stable")[: askers.sum()]
    starts = by_length[np.unique(piece[by_length], return_index=True)[1]]
    return Links(starts, ends[starts], lengths[starts])
