"""A table of typed text, from a text file or a sheet: which columns are numbers, and what they say."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lowdim.core.tables.layout import PREAMBLE_ROWS, find_layout
from lowdim.core.tables.numbers import Census, Numerals
from lowdim.core.tables.options import ReadOptions
from lowdim.core.tables.table import PIECE_CELLS, Piece, Table, distinct_names, find_columns

HELD_CELLS = 2 * PIECE_CELLS  # a table up to this size is read once and judged whole
JUDGED_CELLS = 2**18  # of those, the cells that decide which columns are numbers
BATCH_CELLS = 2**18
TOTAL_WORDS = ("total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal", "all")
UNITS = r"^\s*(?:[$€£¥]\s?-?[0-9][0-9.,]*|-?[0-9][0-9.,]*\s?[%$€£¥])\s*$"


class TypedTable(Table):
    def __init__(self, grid: Any, source: str, options: ReadOptions, notes: list[str]) -> None:
        self._grid, self.source, self.notes, self._numerals = grid, source, notes, Numerals(options.na)
        head = list(islice(grid.rows(), 3 * PREAMBLE_ROWS + (options.header or 0)))
        layout = find_layout(head, options.header, self._numerals, source)
        self._first, self._width, self.named = layout.first, layout.width, layout.names is not None
        self._row_bytes = max(len("".join(row)) + len(row) for row in head)
        given = (layout.names or [""] * layout.width)[: layout.width]
        self._needed = max((position for position, name in enumerate(given, 1) if name), default=layout.width)
        notes += layout.notes

        self.names, self._kept = distinct_names(given), list(range(layout.width))
        self._held: Piece | None = None
        sample = self._sample()
        blank = np.array([_blank(column) for column in sample.cells])
        self._kept = [
            index for index, name in enumerate(given) if name or not blank[index].all() or not self.small
        ]
        given = [given[index] for index in self._kept]
        self.names = distinct_names(given, notes)
        sample = Piece(sample.places, [sample.cells[index] for index in self._kept])
        self._decimals = self._classify(sample, given, options)
        self.numeric = sorted(self._decimals)
        # A row of bare separators is an observation only where nothing else could identify one.
        gaps = options.keep_empty_rows or bool(blank[self._kept][:, ~blank.all(axis=0)].any())
        self._keep_empty = len(self.numeric) == len(self.names) and gaps
        if self.small:
            self._held = self._without_totals(self._without_empty(sample, at_end=True))
            self.n_rows = len(self._held.places)

    def _sample(self) -> Piece:
        parts, cells = [], 0
        for piece in self._read():
            parts.append(piece)
            if (cells := cells + len(piece.places) * self._width) > HELD_CELLS:
                self.small = False
                break
        if not parts:
            raise ValueError(f"{self.source} has a header and no rows of data.")
        return _joined(parts)

    def _read(self) -> Iterator[Piece]:
        """Every row of data. Arrow's parser takes over after the first batch, for as long as it can."""
        done, size, fast = self._first, max(16, BATCH_CELLS // self._width), self._grid.plain
        rows = islice(self._grid.rows(), done, None)
        while batch := list(islice(rows, size)):
            yield from self._from_rows(batch, done)
            done += len(batch)
            if fast and len(batch) == size:
                for columns in self._grid.batches(done, self._width, self._row_bytes):
                    if columns is None:
                        break
                    yield Piece(np.arange(done, done := done + len(columns[0])) + 1, columns)
                else:
                    return
                fast, rows = False, islice(self._grid.rows(), done, None)

    def _from_rows(self, rows: list[list[str]], done: int) -> Iterator[Piece]:
        places, even = [], []
        for place, row in enumerate(rows, done + 1):
            if len(row) != self._width:
                if not any(map(str.strip, row)):
                    continue
                if len(row) < self._needed or any(map(str.strip, row[self._width :])):
                    raise ValueError(
                        f"{self.source}, row {place}: "
                        f"there are {len(row)} cells where the table has {self._width} "
                        f'(the row starts "{row[0][:40]}"). Mend or remove the row, '
                        "or check --sep and --header."
                    )
                row = (row + [""] * self._width)[: self._width]
            places.append(place)
            even.append(row)
        if even:
            yield Piece(
                np.array(places), [pa.array(column, pa.string()) for column in zip(*even, strict=True)]
            )

    def _classify(self, sample: Piece, given: list[str], options: ReadOptions) -> dict[int, str]:
        """The numeric columns, each with its decimal mark."""
        forced = set(find_columns(self.names, options.numeric, self.source))
        as_typed = set(find_columns(self.names, options.text, self.source))
        judged = max(200, JUDGED_CELLS // len(given))
        found: dict[int, Census] = {}
        for index, whole in enumerate(sample.cells):
            if index in as_typed or (forced and index not in forced):
                continue
            census = self._numerals.census(cells := whole[:judged])
            if len(whole) > judged and (census.point == census.comma).all() and _undecided(whole):
                census = self._numerals.census(cells := whole)
            if index in forced or self._holds_numbers(index, cells, census, given[index]):
                found[index] = census
        if options.decimal:
            return dict.fromkeys(found, options.decimal)
        votes = {
            index: int((c.point & ~c.comma).sum()) - int((c.comma & ~c.point).sum())
            for index, c in found.items()
        }
        overall = sum(votes.values()) or self._usual_mark(sample, list(found))
        return {index: "." if (vote or overall) > 0 else "," for index, vote in votes.items()}

    def _holds_numbers(self, index: int, cells: pa.Array, census: Census, given: str) -> bool:
        numbers, present = int((census.point | census.comma).sum()), int((~census.missing).sum())
        name = f'"{self.names[index]}"'
        if present and 2 * numbers < present:
            if 2 * pc.match_substring_regex(cells, UNITS).true_count > present:
                self.notes.append(
                    f"{name} has numbers with a % or currency sign, so it is text. "
                    "Remove the signs to use it."
                )
            elif 5 * numbers > present:
                self.notes.append(f"{name} mixes numbers with more words, so it is text.")
            return False
        if not present or not self.named or numbers < present:
            return True
        written = cells.filter(pa.array(~census.missing))
        if not pc.all(pc.match_substring_regex(written, r"^\s*[0-9]+\s*$")).as_py():
            return True
        if index == 0 and not given and len(pc.unique(written)) == len(cells):
            self.notes.append("The first column has no name and numbers the rows, so it is kept as a label.")
            return False
        if pc.match_substring_regex(written, r"^\s*0[0-9]").true_count:
            self.notes.append(
                f"{name} has leading zeros, so it is kept as a label; --columns can name it as data."
            )
            return False
        return True

    def _usual_mark(self, sample: Piece, columns: list[int]) -> int:
        """1 for a decimal point, where no cell shows which mark is meant; refuses if that is a guess."""
        for index in columns:
            cells = sample.cells[index]
            row = pc.index(
                pc.match_substring_regex(cells, r"^\s*[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}\s*$"), True
            ).as_py()
            if row < 0:
                continue
            cell, separator = cells[row].as_py().strip(), self._grid.separator
            if separator == "," and "," in cell:
                self.notes.append(
                    f'Commas in numbers such as "{cell}" were read as thousands marks; see --decimal.'
                )
                return 1
            if "," in cell or separator == ";":
                raise ValueError(
                    f"{self.cell(sample, row, index)}: "
                    f'the mark in "{cell}" could be for decimals or for thousands. '
                    'Say which is the decimal mark with --decimal "." or --decimal ",".'
                )
        return 1

    def _without_empty(self, piece: Piece, at_end: bool) -> Piece:
        empty = _blank(piece.cells[0])
        for column in piece.cells[1:]:
            if not empty.any():
                return piece
            empty = empty & _blank(column)
        if self._keep_empty:
            empty = np.logical_and.accumulate(empty[::-1])[::-1] & at_end
        if at_end and empty.all():
            raise ValueError(f"{self.source} has a header and no rows of data.")
        if at_end and empty.any():
            self.notes.append(f"Left out {empty.sum()} row(s) of bare separators.")
        return _chosen(piece, ~empty)

    def _without_totals(self, piece: Piece) -> Piece:
        last = [column[-1].as_py().strip().rstrip(":").lower() for column in piece.cells]
        if len(piece.places) < 3 or not set(last) & set(TOTAL_WORDS):
            return piece
        columns = [
            self._numerals.values(piece.cells[index], self._decimals[index])[0] for index in self.numeric
        ]
        adds_up = [np.isclose(np.nansum(c[:-1]), c[-1], rtol=1e-3) for c in columns if not np.isnan(c[-1])]
        if not adds_up or np.mean(adds_up) < 0.5:
            self.notes.append(
                f"Row {piece.places[-1]} is labelled like a total but is not the sum, so it is used as data."
            )
            return piece
        self.notes.append(f"Left out row {piece.places[-1]}, which holds the totals.")
        return _chosen(piece, piece.places < piece.places[-1])

    def pieces(self) -> Iterator[Piece]:
        if self._held is not None:
            yield self._held
            return
        for piece in self._read():
            piece = self._without_empty(piece, at_end=False)
            if len(piece.places):
                yield piece

    def numbers(self, piece: Piece, columns: Sequence[int]) -> np.ndarray:
        values = np.empty((len(columns), len(piece.places)))
        for at, index in enumerate(columns):
            values[at], strays = self._numerals.values(piece.cells[index], self._decimals[index])
            if len(strays):
                word = piece.cells[index][strays[0]].as_py().strip()[:60]
                raise ValueError(
                    f"{self.cell(piece, strays[0], index)}: "
                    f'"{word}" is not a number like the rest of its column. '
                    f'Mend it, use --na "{word}" if it means missing, or --drop the column.'
                )
        return self.refuse_infinite(values.T, piece, columns)

    def column(self, piece: Piece, index: int) -> pa.Array:
        """Text as typed, less the spaces around it; numbers with their own digits and a decimal point."""
        if index not in self._decimals:
            return pc.utf8_trim_whitespace(piece.cells[index])
        return self._numerals.plain(piece.cells[index], self._decimals[index])[0]


def _undecided(cells: pa.Array) -> bool:
    """Whether later cells may say more than first ones that were all gaps or whole numbers."""
    return not pc.all(pc.ascii_is_decimal(cells)).as_py()


def _blank(cells: pa.Array) -> np.ndarray:
    return pc.equal(pc.utf8_trim_whitespace(cells), "").to_numpy(zero_copy_only=False)


def _chosen(piece: Piece, rows: np.ndarray) -> Piece:
    return (
        piece
        if rows.all()
        else Piece(piece.places[rows], [column.filter(pa.array(rows)) for column in piece.cells])
    )


def _joined(parts: list[Piece]) -> Piece:
    columns = zip(*(part.cells for part in parts), strict=True)
    return Piece(
        np.concatenate([part.places for part in parts]), [pa.concat_arrays(column) for column in columns]
    )
