"""New rows on a finished map.

A new row goes where the pulls of its neighbours balance: the minimum of Σ pⱼ log(1 + ‖z − yⱼ‖² / r²),
which is the attractive half of t-SNE's loss. A far neighbour hardly pulls, so a row with neighbours in
two clusters lands in one and not between them. Repulsion is left out: the fitted rows have already made
their room, and it would push a newcomer to the rim.
"""

import numpy as np

STEPS = 20
STARTS = 5  # the nearest neighbours whose positions are tried as a start


def balanced(positions: np.ndarray, weights: np.ndarray, radius: float) -> np.ndarray:
    """For the neighbours' positions (rows, neighbours, axes), nearest first, and their weights."""

    def spreads(Z: np.ndarray) -> np.ndarray:
        gaps = positions - Z[:, None]
        return 1 + np.einsum("ijk,ijk->ij", gaps, gaps) / radius**2

    starts = range(min(STARTS, positions.shape[1]))
    losses = [np.vecdot(weights, np.log(spreads(positions[:, start]))) for start in starts]
    Z = positions[np.arange(len(positions)), np.argmin(losses, axis=0)]
    for _ in range(STEPS):
        pulls = weights / spreads(Z)
        Z = (pulls[:, None] @ positions)[:, 0] / pulls.sum(axis=1, keepdims=True)
    return Z
