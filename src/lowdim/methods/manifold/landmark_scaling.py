"""Classical scaling of all the rows, from their distances to some landmarks, with a measure of its error.

The exact coordinates satisfy B Y = Y YᵀY, where B = −J D² J / 2. The landmarks' rows of B are known in full,
so the error is what that equation leaves over at the landmarks.

Triangulation (de Silva and Tenenbaum 2004) finds the axes from the distances between landmarks alone, which
is enough for a sheet. On noisy distances the landmarks' whole columns of B give far better axes: their main
directions Q (Frieze, Kannan and Vempala 2004) are found first, and then the small M that fits B ≈ Q M Qᵀ.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from lowdim.core.arrays import nonzero_or_one
from lowdim.core.blocks import BLOCK_CELLS, spans
from lowdim.core.threads import in_order
from lowdim.linalg.eigen import above_rounding, signs, top_eigenpairs
from lowdim.linalg.projection import Projection
from lowdim.neighbors.landmarks import landmark_map

BlockWork = Callable[[np.ndarray, slice], np.ndarray]

SMALL_ERROR = 0.02  # under this, better axes would change nothing that can be seen
SPARE_DIRECTIONS = 8  # beyond twice the components: negative eigenvalues and near ties take up some
FOR_EACH_DIRECTION = 3  # landmarks; with fewer, M fits their noise
# A row is remote if it alone leaves out these shares of the last axis's variance and of the first's.
OF_LAST_AXIS, OF_FIRST_AXIS = 0.25, 0.02
MOST_REMOTE = 16  # at a time; the farthest of them take the axes


@dataclass(frozen=True)
class Scaling:
    coordinates: np.ndarray
    projection: Projection  # from −d²/2 to coordinates
    error: float
    remote: np.ndarray  # rows that are not landmarks, and so far out that each may be worth an axis


def landmark_scaling(distances: np.ndarray, landmarks: np.ndarray, drawn: int, count: int) -> Scaling:
    """`distances` has a column for each landmark. The first `drawn` of them are a uniform sample."""
    between = distances[landmarks].astype(float)
    triangulation = landmark_map((between + between.T) ** 2 / -8, count).projection
    plain = _measured(distances, landmarks, drawn, triangulation)
    directions = min(2 * count + SPARE_DIRECTIONS, len(landmarks) // FOR_EACH_DIRECTION)
    if plain.error <= SMALL_ERROR or directions <= count:
        return plain
    refined = _measured(distances, landmarks, drawn, _from_columns(distances, landmarks, directions, count))
    fills_as_many = refined.coordinates.any(axis=0).sum() >= plain.coordinates.any(axis=0).sum()
    if not fills_as_many or refined.error >= plain.error:
        return plain
    # The columns give a remote row an axis, but only as a landmark does it get the right length.
    return replace(refined, remote=np.union1d(plain.remote, refined.remote))


def _by_blocks(work: BlockWork, distances: np.ndarray) -> Iterator[np.ndarray]:
    """`work` on each block of −d²/2 and the span of its rows."""

    def part(span: slice) -> np.ndarray:
        kernel = np.square(distances[span], dtype=float)
        kernel *= -0.5
        return work(kernel, span)

    return in_order(part, spans(len(distances), BLOCK_CELLS // distances.shape[1]))


def _from_columns(distances: np.ndarray, landmarks: np.ndarray, directions: int, count: int) -> Projection:
    means = np.sum(list(_by_blocks(lambda kernel, _: kernel.sum(axis=0), distances)), axis=0) / len(distances)

    def centred(kernel: np.ndarray) -> np.ndarray:
        kernel -= means
        kernel -= kernel.mean(axis=1, keepdims=True)
        return kernel

    scatter = np.zeros((len(landmarks), len(landmarks)))
    for part in _by_blocks(lambda kernel, _: centred(kernel).T @ kernel, distances):
        scatter += part
    main = top_eigenpairs(scatter, directions)
    clear = above_rounding(main.values, len(landmarks))
    lengths, vectors = np.sqrt(main.values[clear]), main.vectors[:, clear]
    to_basis = (vectors - vectors.mean(axis=0)) / lengths
    basis = centred(np.square(distances[landmarks], dtype=float) / -2) @ to_basis  # Q at the landmarks
    middle = np.linalg.lstsq(basis - basis.mean(axis=0), vectors * lengths)[0]
    axes = top_eigenpairs((middle + middle.T) / 2, count)
    forward = np.zeros((len(landmarks), count))
    forward[:, : len(axes.values)] = to_basis @ axes.vectors * np.sqrt(np.maximum(axes.values, 0))
    return Projection(means, forward, np.zeros((0, 0)))


def _measured(distances: np.ndarray, landmarks: np.ndarray, drawn: int, projection: Projection) -> Scaling:
    def scores_and_mean(kernel: np.ndarray, _: slice) -> np.ndarray:
        return np.c_[projection.scores(kernel), kernel[:, :drawn].mean(axis=1)]

    found = np.concatenate(list(_by_blocks(scores_and_mean, distances)))
    Y, projection = _on_principal_axes(found[:, :-1], projection)
    variances, row_means = np.square(Y).sum(axis=0), found[:, -1]

    products = np.sum(list(_by_blocks(lambda kernel, span: kernel.T @ Y[span], distances)), axis=0)
    own = Y[landmarks] - Y[landmarks].mean(axis=0)
    misfit = (products - products.mean(axis=0)) / nonzero_or_one(variances) - own
    error = np.linalg.norm(misfit) / nonzero_or_one(np.linalg.norm(own))

    # The landmarks cannot see a lone far row. Its part of B's diagonal is an eigenvalue that the map lacks.
    left_out = row_means.mean() - 2 * row_means - np.square(Y).sum(axis=1)
    left_out[landmarks] = 0
    unseen = (left_out.max() - variances[-1]) / max(variances[0], left_out.max())
    remote = np.flatnonzero(left_out > max(OF_LAST_AXIS * variances[-1], OF_FIRST_AXIS * variances[0]))
    remote = remote[np.argsort(-left_out[remote])[:MOST_REMOTE]]
    return Scaling(Y, projection, float(max(error, unseen)), remote)


def _on_principal_axes(Y: np.ndarray, projection: Projection) -> tuple[np.ndarray, Projection]:
    """The landmarks' axes are only roughly those of all the rows."""
    centre, filled = Y.mean(axis=0), Y.any(axis=0)
    Y = Y - centre
    turn = np.linalg.eigh(Y.T @ Y)[1][:, ::-1] * filled
    turn *= signs(Y @ turn)
    shift = np.linalg.lstsq(projection.forward.T, centre)[0]
    return Y @ turn, Projection(projection.mean + shift, projection.forward @ turn, projection.backward)
