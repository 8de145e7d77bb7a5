"""The shortest links between pieces of a set of anchors, wherever they could be in a minimum spanning tree.

Along the line between their centres, two pieces are a gap apart that no link can undercut. A pair is
searched only if that gap is below the longest link on a known path between the two (the cycle property).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.hierarchy import cophenet, linkage
from scipy.sparse import issparse
from scipy.spatial.distance import squareform

from lowdim.core.arrays import Array, cast, nonzero_or_one, squared_lengths
from lowdim.core.blocks import BLOCK_CELLS, LEAST_ROWS, spans
from lowdim.core.threads import in_order
from lowdim.neighbors.distances import Anchors
from lowdim.neighbors.search import Neighborhoods, NeighborSearch

# Where the neighbours are approximate anyway, each piece tries only its likeliest partners and rows.
LIKELY_PARTNERS, LIKELY_ROWS = 8, 256
SMALL_PIECE = 128  # anchors; smaller pieces do not repay a search each, and share a matrix of distances


@dataclass(frozen=True)
class LinkTable:
    """The best link known between each two pieces. `ends[p, q]` is its anchor in piece p."""

    ends: np.ndarray
    lengths: np.ndarray

    def improve(
        self, piece: int, partners: np.ndarray, own: np.ndarray, theirs: np.ndarray, lengths: np.ndarray
    ) -> None:
        better = lengths < self.lengths[piece, partners]
        partners = partners[better]
        self.ends[piece, partners], self.ends[partners, piece] = own[better], theirs[better]
        self.lengths[piece, partners] = self.lengths[partners, piece] = lengths[better]

    def ceilings(self) -> np.ndarray:
        """For each two pieces, the longest link on the best known path between them."""
        if np.isinf(self.lengths).any():
            return self.lengths.copy()
        return squareform(cophenet(linkage(squareform(self.lengths, checks=False), "single")))


@dataclass(frozen=True)
class Outlines:
    """Piece p reaches `reaches[p, q]` from its centre towards that of q, with its anchor `tips[p, q]`."""

    anchors: Anchors
    centres: np.ndarray
    reaches: np.ndarray
    tips: np.ndarray
    gaps: np.ndarray  # no link is shorter

    @classmethod
    def of(cls, anchors: Anchors, members: list[np.ndarray]) -> "Outlines":
        points, count = anchors.points, len(members)
        centres = np.array([points[rows].mean(axis=0, dtype=float) for rows in members])
        reaches, tips = np.full((count, count), -np.inf), np.zeros((count, count), np.int32)
        apart = np.empty((count, count))

        def measure(piece: int) -> None:
            directions, apart[piece] = _directions(centres - centres[piece])
            for span in spans(len(members[piece]), BLOCK_CELLS // max(count, points.shape[1])):
                rows = members[piece][span]
                advances = directions @ (points[rows] - centres[piece]).T
                tip = advances.argmax(axis=1)
                reach = advances[np.arange(count), tip]
                farther = reach > reaches[piece]
                reaches[piece, farther], tips[piece, farther] = reach[farther], rows[tip[farther]]

        list(in_order(measure, range(count)))
        return cls(
            anchors, centres, reaches, tips, anchors.from_norms(np.maximum(apart - reaches - reaches.T, 0))
        )

    def links(self) -> LinkTable:
        """A first guess at each link: between the tips that face each other."""
        points, lengths = self.anchors.points, np.zeros(self.tips.shape)
        for piece in range(len(lengths)):
            steps = points[self.tips[piece, :piece]] - points[self.tips[:piece, piece]]
            lengths[piece, :piece] = np.linalg.norm(steps, self.anchors.minkowski, axis=1)
        return LinkTable(self.tips.copy(), self.anchors.from_norms(lengths + lengths.T))

    def gaps_to(self, piece: int, partner: int, rows: np.ndarray) -> np.ndarray:
        """What no link to `piece` can undercut, for each of these rows of `partner`."""
        direction = _directions(self.centres[[partner]] - self.centres[piece])[0][0]
        advances = (self.anchors.points[rows] - self.centres[piece]) @ direction
        return self.anchors.from_norms(np.maximum(advances - self.reaches[piece, partner], 0))


def _directions(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows of unit length, and the lengths that they had."""
    lengths = np.sqrt(squared_lengths(steps))
    return steps / nonzero_or_one(lengths)[:, None], lengths


def link_table(anchors: Anchors, piece_of: np.ndarray, *, approximate: bool) -> LinkTable:
    """Links between all the pieces. Unless `approximate`, a minimum spanning tree of them is a true one."""
    sizes = np.bincount(piece_of)
    members = np.split(np.argsort(piece_of, kind="stable"), np.cumsum(sizes)[:-1])
    shape = (len(sizes), len(sizes))
    outlines = Outlines.of(anchors, members) if anchors.minkowski and not issparse(anchors.points) else None
    if outlines is None:
        table, gaps = LinkTable(np.zeros(shape, np.int32), np.full(shape, np.inf)), np.zeros(shape)
        np.fill_diagonal(table.lengths, 0)
    else:
        table, gaps = outlines.links(), outlines.gaps
    by_size = np.argsort(-sizes, kind="stable")
    ranks = np.argsort(by_size)
    allowed = ranks[:, None] < ranks  # the larger piece of a pair is searched, with the rows of the smaller
    if approximate:
        likely = np.argsort(np.argsort(gaps, axis=1, kind="stable"), axis=1) <= LIKELY_PARTNERS
        allowed &= likely | likely.T

    # The largest pieces lower the ceilings most, so those are worked out again after 1, 2, 4, … pieces.
    for batch in np.split(by_size, 2 ** np.arange((len(sizes) - 1).bit_length())):
        ceilings = table.ceilings()
        stage = _Stage(anchors, members, outlines, table, ceilings, allowed & (gaps < ceilings), approximate)
        small = sizes[batch] <= SMALL_PIECE
        list(in_order(stage.search_large, batch[~small]))
        list(in_order(stage.search_small, stage.runs(batch[small], LEAST_ROWS)))
    return table


@dataclass(frozen=True)
class _Stage:
    """The pairs of pieces that are `open` under some ceilings. Searching them improves the table."""

    anchors: Anchors
    members: list[np.ndarray]
    outlines: Outlines | None
    table: LinkTable
    ceilings: np.ndarray
    open: np.ndarray
    approximate: bool

    def search_large(self, piece: int) -> None:
        partners = np.flatnonzero(self.open[piece])
        if not len(partners):
            return
        groups = [self._askers(piece, partner) for partner in partners.tolist()]
        rows = np.concatenate(groups)
        near = nearest_of(self.anchors, self.members[piece], rows)
        best = _least_of_each(near.distances[:, 0], np.array([len(group) for group in groups]))
        self.table.improve(piece, partners, near.indices[best, 0], rows[best], near.distances[best, 0])

    def _askers(self, piece: int, partner: int) -> np.ndarray:
        """The rows of `partner` whose link to `piece` could be below the ceiling."""
        rows = self.members[partner]
        if self.outlines is None or len(rows) <= SMALL_PIECE:
            return rows
        gaps = self.outlines.gaps_to(piece, partner, rows)
        likeliest = np.argsort(gaps, kind="stable")[: LIKELY_ROWS if self.approximate else None]
        return rows[likeliest[: max(1, (gaps <= self.ceilings[piece, partner]).sum())]]

    def search_small(self, pieces: np.ndarray) -> None:
        own = self._rows(pieces)
        ends = np.cumsum(self._sizes(pieces))
        for partners in self.runs(np.flatnonzero(self.open[pieces].any(axis=0)), BLOCK_CELLS // len(own)):
            theirs, sizes = self._rows(partners), self._sizes(partners)
            queries, targets = _facing(self.anchors, own, theirs)
            matrix = targets.distances(cast(queries, float))
            for piece, distances in zip(pieces, np.split(matrix, ends[:-1]), strict=True):
                least, wanted = distances.min(axis=0), self.open[piece, partners]
                best = _least_of_each(least, sizes)[wanted]
                starts = self.members[piece][distances[:, best].argmin(axis=0)]
                self.table.improve(piece, partners[wanted], starts, theirs[best], least[best])

    def runs(self, pieces: np.ndarray, size: int) -> list[np.ndarray]:
        """The pieces, cut into runs with about `size` anchors."""
        run_of = np.cumsum(self._sizes(pieces)) // size
        return [pieces[run_of == run] for run in np.unique(run_of)]

    def _sizes(self, pieces: np.ndarray) -> np.ndarray:
        return np.array([len(self.members[piece]) for piece in pieces], int)

    def _rows(self, pieces: np.ndarray) -> np.ndarray:
        return np.concatenate([self.members[piece] for piece in pieces])


def _least_of_each(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The position of the least value in each of the consecutive groups of these sizes."""
    starts = np.cumsum(sizes) - sizes
    least = np.flatnonzero(values == np.minimum.reduceat(values, starts).repeat(sizes))
    return least[np.searchsorted(least, starts)]


def nearest_of(anchors: Anchors, targets: np.ndarray, rows: np.ndarray) -> Neighborhoods:
    """For each of the anchors `rows`, the nearest of the anchors `targets`."""
    queries, chosen = _facing(anchors, rows, targets)
    near = NeighborSearch(chosen).query(queries, 1)
    return Neighborhoods(targets[near.indices], near.distances)


def _facing(anchors: Anchors, rows: np.ndarray, targets: np.ndarray) -> tuple[Array, Anchors]:
    """Some anchors as prepared rows, and others as the anchors to measure them against."""
    if anchors.columns is None:
        return anchors.points[rows], anchors.subset(targets)
    return anchors.points[np.ix_(rows, targets)], replace(anchors, points=anchors.points[targets, :0])
