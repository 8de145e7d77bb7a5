"""Kaiser's varimax rotation (1958), with his normalisation of each column's loadings, as in R."""

from collections.abc import Iterator

import numpy as np

from lowdim.core.arrays import nonzero_or_one
from lowdim.core.iterate import Step, iterate
from lowdim.linalg.eigen import signs

MAX_SWEEPS = 1000
ANGLE = 1e-8  # radians; a sweep that turns no pair further ends the search


def _sweeps(loadings: np.ndarray) -> Iterator[Step[np.ndarray]]:
    """Turn each pair of components by the angle that is best for it, which has a closed form."""
    count, d = loadings.shape
    both = np.hstack([loadings, np.eye(count)])
    while True:
        largest = 0.0
        for i in range(count):
            for j in range(i):
                z = (both[i, :d] + 1j * both[j, :d]) ** 2
                slope = z @ z - z.sum() ** 2 / d
                angle = np.angle(slope) / 4 if abs(slope) > 1e-12 * d else 0.0
                turned = (both[i] + 1j * both[j]) * np.exp(-1j * angle)
                both[i], both[j], largest = turned.real, turned.imag, max(largest, abs(angle))
        yield Step(both[:, d:], largest, largest)


def varimax(loadings: np.ndarray) -> np.ndarray:
    """The orthogonal T for which the rows of T @ loadings are simplest, in order of variance."""
    normalised = loadings / nonzero_or_one(np.linalg.norm(loadings, axis=0))
    turn = iterate(_sweeps(normalised), "Varimax", MAX_SWEEPS, ANGLE).state
    turn = turn[np.argsort(-np.linalg.norm(turn @ loadings, axis=1), kind="stable")]
    return turn * signs((turn @ loadings).T)[:, None]
