"""The rows under the header of a text file or a sheet: all of one width, and with no notes among them."""

from collections.abc import Callable, Iterator
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from lowdim.files.tables.columns import blank, joined
from lowdim.files.tables.layout import PREAMBLE_ROWS, extent, find_layout
from lowdim.files.tables.margins import is_note
from lowdim.files.tables.numbers import Numerals
from lowdim.files.tables.table import Piece

BATCH_CELLS = 2**18  # parsed at a time in Python, where each cell is an object


class Body:
    def __init__(
        self, grid: Any, header: int | None, numerals: Numerals, tell: Callable[[str, str], None]
    ) -> None:
        self._grid, self._numerals, self._tell = grid, numerals, tell
        head = list(islice(grid.rows(), 3 * PREAMBLE_ROWS + (header or 0)))
        self.layout = find_layout(head, header, numerals, grid.source)
        self._least_width = extent(self.layout.names or []) or self.layout.width
        self._row_bytes = max(len("".join(row)) + len(row) for row in head)

    def pieces(self) -> Iterator[Piece]:
        for piece, last in with_last(self._parse()):
            count, rows = len(piece.places), _blank_after_first_cell(piece)
            closing = last & (rows == np.arange(count - len(rows), count))
            kept = np.ones(count, bool)
            for row, text, alone in zip(rows, piece.cells[0].take(rows).to_pylist(), closing, strict=True):
                kept[row] = not self._is_note(text, piece.places[row], alone)
            if kept.any():
                yield piece.filter(kept)

    def _parse(self) -> Iterator[Piece]:
        """Arrow's parser takes over after the first batch, and hands back at any row that it cannot read."""
        done, width, fast = self.layout.first, self.layout.width, self._grid.plain
        rows, size = islice(self._grid.rows(), done, None), max(16, BATCH_CELLS // width)
        while batch := list(islice(rows, size)):
            data = {place: row for place, row in enumerate(batch, done + 1) if self._is_data(row, place)}
            if data:
                padded = (row if len(row) == width else (row + [""] * width)[:width] for row in data.values())
                columns = [pa.array(column, pa.string()) for column in zip(*padded, strict=True)]
                yield Piece(np.array(list(data)), columns)
            done += len(batch)
            if fast and len(batch) == size:
                try:
                    for columns in self._grid.batches(done, width, self._row_bytes):
                        yield Piece(done + 1 + np.arange(len(columns[0])), columns)
                        done += len(columns[0])
                    return
                except (pa.ArrowInvalid, UnicodeError):
                    fast, rows = False, islice(self._grid.rows(), done, None)

    def _is_data(self, row: list[str], place: int) -> bool:
        """Not so for a comment, nor for a blank row or a note of another width. Ragged data is refused."""
        width = self.layout.width
        comment = self._grid.separator == " " and row and row[0].startswith("#")
        if comment and self._is_note(" ".join(row), place, alone=False):
            return False
        if len(row) == width:
            return True
        no_numbers = "number" not in map(self._numerals.kind, row[1:])
        if not any(map(str.strip, row)) or self._is_note(" ".join(row), place, alone=no_numbers):
            return False
        if len(row) < self._least_width or any(map(str.strip, row[width:])):
            raise ValueError(
                f"{self._grid.source}, row {place}: there are {len(row)} cells where the table has {width} "
                f'(the row starts "{row[0][:40]}"). Mend or remove the row, or check --sep and --header.'
            )
        return True

    def _is_note(self, text: str, place: int, alone: bool) -> bool:
        if found := is_note(text, alone=alone):
            self._tell("note", f'Left out rows that hold only a note, such as row {place}: "{text[:40]}".')
        return found


def _blank_after_first_cell(piece: Piece) -> np.ndarray:
    """The positions of such rows. A table of one column has none."""
    rows = np.arange(len(piece.places) if len(piece.cells) > 1 else 0)
    for _, cells in joined(piece.cells[1:]):
        blanks = blank([cells]).reshape(-1, len(piece.places))
        rows = rows[blanks[:, rows].all(axis=0)]
        if not len(rows):
            break
    return rows


def with_last(pieces: Iterator[Piece]) -> Iterator[tuple[Any, bool]]:
    """Each piece, and whether it is the last."""
    return ((piece, following is None) for piece, following in pairwise(chain(pieces, [None])))
