"""What Isomap and LLE share: distinct rows as anchors, their neighbour graph, and choosing its size."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.spatial import cKDTree
from sklearn.base import clone

from lowdim.core.arrays import Array, like, take_rows, to_host
from lowdim.core.caveats import warn
from lowdim.core.checks import generator, whole_number
from lowdim.core.precision import dtype_of
from lowdim.data.fingerprints import KnownRows, fingerprints
from lowdim.data.rows import Rows, sample_positions
from lowdim.methods.base import saved
from lowdim.methods.manifold.base import ManifoldMethod
from lowdim.methods.traits import DataShape, Traits
from lowdim.neighbors.distances import Anchors
from lowdim.neighbors.search import NeighborSearch

CANDIDATES = (5, 7, 10, 14, 20, 30)
TRIAL_ROWS = 1500
THIN_ROWS = 3000  # with no more rows, the usual number of neighbours can reach across a fold
JUDGED_NEIGHBORS = 10
SORTED_ROWS = 20_000  # from this many, putting neighbours together in memory pays for itself


class GraphMethod(ManifoldMethod):
    _traits = Traits(distances=True, compared=True)
    _saved = ManifoldMethod._saved | saved(
        "n_neighbors_", "n_pieces_", "neighbor_recall_", search="_search", known="_known"
    )

    n_neighbors: int | str
    random_state: Any
    n_pieces_: int

    @classmethod
    def _settings_to_compare(cls, shape: DataShape, n_components: int) -> dict[str, Any]:
        return {"n_neighbors": "auto"} if shape.n_rows <= THIN_ROWS else {}

    def _graph_rows(self, rows: Rows, rng: np.random.Generator) -> np.ndarray:
        """The positions of the rows that go into the graph."""
        raise NotImplementedError

    def _embed(
        self, search: NeighborSearch, first: np.ndarray, device: Any, rng: np.random.Generator
    ) -> np.ndarray:
        """The anchors' coordinates. `first` is where each stood in the data. Sets `n_pieces_`."""
        raise NotImplementedError

    def _place_new(self, prepared: Array) -> np.ndarray:
        raise NotImplementedError

    def _learn(self, rows: Rows) -> None:
        rng = generator(self.random_state)
        positions = self._graph_rows(rows, rng)
        given = rows.whole() if len(positions) == rows.n_rows else rows.take(positions)
        # Distinct rows in the order of their fingerprints, so that ties do not depend on the order given.
        prints, first = np.unique(fingerprints(given), return_index=True)
        if len(first) < 2:
            raise ValueError("All the rows are the same, and a neighbour graph needs distinct rows.")
        X = to_host(given)
        anchors = Anchors.of(X[first], self.metric, positions[first])
        if (order := _better_order(anchors)) is not None:
            anchors, prints, first = anchors.subset(order), prints[order], first[order]
        self.n_neighbors_ = self._neighbor_count(anchors, first, rng)
        on_host = rows.device is None
        self._search = (
            NeighborSearch.of(anchors, self.n_neighbors_, rng) if on_host else NeighborSearch(anchors)
        )
        self.n_landmarks_ = None if len(positions) == rows.n_rows else len(positions)
        coordinates = self._embed(self._search, first, rows.device, rng)
        if self.n_pieces_ > 1:
            warn(
                f"The neighbour graph is in {self.n_pieces_} pieces, "
                "which were joined by their shortest links. "
                "Distances between pieces mean little; a larger n_neighbors may join them."
            )
        self._known = KnownRows.of(prints, coordinates)
        self.neighbor_recall_ = 1.0 if self._search.index is None else self._search.index.recall
        kept = np.argsort(first)[:: max(1, len(first) // 3000)]
        self._remember(X[first[kept]], coordinates[kept], self.n_landmarks_)

    def _neighbor_count(self, anchors: Anchors, first: np.ndarray, rng: np.random.Generator) -> int:
        if self.n_neighbors == "auto":
            chosen = np.argsort(first)[sample_positions(len(anchors), TRIAL_ROWS, rng)]
            return self._best_count(anchors.subset(np.sort(chosen)), rng)
        count = whole_number('n_neighbors, unless "auto",', self.n_neighbors)
        if count >= len(anchors):
            warn(
                f"There are only {len(anchors)} distinct rows, so each has {len(anchors) - 1} neighbours, "
                f"not {count}."
            )
        return min(count, len(anchors) - 1)

    def _best_count(self, sample: Anchors, rng: np.random.Generator) -> int:
        """The size whose embedding of a sample keeps most of each row's nearest neighbours."""
        search, judged = NeighborSearch(sample), min(JUDGED_NEIGHBORS, max(1, len(sample) // 3))
        truth, trial = search.among(judged).indices, clone(self).set_params(n_landmarks=None)
        scores = {}
        for count in sorted(
            {min(max(count, self.n_components_ + 1), len(sample) - 1) for count in CANDIDATES}
        ):
            trial.n_components_, trial.n_neighbors_ = self.n_components_, count
            Y = trial._embed(search, np.arange(len(sample)), None, rng)
            found = cKDTree(Y).query(Y, judged + 1)[1][:, 1:]
            scores[count] = (found[:, None] == truth[:, :, None]).any(axis=2).mean()
        return max(scores, key=scores.__getitem__)

    def _place(self, X: Array) -> Array:
        results, new = self._known.recall(X)
        if len(new):
            self._check_new(X)
            anchors, fresh = self._search.anchors, take_rows(X, new)
            results[new] = self._place_new(
                anchors.prepare(to_host(fresh) if issparse(anchors.points) else fresh)
            )
        return like(results, X, dtype_of(X))


def _better_order(anchors: Anchors) -> np.ndarray | None:
    """For many rows, neighbours together. For few, an order that settles ties alike in any units."""
    if len(anchors) > SORTED_ROWS:
        uses_tree = NeighborSearch(anchors).uses_tree
        return cKDTree(anchors.points, balanced_tree=False).indices if uses_tree else None
    if anchors.columns is not None:
        return None
    direction = np.random.default_rng(0).random(anchors.points.shape[1])
    return np.argsort(anchors.points @ direction, kind="stable")
