"""Tables out, a piece at a time: CSV, TSV, Parquet, XLSX and .npy. Users' text stays text."""

import csv
import gzip
import io
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from lowdim.files.atomic import check_writable, replacing
from lowdim.files.tables.arrow import holds_numbers, without_views
from lowdim.files.tables.formats import kind_of

SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL = 1_048_576, 16_384, 32_767  # what Excel can hold
SHEET_DIGITS = 10**15  # a whole number from here on would lose digits, so it is written as text
READING_WIDTH = 18  # characters: room for most names
FORMULA = r"^\s*[-+=@]|^[\t\r]"  # how a spreadsheet knows a formula
HARMLESS = r"^[-+. ]*$|^[-+]([0-9][0-9.,]*|[.,][0-9]+)([eE][-+]?[0-9]+)?%?$"  # bare signs, and numbers


@dataclass(frozen=True)
class Output:
    """Some rows. `numeric` lists the columns that are results or data; they may be numerals in text."""

    table: pa.Table
    numeric: list[int]
    as_stored: Callable[[pa.Table], pa.Table] = lambda rows: rows  # restores an index and vectors, in Parquet


def check_output(path: Path | None) -> None:
    if path is None:
        return
    check_writable(path)
    if kind_of(path) not in (_SEPARATORS if path.suffix.lower() == ".gz" else _WRITERS):
        raise ValueError(
            f"{path}: tables are written as .csv, .tsv, .txt (or those with .gz), .parquet, .xlsx or .npy."
        )


def write_table(parts: Iterable[Output], path: Path | None, then: Callable[[], None] = lambda: None) -> None:
    """Write to `path`, or CSV to standard output. The file appears only if all of it and `then` succeed."""
    check_output(path)
    if path is None:
        _text(iter(parts), sys.stdout.buffer, ",")
        sys.stdout.buffer.flush()
        then()
        return
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with replacing(path) as scratch:
        with opener(scratch, "wb") as file:
            _WRITERS[kind_of(path)](iter(parts), file)
        then()


def _value_type(column: Any) -> pa.DataType:
    return without_views(column.type.value_type if pa.types.is_dictionary(column.type) else column.type)


def _is_text(column: Any) -> bool:
    return _value_type(column) in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def as_text(column: Any) -> Any:
    """Any column as a person would write it."""
    kind = _value_type(column)
    # The periods and intervals of pandas; and durations, which Arrow would give as numbers with no unit.
    if isinstance(kind, pa.ExtensionType) or pa.types.is_duration(kind):
        cells = column.cast(kind).to_pandas().astype(object)
        return pa.array(cells.map(str, na_action="ignore"), pa.string(), from_pandas=True)
    is_bytes = kind in (pa.binary(), pa.large_binary()) or pa.types.is_fixed_size_binary(kind)
    if is_bytes or pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        return pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], pa.string())
    return column.cast(without_views(column.type)).cast(pa.string())


def _defused(column: Any) -> Any:
    """An apostrophe before whatever a spreadsheet would run."""
    risky = pc.and_not(pc.match_substring_regex(column, FORMULA), pc.match_substring_regex(column, HARMLESS))
    return pc.if_else(risky, pc.binary_join_element_wise("'", column, ""), column)


def _write_rows(rows: Iterable[Any], file: Any, separator: str) -> None:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    file.write(text.getvalue().encode())


def _text(parts: Iterator[Output], file: Any, separator: str) -> None:
    for number, part in enumerate(parts):
        names, columns = part.table.column_names, part.table.columns
        if number == 0:
            _write_rows([_defused(pa.array(names)).to_pylist()], file, separator)
        needs_quotes = len(columns) == 1  # or a missing value would be a blank line
        for index in set(range(len(columns))) - set(part.numeric):
            text = as_text(columns[index])
            columns[index] = text if holds_numbers(_value_type(columns[index])) else _defused(text)
            needs_quotes |= bool(pc.any(pc.match_substring_regex(text, f'["\r\n{separator}]')).as_py())
        if needs_quotes:
            _write_rows(zip(*(as_text(c).to_pylist() for c in columns), strict=True), file, separator)
        else:  # Arrow is far faster, but quotes either every text or none
            options = arrow_csv.WriteOptions(include_header=False, delimiter=separator, quoting_style="none")
            sink = pa.BufferOutputStream()
            arrow_csv.write_csv(pa.table(columns, names), sink, options)
            file.write(sink.getvalue())


def _typed(part: Output) -> pa.Table:
    """The table with numerals as numbers."""
    numeric = set(part.numeric)
    columns = [
        c.cast(pa.float64()) if i in numeric and _is_text(c) else c for i, c in enumerate(part.table.columns)
    ]
    return pa.table(columns, part.table.column_names)


def _parquet(parts: Iterator[Output], file: Any) -> None:
    from pyarrow.parquet import ParquetWriter

    tables = (part.as_stored(_typed(part)) for part in parts)
    first = next(tables)
    texts = [field.name for field in first.schema if _is_text(field)]
    with ParquetWriter(file, first.schema, use_dictionary=texts) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _npy(parts: Iterator[Output], file: Any) -> None:
    """Only the numeric columns. NumPy pads its header so that the row count can be filled in last."""
    count = 0
    for part in parts:
        table = _typed(part)
        values = np.column_stack([table.column(index).to_numpy() for index in part.numeric])
        header = {"descr": values.dtype.str, "fortran_order": False, "shape": (0, values.shape[1])}
        if not count:
            np.lib.format.write_array_header_1_0(file, header)
        file.write(values.tobytes())
        count += len(values)
    file.seek(0)
    np.lib.format.write_array_header_1_0(file, header | {"shape": (count, values.shape[1])})


def _sheet_cells(column: Any) -> list[Any]:
    if pa.types.is_integer(column.type):
        return [str(cell) if cell and abs(cell) >= SHEET_DIGITS else cell for cell in column.to_pylist()]
    return (column if pa.types.is_floating(column.type) else as_text(column)).to_pylist()


def _sheet_rows(parts: Iterator[Output]) -> Iterator[Any]:
    count = 1
    for number, table in enumerate(map(_typed, parts)):
        count += table.num_rows
        if count > SHEET_ROWS or table.num_columns > SHEET_COLUMNS:
            raise ValueError(
                f"A sheet holds {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns. Write .csv or .parquet."
            )
        if number == 0:
            yield table.column_names
        yield from zip(*map(_sheet_cells, table.columns), strict=True)


def _fill_sheet(sheet: Any, parts: Iterable[Output]) -> None:
    for row, cells in enumerate(_sheet_rows(iter(parts))):
        for column, cell in enumerate(cells):
            if isinstance(cell, int | float):
                sheet.write_number(row, column, cell)
            elif cell and len(cell) > SHEET_CELL:
                raise ValueError(
                    f"Row {row + 1} has a text longer than a sheet's {SHEET_CELL:,} characters. Write .csv."
                )
            elif cell:
                sheet.write_string(row, column, cell)


def write_sheets(sheets: Mapping[str, Iterable[Output]], file: Any, *, for_reading: bool = False) -> None:
    """A workbook with a sheet of each name. `for_reading` widens the columns and keeps the header in view."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    packed = io.BytesIO()  # in memory, so that a full disk is met by a plain write
    with TemporaryDirectory() as folder:
        book = Workbook(packed, {"constant_memory": True, "nan_inf_to_errors": True, "tmpdir": folder})
        book.use_zip64()  # takes effect only in a part too large for a plain ZIP file
        for name, parts in sheets.items():
            sheet = book.add_worksheet(name)
            if for_reading:
                sheet.set_column(0, SHEET_COLUMNS - 1, READING_WIDTH)
                sheet.freeze_panes(1, 1)
            _fill_sheet(sheet, parts)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError that it wraps
    file.write(packed.getvalue())


def _xlsx(parts: Iterator[Output], file: Any) -> None:
    write_sheets({"Sheet1": parts}, file)


_SEPARATORS = {"": ",", ".csv": ",", ".tsv": "\t", ".txt": "\t"}
_WRITERS: dict[str, Any] = {".parquet": _parquet, ".pq": _parquet, ".npy": _npy, ".xlsx": _xlsx}
_WRITERS |= {kind: partial(_text, separator=separator) for kind, separator in _SEPARATORS.items()}
