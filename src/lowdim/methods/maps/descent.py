"""t-SNE's gradient descent, with momentum and a gain for each coordinate (van der Maaten and Hinton 2008).

The affinities here are nP, so a row's sum to about 1. A step of their pull is then the learning rate
n / exaggeration of Belkina and others (2019).
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.sparse import csr_array

from lowdim.core.arrays import squared_lengths
from lowdim.core.blocks import BLOCK_CELLS, CACHE_CELLS, spans
from lowdim.core.compiled import kernel
from lowdim.core.iterate import Step
from lowdim.core.threads import in_order, thread_count
from lowdim.methods.maps.field import Repulsion, repulsion

Pull = tuple[np.float32, np.float32, np.float32]

ZERO, ONE = np.float32(0), np.float32(1)
MOMENTUM = np.float32(0.8)
GAIN_STEP, GAIN_DECAY, LEAST_GAIN = np.float32(0.2), np.float32(0.8), np.float32(0.01)
LONGEST_STEP = np.float32(5)  # keeps a point from being thrown clear of the map
LEAST_SPREAD = 1e-2  # exaggeration can shrink a small map to nothing, so it is held at this size


@kernel
def _pull_2d(
    starts: np.ndarray, ends: np.ndarray, affinities: np.ndarray, points: np.ndarray, Y: np.ndarray, i: int
) -> Pull:
    """Σ p w (yⱼ − yᵢ). Both of a neighbour's coordinates come in one load, which is half the time."""
    x = y = ZERO
    for link in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
        point = points[ends[link]]
        dx = np.uint32(point).view(np.float32) - Y[i, 0]
        dy = np.uint32(point >> np.uint64(32)).view(np.float32) - Y[i, 1]
        strength = affinities[link] / (ONE + dx * dx + dy * dy)
        x, y = x + strength * dx, y + strength * dy
    return x, y, ZERO


@kernel
def _pull_3d(starts: np.ndarray, ends: np.ndarray, affinities: np.ndarray, Y: np.ndarray, i: int) -> Pull:
    x = y = z = ZERO
    for link in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
        j = ends[link]
        dx, dy, dz = Y[j, 0] - Y[i, 0], Y[j, 1] - Y[i, 1], Y[j, 2] - Y[i, 2]
        strength = affinities[link] / (ONE + dx * dx + dy * dy + dz * dz)
        x, y, z = x + strength * dx, y + strength * dy, z + strength * dz
    return x, y, z


@kernel
def _step(
    links: tuple[np.ndarray, np.ndarray, np.ndarray],
    Y: np.ndarray,
    pushes: np.ndarray,
    push_weight: float,
    moves: np.ndarray,
    gains: np.ndarray,
    first: int,
    out: np.ndarray,
) -> None:
    """The new positions of the rows from `first` on."""
    starts, ends, affinities = links
    flat = Y.shape[1] == 2
    points = Y.reshape(-1)[: Y.size // 2 * 2].view(np.uint64)
    for i in range(first, first + len(out)):
        pulls = (
            _pull_2d(starts, ends, affinities, points, Y, i)
            if flat
            else _pull_3d(starts, ends, affinities, Y, i)
        )
        for axis in range(Y.shape[1]):
            force = pulls[axis] + np.float32(push_weight) * pushes[i, axis]
            steady = force * moves[i, axis] > 0
            gain = gains[i, axis] + GAIN_STEP if steady else max(gains[i, axis] * GAIN_DECAY, LEAST_GAIN)
            move = min(max(MOMENTUM * moves[i, axis] + gain * force, -LONGEST_STEP), LONGEST_STEP)
            gains[i, axis], moves[i, axis], out[i - first, axis] = gain, move, Y[i, axis] + move


def descend(P: csr_array, start: np.ndarray, exaggerations: Iterable[float]) -> Iterator[Step[np.ndarray]]:
    """One step for each exaggeration."""
    count = start.shape[1]
    Y = _at_least_flat(start)
    moves, gains = np.zeros_like(Y), np.ones_like(Y)
    links = P.indptr.astype(np.int64), P.indices.astype(np.int32, copy=False).view(np.uint32), P.data
    parts = spans(len(Y), max(CACHE_CELLS // 8, -(-len(Y) // (2 * thread_count()))))

    def stepped(Y: np.ndarray, push: Repulsion, exaggeration: float) -> np.ndarray:
        moved, weight = np.empty_like(Y), len(Y) / push.total / exaggeration
        list(in_order(lambda s: _step(links, Y, push.forces, weight, moves, gains, s.start, moved[s]), parts))
        return moved

    for exaggeration in exaggerations:
        Y = stepped(Y, repulsion(Y), exaggeration)
        Y[:, count:] = 0
        sample = Y[:: len(Y) // 1000 + 1]
        if 0 < (spread := sample.std(axis=0).max()) < LEAST_SPREAD:
            Y = (Y - sample.mean(axis=0)) * np.float32(LEAST_SPREAD / spread)
        yield Step(Y[:, :count], exaggeration, 1.0)


def _at_least_flat(Y: np.ndarray) -> np.ndarray:
    """In float32, with a second coordinate of zeros if there is only one."""
    return np.pad(Y.astype(np.float32, order="C"), ((0, 0), (0, max(0, 2 - Y.shape[1]))))


def divergence(P: csr_array, Y: np.ndarray) -> float:
    """KL(P ‖ Q) = Σ p log(p / w) + log Z."""
    total = P.data.sum(dtype=float)

    def part(span: slice) -> float:
        links = slice(P.indptr[span.start], P.indptr[span.stop])
        gaps = np.repeat(Y[span], np.diff(P.indptr[span.start : span.stop + 1]), axis=0) - Y[P.indices[links]]
        return float((P.data[links] * np.log(P.data[links] * (1 + squared_lengths(gaps)))).sum(dtype=float))

    attraction = sum(in_order(part, spans(len(Y), BLOCK_CELLS * len(Y) // (4 * P.nnz)))) / total
    return float(attraction + np.log(repulsion(_at_least_flat(Y)).total / total))
