"""What the columns that pass through say of each row: its label and its name."""

import numpy as np
import pandas as pd
import pyarrow as pa

from lowdim.files.tables.labels import is_measurement, numbers_in, without_marks
from lowdim.files.tables.table import Table
from lowdim.workflow.selection import Selection


def labels_and_names(selection: Selection) -> tuple[pd.Series | None, np.ndarray]:
    table, places = selection.table, []
    cells: dict[int, list[pa.Array]] = {index: [] for index in selection.passed}
    for piece in table.pieces():
        places.append(piece.places)
        for index, parts in cells.items():
            parts.append(table.column(piece, index))
    texts = {i: pa.chunked_array(parts).to_pandas().rename(table.names[i]) for i, parts in cells.items()}
    labels = None if selection.label is None else _labels(table, texts[selection.label])
    return labels, _row_names(list(texts.values()), np.concatenate(places))


def groups_of(selection: Selection, name: str | None) -> pd.Series | None:
    """The column of this name, with NaN where it says nothing."""
    if name is None:
        return None
    table, index = selection.table, selection.table.find([name])[0]
    cells = pa.chunked_array([table.column(piece, index) for piece in table.pieces()])
    return without_marks(table, cells.to_pandas())


def _labels(table: Table, text: pd.Series) -> pd.Series:
    labels = without_marks(table, text)
    numbers = numbers_in(table, labels)
    return numbers if is_measurement(labels, numbers) else labels


def _row_names(texts: list[pd.Series], places: np.ndarray) -> np.ndarray:
    """The text column that tells most rows apart, or else their places in the file."""
    telling = max(
        (text for text in texts if pd.api.types.infer_dtype(text) != "mixed"),
        key=pd.Series.nunique,
        default=None,
    )
    if telling is not None and telling.nunique() > len(places) / 2:
        return telling.astype(str).to_numpy()
    return np.char.add("row ", places.astype(str))
