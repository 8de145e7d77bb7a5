"""From whatever a caller passes as X to Rows."""

import os
from typing import Any

import numpy as np
from scipy.sparse import issparse

from lowdim.data.intake import Requirements
from lowdim.data.matrices import is_dask, rows_of_matrix
from lowdim.data.rows import Rows
from lowdim.files.tables.cells import is_anndata


def as_rows(
    X: Any, requirements: Requirements | None = None, y: Any = None, weight: Any = None, wanted: Any = None
) -> Rows:
    """Rows for an array, data frame, sparse matrix, tensor, path or Dask collection.

    `wanted` names the columns to take from a file or a data frame.
    """
    requirements = requirements or Requirements()
    if isinstance(X, Rows):
        return X.requiring(requirements)
    if isinstance(X, str | os.PathLike) or is_anndata(X):
        from lowdim.data.table_rows import rows_of_file

        return rows_of_file(X, requirements, y, weight, wanted)
    if is_dask(X):
        from lowdim.data.dask_rows import rows_of_dask

        return rows_of_dask(X, requirements, y, weight, wanted)
    if not isinstance(X, np.ndarray) and not issparse(X):
        from lowdim.files.tables.frames import as_frame

        if (frame := as_frame(X)) is not None:
            from lowdim.data.frame_rows import rows_of_frame

            return rows_of_frame(frame, requirements, y, weight, wanted)
    rows = rows_of_matrix(X, requirements, y, weight)
    if rows.names is None and wanted is not None and _is_one_vector(wanted, rows.n_columns):
        rows.names = list(wanted)
    return rows


def _is_one_vector(names: Any, length: int) -> bool:
    """The elements of a vector have only their order, so a bare array lacks no names."""
    stem = names[0].removesuffix("[0]")
    return stem != names[0] and list(names) == [f"{stem}[{at}]" for at in range(length)]
