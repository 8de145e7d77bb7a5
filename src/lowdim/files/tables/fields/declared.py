"""A table of text whose format declares which columns are numbers, so that nothing is guessed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa

from lowdim.files.tables.numbers import Numerals
from lowdim.files.tables.options import ReadOptions
from lowdim.files.tables.table import PIECE_CELLS, Piece, Table, distinct_names

Row = tuple[int, Sequence[str]]  # its number as a person would count it, and its cells
BATCH_CELLS = PIECE_CELLS // 8  # at a time, since each cell is a Python object until its piece is made
HELD_PIECES = 16  # a table up to this size is read once


class DeclaredTable(Table):
    """`rows` starts afresh at each call. A piece's cells are one Arrow array, row after row."""

    def __init__(
        self,
        source: str,
        options: ReadOptions,
        names: Sequence[str],
        numeric: Iterable[int],
        rows: Callable[[], Iterable[Row]],
        note: str,
    ) -> None:
        self.source, self.notes = source, [note]
        self.names = distinct_names(names, self.notes)
        self._rows, self._numerals = rows, Numerals(options.na)
        declared, asked = set(numeric), set(self.find(options.numeric))
        if labels := asked - declared:
            raise ValueError(f'{source}: column "{self.names[min(labels)]}" holds labels, not numbers.')
        self.numeric = sorted((asked or declared) - set(self.find(options.text)))

        first = list(islice(self._read(), HELD_PIECES + 1))
        if not first:
            raise ValueError(f"{source} has no rows of data.")
        self.small = len(first) <= HELD_PIECES
        if self.small:
            places = np.concatenate([piece.places for piece in first])
            self._held = Piece(places, pa.concat_arrays([piece.cells for piece in first]))
            self.n_rows = len(places)

    def _read(self) -> Iterator[Piece]:
        rows, width = iter(self._rows()), len(self.names)
        while batch := list(islice(rows, max(1, BATCH_CELLS // width))):
            for place, row in batch:
                if len(row) != width:
                    raise ValueError(
                        f"{self.source}, row {place}: there are {len(row)} cells where the table has {width}."
                    )
            cells = pa.array([cell for _, row in batch for cell in row], pa.string())
            yield Piece(np.array([place for place, _ in batch]), cells)

    def pieces(self) -> Iterator[Piece]:
        return iter([self._held]) if self.small else self._read()

    def _cells(self, piece: Piece, columns: Sequence[int]) -> pa.Array:
        row_starts = np.arange(len(piece.places)) * len(self.names)
        return piece.cells.take(np.add.outer(row_starts, np.asarray(columns, int)).ravel())

    def numbers(self, piece: Piece, columns: Sequence[int]) -> np.ndarray:
        cells = self._cells(piece, columns)
        numerals, words = self._numerals.plain(cells, ".")
        if len(words):
            row, at = divmod(int(words[0]), len(columns))
            word = cells[words[0]].as_py()[:60]
            raise ValueError(
                f'{self.cell(piece, row, columns[at])}: "{word}" is not a number. '
                f'Mend it, or use --na "{word}" if it means missing.'
            )
        values = self._numerals.without_sentinels(np.array(numerals.cast(pa.float64())))
        return self.refuse_infinite(values.reshape(len(piece.places), len(columns)), piece, columns)

    def column(self, piece: Piece, index: int) -> pa.Array:
        cells = self._cells(piece, [index])
        return self._numerals.plain(cells, ".")[0] if index in self.numeric else cells
