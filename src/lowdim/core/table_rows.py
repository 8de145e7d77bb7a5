"""Rows of a table file: held in memory if it is small, and read afresh on each pass if not."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lowdim.core.arrays import stack
from lowdim.core.checks import warn
from lowdim.core.rows import ArrayRows, Block, Intake, Rows
from lowdim.core.sources import row_sides
from lowdim.core.tables.formats import open_table
from lowdim.core.tables.options import ReadOptions
from lowdim.core.tables.table import Piece, Table
from lowdim.core.threads import spans


class TableRows(Rows):
    def __init__(self, table: Table, columns: Sequence[int], label: int | None, y: Any, weight: Any) -> None:
        self._table, self._columns, self._label, self._y, self._weight = table, columns, label, y, weight
        self.n_columns, self.dtype = len(columns), table.dtype(columns)

    @cached_property
    def n_rows(self) -> int:
        return self._table.n_rows or sum(len(piece.places) for piece in self._table.pieces())

    def _blocks(self, size: int) -> Iterator[Block]:
        start = 0
        for piece in self._table.pieces():
            here = slice(start, start + len(piece.places))
            y, weight = (None if side is None else side[here] for side in (self._y, self._weight))
            block = block_of(self._table, piece, self._columns, self._label)
            block = Block(block.X, start, block.y if y is None else y, weight)
            yield from (block[span] for span in spans(len(piece.places), size))
            start = here.stop


def block_of(table: Table, piece: Piece, columns: Sequence[int], label: int | None) -> Block:
    return Block(table.numbers(piece, columns), 0, None if label is None else _labels(table, piece, label))


def _labels(table: Table, piece: Piece, index: int) -> np.ndarray:
    """A column as class labels. None may be missing."""
    column = table.column(piece, index)
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    absent = pc.fill_null(pc.equal(pc.cast(column, pa.string()), ""), True)
    if absent.true_count:
        row = pc.index(absent, True).as_py()
        raise ValueError(
            f"{table.cell(piece, row, index)}: the label is missing. Label that row or remove it."
        )
    values = column.to_numpy(zero_copy_only=False)
    return values if values.dtype.kind in "biuf" else values.astype(str)


def rows_of_table(
    table: Table, columns: Sequence[int], label: int | None = None, y: Any = None, weight: Any = None
) -> Rows:
    if not columns:
        raise ValueError(
            f"{table.source} has no numeric columns to use. If it should, check --sep and --decimal."
        )
    streamed = TableRows(table, columns, label, y, weight)
    if y is not None or weight is not None:
        streamed._y, streamed._weight = row_sides(streamed.n_rows, y, weight)
    rows: Rows = streamed
    if table.small:
        blocks = list(streamed._blocks(streamed.n_rows))
        y = streamed._y if label is None else np.concatenate([block.y for block in blocks])
        rows = ArrayRows(stack([block.X for block in blocks]), None, y, streamed._weight)
    rows.names = table.feature_names(columns)
    return rows


def rows_of_file(path: str | os.PathLike[str], intake: Intake, y: Any, weight: Any, wanted: Any) -> Rows:
    """The numeric columns of a file, or those `wanted` by name. A string for `y` names the label column."""
    named = isinstance(y, str)
    table = open_table(path, ReadOptions(text=(y,) if named else ()))
    for note in table.notes:
        warn(f"{table.source}: {note}")
    columns = table.numeric
    if wanted is not None and table.named:
        table = open_table(path, ReadOptions(numeric=tuple(wanted)))
        columns = table.find(wanted)
    rows = rows_of_table(table, columns, table.find([y])[0] if named else None, None if named else y, weight)
    rows.names = rows.names if wanted is None else list(wanted)
    return rows.taking(intake)
