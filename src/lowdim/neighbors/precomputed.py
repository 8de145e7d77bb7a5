"""Checks on distances and kernel values that the caller has worked out."""

from typing import Any

import numpy as np
from scipy import sparse

from lowdim.core.arrays import Array, dense, first_true, to_host
from lowdim.core.blocks import BLOCK_CELLS, spans
from lowdim.core.checks import column_name

ASYMMETRY = 1e-6  # share of the largest entry that rounding may explain


def refuse_absent(distances: Array) -> None:
    """What a sparse matrix leaves out would be read as a distance of 0."""
    if sparse.issparse(distances) and distances.nnz < distances.shape[0] * (distances.shape[1] - 1):
        raise ValueError(
            "The precomputed distances are sparse, and those left out could be 0 or unknown. Give a dense "
            "matrix; MDS takes NaN for unknown, and Isomap takes a sparse neighbour graph."
        )


def checked_square(matrix: Array, names: Any, *, distances: bool) -> np.ndarray:
    """A precomputed matrix on the host. A gap whose mirror image is given takes that value."""
    if distances:
        refuse_absent(matrix)
    D, kind = dense(to_host(matrix)), "distances" if distances else "kernel values"
    if D.shape[0] != D.shape[1]:
        raise ValueError(
            f"Precomputed {kind} must form a square matrix, not {D.shape[0]} rows by {D.shape[1]} columns."
        )

    def cell(i: int, j: int) -> str:
        return f"row {column_name(names, i)}, column {column_name(names, j)} is {D[i, j]:g}"

    if np.isnan(D).any():
        D = np.where(np.isnan(D), D.T, D)
        np.fill_diagonal(D, np.nan_to_num(np.diagonal(D)))
    slack = ASYMMETRY * max(np.nanmax(D), -np.nanmin(D))
    if distances and (at := first_true(D < 0)):
        raise ValueError(f"Negative values cannot be distances: {cell(*at)}.")
    for span in spans(len(D), BLOCK_CELLS // len(D)):
        if at := first_true(np.abs(D[span] - D.T[span]) > slack):
            i, j = span.start + at[0], at[1]
            raise ValueError(
                f"The matrix is not symmetric: {cell(i, j)}, but {cell(j, i)}. Average it with its transpose."
            )
    # Distances from matrix products leave the square root of a rounding on the diagonal.
    if distances and (at := first_true(np.diagonal(D) > np.sqrt(ASYMMETRY) * np.nanmax(D))):
        raise ValueError(
            f"The distance from an object to itself must be 0, but {cell(*at, *at)}. "
            "If these are similarities, convert them first, for example to 1 - similarity."
        )
    return D
