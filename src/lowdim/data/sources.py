"""From whatever a caller passes as X to Rows."""

import os
from typing import Any

from lowdim.data.matrices import as_matrix, is_dask, row_sides
from lowdim.data.rows import ArrayRows, Requirements, Rows


def as_rows(
    X: Any, requirements: Requirements | None = None, y: Any = None, weight: Any = None, wanted: Any = None
) -> Rows:
    """Rows for an array, data frame, sparse matrix, tensor, path or Dask collection.

    `wanted` names the columns to take from a file.
    """
    requirements = requirements or Requirements()
    if isinstance(X, Rows):
        return X.requiring(requirements)
    if isinstance(X, str | os.PathLike):
        from lowdim.data.table_rows import rows_of_file

        return rows_of_file(X, requirements, y, weight, wanted)
    if is_dask(X):
        from lowdim.data.dask_rows import DaskRows

        return DaskRows(X, requirements, y, weight)
    matrix = as_matrix(X, requirements.owner)
    rows = ArrayRows(matrix, requirements, *row_sides(matrix.shape[0], y, weight, requirements.target))
    rows.names = getattr(X, "columns", None)
    return rows
