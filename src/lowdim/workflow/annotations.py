"""What the columns that pass through say of each row: its label and its group."""

import pandas as pd
import pyarrow as pa

from lowdim.files.tables.labels import is_measurement, numbers_in, without_marks
from lowdim.files.tables.table import Table
from lowdim.workflow.selection import Selection


def labels_of(selection: Selection) -> pd.Series | None:
    """Numbers if the label is a measurement, and otherwise its cells."""
    if selection.label is None:
        return None
    labels = _column(selection.table, selection.label)
    numbers = numbers_in(selection.table, labels)
    return numbers if is_measurement(labels, numbers) else labels


def groups_of(selection: Selection, name: str | None) -> pd.Series | None:
    return None if name is None else _column(selection.table, selection.table.find([name])[0])


def _column(table: Table, index: int) -> pd.Series:
    """With NaN where it says nothing."""
    cells = pa.chunked_array([table.column(piece, index) for piece in table.pieces()])
    return without_marks(table, cells.to_pandas().rename(table.names[index]))
