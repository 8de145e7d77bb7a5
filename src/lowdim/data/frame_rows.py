"""Rows of a data frame. One that holds only numbers is a matrix; any other is read as a file is."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lowdim.data.cell_annotations import annotation
from lowdim.data.intake import Requirements
from lowdim.data.matrices import rows_of_matrix
from lowdim.data.rows import Rows
from lowdim.data.table_rows import rows_of_chosen
from lowdim.data.target_columns import MOSTLY
from lowdim.data.targets import columns_named_by
from lowdim.files.h5ad import is_h5ad
from lowdim.files.reading import KEPT_AS_TEXT, read_table
from lowdim.files.tables.arrow import EXACT_WHOLE, HEAD_ROWS
from lowdim.files.tables.cells import is_anndata
from lowdim.files.tables.frames import SOURCE, FrameTable, arrow_of, is_frame
from lowdim.files.tables.options import ReadOptions
from lowdim.files.tables.table import find_columns
from lowdim.files.tables.vectors import vector_of


def rows_of_frame(frame: Any, requirements: Requirements, y: Any, weight: Any, wanted: Any) -> Rows:
    """The frame's data, or the columns `wanted` by name. `y` may name its columns."""
    text = columns_named_by(y, requirements.target)
    if isinstance(frame, pd.DataFrame):
        frame, wanted = _matched(frame, wanted, bool(text))
        if not text and _is_matrix(frame, wanted):
            rows = rows_of_matrix(frame, requirements, y, weight)
            rows.names = frame.columns if wanted is None else list(wanted)
            return rows
    columns = arrow_of(frame)
    table = FrameTable(columns, ReadOptions(text=text, numeric=() if wanted is None else tuple(wanted)))
    if wanted is None:
        table.numeric = _with_flags(table, columns.schema.types, table.find(text))
    if not table.numeric and not table.vectors:
        raise ValueError(
            f"{SOURCE} has no numeric columns to use. {requirements.owner} needs numbers; "
            "MCA takes categories."
        )
    return rows_of_chosen(table, y, weight, wanted, requirements.target).requiring(requirements)


def as_pandas(X: Any, *sides: Any) -> Any:
    """Any frame as a pandas frame, and a path too if one of `sides` names a column. Other input stays."""
    if isinstance(X, str | os.PathLike) and any(isinstance(side, str) for side in sides):
        return read_table(X)
    return arrow_of(X).to_pandas() if is_frame(X) and not isinstance(X, pd.DataFrame) else X


def named_columns(X: Any, names: Sequence[str]) -> pd.DataFrame:
    """These columns of a frame, a file or the annotations of cells."""
    if is_anndata(X) or (isinstance(X, str | os.PathLike) and is_h5ad(Path(X))):
        return pd.concat([annotation(X, name) for name in names], axis=1)
    frame = as_pandas(X, *names)
    if not hasattr(frame, "iloc"):
        raise ValueError(f'y names "{names[0]}", but X has no named columns. Give the values themselves.')
    return frame.iloc[:, find_columns(list(map(str, frame.columns)), names, SOURCE)]


def _matched(frame: pd.DataFrame, wanted: Any, labelled: bool) -> tuple[pd.DataFrame, Any]:
    """The frame with just the `wanted` columns, in their order, and what is still wanted by name."""
    if wanted is None:
        return frame, None
    names = list(map(str, frame.columns))
    if names == list(wanted):
        return frame, wanted
    if not any(isinstance(name, str) for name in frame.columns) and not vector_of(wanted[0]):
        return frame, None  # numbered columns go by position
    if labelled or any(map(vector_of, set(wanted) - set(names))):
        return frame, wanted
    return frame.iloc[:, find_columns(names, wanted, SOURCE)], wanted


def _is_matrix(frame: pd.DataFrame, wanted: Any) -> bool:
    """Whether every column is meant as a number."""
    if wanted is not None:
        return not any(map(vector_of, set(wanted) - set(frame.columns))) and len(wanted) == frame.shape[1]
    kinds = np.array([dtype.kind for dtype in frame.dtypes])
    if np.isin(kinds, list("mM")).any():
        return False
    wholes = frame.iloc[:HEAD_ROWS, np.flatnonzero(np.isin(kinds, list("iu")))]
    if (np.abs(wholes.to_numpy(float, na_value=np.nan)) > EXACT_WHOLE).any():
        return False
    others = np.flatnonzero(~np.isin(kinds, list("biufc")))
    if frame.columns[others].isin(frame.attrs.get(KEPT_AS_TEXT, [])).any():
        return False
    return all(_spells_numbers(frame.iloc[:, position]) for position in others)


def _spells_numbers(column: pd.Series) -> bool:
    """Whether a column of objects holds numbers, and not words, vectors or codes such as 00501."""
    cells = column.dropna().iloc[:HEAD_ROWS].astype(object)
    if not cells.map(pd.api.types.is_scalar).all() or cells.map(str).astype(str).str.match(r"0\d").any():
        return False
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    return cells.empty or (numbers.notna().mean() > MOSTLY and not (numbers.abs() > EXACT_WHOLE).any())


def _with_flags(table: FrameTable, kinds: list[pa.DataType], labels: list[int]) -> list[int]:
    """True and false count as numbers in a frame that has nothing else but numbers."""
    flags = [index for index, kind in enumerate(kinds) if pa.types.is_boolean(kind) and index not in labels]
    numbers = sorted({*table.numeric, *flags})
    return numbers if len(numbers) + len(labels) == len(kinds) else table.numeric
