"""Several labelled tables and their notes out, as one workbook or a folder of CSV files."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from lowdim.core.caveats import warn
from lowdim.files import writing
from lowdim.files.atomic import replacing
from lowdim.files.tables.table import distinct_names
from lowdim.files.writing import Output

if TYPE_CHECKING:
    import pandas as pd

NOTES = "notes"


def _output(frame: "pd.DataFrame") -> Output:
    """The index comes first. NaN is an empty cell."""
    index = frame.index
    labels = [index.get_level_values(level) for level in range(index.nlevels)]
    names = ["row" if name is None else str(name) for name in [*index.names, *frame.columns]]
    columns = [*labels, *(column for _, column in frame.items())]
    arrays = [
        pa.array(column.to_numpy(), from_pandas=True)
        if column.dtype.kind in "iuf"
        else pa.array(list(map(str, column)), pa.string(), mask=column.to_frame().isna().to_numpy()[:, 0])
        for column in columns
    ]
    numeric = [at for at, column in enumerate(columns) if column.dtype.kind in "iuf"]
    return Output(pa.table(arrays, distinct_names(names)), numeric)


def _notes(lines: Iterable[str]) -> Output:
    return Output(pa.table({"note": pa.array(lines, pa.string())}), [])


def write_workbook(frames: Mapping[str, "pd.DataFrame"], notes: list[str], path: Path) -> None:
    """A table that a sheet cannot hold is cut, and both a warning and the notes say so."""
    sheets, cuts = {}, []
    for name, frame in frames.items():
        kept = frame.iloc[: writing.SHEET_ROWS - 1, : writing.SHEET_COLUMNS - frame.index.nlevels]
        if kept.shape != frame.shape:
            cuts.append(
                f'The sheet "{name}" holds only the first {len(kept):,} rows and {kept.shape[1]:,} columns '
                f"of {len(frame):,} and {frame.shape[1]:,}. CSV files hold them all."
            )
            warn(cuts[-1])
        sheets[name] = [_output(kept)]
    sheets[NOTES] = [_notes([*notes, *cuts])]
    with replacing(path) as scratch, scratch.open("wb") as file:
        writing.write_sheets(sheets, file, for_reading=True)


def check_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file. Give a folder for the CSV files.")
    if not folder.parent.is_dir():
        raise ValueError(f"The folder {folder.parent} does not exist, so {folder.name} cannot be made there.")


def write_folder(
    frames: Mapping[str, "pd.DataFrame"], notes: list[str], folder: Path, possible: Iterable[str]
) -> None:
    """`possible` names the tables that an earlier run may have left there, which would mislead."""
    check_folder(folder)
    folder.mkdir(exist_ok=True)
    for name, frame in frames.items():
        writing.write_table([_output(frame)], folder / f"{name}.csv")
    writing.write_table([_notes(notes)], folder / f"{NOTES}.csv")
    if stale := [
        f"{name}.csv" for name in possible if name not in frames and (folder / f"{name}.csv").exists()
    ]:
        warn(f"{folder} also holds {', '.join(stale)}, from before and not of this model.")
