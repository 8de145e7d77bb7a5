"""A table of typed text, from a text file or a sheet: which columns are numbers, and what they say."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lowdim.core.caveats import warn
from lowdim.core.checks import listing
from lowdim.files.tables.columns import Tally, blank, doubtful_mark, first_like, joined, tallies, why_text
from lowdim.files.tables.layout import PREAMBLE_ROWS, find_layout
from lowdim.files.tables.margins import END_ROWS, SUM_WORDS, is_note, summarises, summary_word
from lowdim.files.tables.numbers import Numerals
from lowdim.files.tables.options import ReadOptions
from lowdim.files.tables.table import PIECE_CELLS, Piece, Table, distinct_names, find_columns

HELD_CELLS = 2 * PIECE_CELLS  # a table up to this size is read once and judged whole
JUDGED_CELLS = 2**18  # of those, the cells, evenly spaced, that decide which columns are numbers
BATCH_CELLS = 2**18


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

        self._held: Piece | None = None
        self._opened, self._told = False, set[str]()
        sample = self._sample()
        blanks = blank(sample.cells)
        kept = np.flatnonzero(np.array(list(map(bool, given))) | ~blanks.all(axis=1) | (not self.small))
        given, blanks = [given[index] for index in kept], blanks[kept]
        self.names = distinct_names(given, notes)
        sample = Piece(sample.places, [sample.cells[index] for index in kept])
        self._decimals = self._classify(sample, given, options)
        self.numeric = sorted(self._decimals)
        # A row of bare separators is an observation only where nothing else could identify one.
        gaps = options.keep_empty_rows or bool(blanks[:, ~blanks.all(axis=0)].any())
        self._keep_empty = len(self.numeric) == len(self.names) and gaps
        if self.small:
            self._held = self._without_summaries(self._without_empty(sample, at_end=True))
            self.n_rows = len(self._held.places)
        self._opened = True

    def _tell(self, kind: str, note: str) -> None:
        """Once for each kind. What turns up deep in a large file comes too late for the notes."""
        if kind not in self._told:
            self._told.add(kind)
            if self._opened:
                warn(f"{self.source}: {note}")
            else:
                self.notes.append(note)

    def _sample(self) -> Piece:
        parts, cells = [], 0
        for piece in self._observations():
            parts.append(piece)
            if (cells := cells + len(piece.places) * self._width) > HELD_CELLS:
                self.small = False
                break
        if not parts:
            raise ValueError(f"{self.source} has a header and no rows of data.")
        return _joined(parts)

    def _observations(self) -> Iterator[Piece]:
        """The rows, less those that hold only a note in their first cell."""
        for piece, last in _with_last(self._read()):
            rows = np.arange(len(piece.places)) if self._width > 1 else np.zeros(0, int)
            for _, cells in joined(piece.cells[1:]):
                rows = rows[blank([cells]).reshape(-1, len(piece.places))[:, rows].all(axis=0)]
                if not len(rows):
                    break
            closing = rows == np.arange(len(piece.places) - len(rows), len(piece.places))
            kept = np.ones(len(piece.places), bool)
            for row, text, alone in zip(rows, piece.cells[0].take(rows).to_pylist(), closing, strict=True):
                kept[row] = not self._is_note(text, piece.places[row], alone and last)
            if kept.any():
                yield _chosen(piece, kept)

    def _is_note(self, text: str, place: int, alone: bool) -> bool:
        if found := is_note(text, alone=alone):
            self._tell("note", f'Left out rows that hold only a note, such as row {place}: "{text[:40]}".')
        return found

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
            if (
                self._grid.separator == " "
                and row
                and row[0].startswith("#")
                and self._is_note(" ".join(row), place, False)
            ):
                continue
            if len(row) != self._width:
                if not any(map(str.strip, row)):
                    continue
                wordy = all(self._numerals.kind(cell) != "number" for cell in row[1:])
                if self._is_note(" ".join(row), place, wordy):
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
        asked = sorted(
            (forced or set(range(len(given)))) - set(find_columns(self.names, options.text, self.source))
        )
        found: dict[int, Tally] = {}
        reasons: dict[str, list[str]] = {}
        self._empty = set()
        for index, tally in self._tallies(sample, asked).items():
            corner = index == 0 and not given[0]
            why = (
                None
                if index in forced
                else why_text(tally, sample.cells[index], named=self.named, corner=corner)
            )
            if why is None:
                found[index] = tally
            elif why:
                reasons.setdefault(why, []).append(f'"{self.names[index]}"')
            if not tally.present:
                self._empty.add(index)
        self.notes += [why.format(listing(names)) for why, names in reasons.items()]
        overall = sum(tally.vote for tally in found.values())
        return {
            index: options.decimal or self._mark(sample, index, tally, overall)
            for index, tally in found.items()
        }

    def _tallies(self, sample: Piece, asked: list[int]) -> dict[int, Tally]:
        """From some of the rows; from all the sample where those show no decimal mark; and from the rest of
        the file for a column that is empty so far.
        """

        def of(columns: list[int], cells: Any) -> dict[int, Tally]:
            return dict(
                zip(columns, tallies([cells(index) for index in columns], self._numerals), strict=True)
            )

        some = np.arange(
            0, len(sample.places), max(1, len(sample.places) // max(200, JUDGED_CELLS // self._width))
        )
        if len(some) == len(sample.places):
            found = of(asked, sample.cells.__getitem__)
        else:
            found = of(asked, lambda index: sample.cells[index].take(some))
            unsure = [
                i for i, tally in found.items() if not tally.vote and 2 * tally.numbers >= tally.present
            ]
            plain = {i for i in unsure if pc.all(pc.ascii_is_decimal(sample.cells[i])).as_py()}
            found |= of([index for index in unsure if index not in plain], sample.cells.__getitem__)
        pieces = iter(()) if self.small else self._observations()
        while (empty := [i for i in asked if not found[i].present]) and (piece := next(pieces, None)):
            found |= of(empty, piece.cells.__getitem__)
        return found

    def _mark(self, sample: Piece, index: int, tally: Tally, overall: int) -> str:
        row, cell = (
            (-1, "") if tally.vote or not tally.doubtful else first_like(sample.cells[index], "doubtful")
        )
        if row < 0:
            return (
                "." if (tally.vote or overall) >= 0 or (not tally.vote and not self._grid.separator) else ","
            )
        mark, worth_saying = doubtful_mark(cell, tally, overall, self._grid.separator)
        if mark is None:
            raise ValueError(
                f"{self.cell(sample, row, index)}: "
                f'the mark in "{cell}" could be for decimals or for thousands. '
                'Say which is the decimal mark with --decimal "." or --decimal ",".'
            )
        if worth_saying:
            kind = "decimals" if mark in cell else "thousands"
            self._tell(
                kind,
                f'In "{self.names[index]}", the mark in "{cell}" was read as one for {kind}; see --decimal.',
            )
        return mark

    def _without_empty(self, piece: Piece, at_end: bool) -> Piece:
        if not blank(piece.cells[:1]).any():
            return piece
        empty = np.logical_and.reduce(blank(piece.cells))
        if self._keep_empty:
            empty = np.logical_and.accumulate(empty[::-1])[::-1] & at_end
        if at_end and empty.all():
            raise ValueError(f"{self.source} has a header and no rows of data.")
        if at_end and empty.any():
            self.notes.append(f"Left out {empty.sum()} row(s) of bare separators.")
        return _chosen(piece, ~empty)

    def _word(self, piece: Piece, row: int) -> str | None:
        texts = [cells for index, cells in enumerate(piece.cells) if index not in self._decimals]
        return summary_word([cells[row].as_py() for cells in texts or piece.cells[:1]])

    def _without_summaries(self, piece: Piece) -> Piece:
        """Less the rows at either end that are called a total, a mean or the like, and are."""
        count = len(piece.places)
        words = {row: self._word(piece, row) for row in {0, *range(max(0, count - END_ROWS), count)}}
        words = {row: word for row, word in words.items() if word or (word == "" and row == count - 1)}
        if not words or not self.numeric:
            return piece
        values, kept = self._values(piece, self.numeric)[0], np.ones(count, bool)
        for row, word in sorted(words.items()):
            others = np.delete(values, [row, *(other for other in words if words[other])], axis=0)
            if summarises(values[row], word or "", others):
                kept[row] = False
                self.notes.append(
                    f"Left out row {piece.places[row]}, which holds the {word or 'sum'} of the others."
                )
            elif word in SUM_WORDS:
                self.notes.append(
                    f"Row {piece.places[row]} is labelled like a total but is not the sum, "
                    "so it is used as data."
                )
        return _chosen(piece, kept)

    def pieces(self) -> Iterator[Piece]:
        if self._held is not None:
            yield self._held
            return
        filled = (self._without_empty(piece, at_end=False) for piece in self._observations())
        for piece, last in _with_last(piece for piece in filled if len(piece.places)):
            if last and self._word(piece, -1) in SUM_WORDS:
                self._tell("total", f"Left out row {piece.places[-1]}, which is labelled as the total.")
                piece = _chosen(piece, piece.places < piece.places[-1])
            if len(piece.places):
                yield piece

    def _values(self, piece: Piece, columns: Sequence[int]) -> tuple[np.ndarray, list[tuple[int, int]]]:
        """The numbers, with NaN for gaps and words, and the column and row of some of those words."""
        values, strays = np.empty((len(columns), len(piece.places))), []
        for mark in ".,":
            places = [at for at, index in enumerate(columns) if self._decimals[index] == mark]
            for span, cells in joined([piece.cells[columns[at]] for at in places]):
                found, words = self._numerals.values(cells, mark)
                values[places[span]] = found.reshape(-1, len(piece.places))
                for at, row in (divmod(int(word), len(piece.places)) for word in words[:1]):
                    strays.append((columns[places[span][at]], row))
        return values.T, strays

    def numbers(self, piece: Piece, columns: Sequence[int]) -> np.ndarray:
        values, strays = self._values(piece, columns)
        for index, row in strays:
            word = piece.cells[index][row].as_py().strip()[:60]
            raise ValueError(
                f'{self.cell(piece, row, index)}: "{word}" is not a number like the rest of its column. '
                f'Mend it, use --na "{word}" if it means missing, or --drop the column.'
            )
        return self.refuse_infinite(values, piece, columns)

    def column(self, piece: Piece, index: int) -> pa.Array:
        """Text as typed, less the spaces around it; numbers with their own digits and a decimal point."""
        if index not in self._decimals or index in self._empty:
            return pc.utf8_trim_whitespace(piece.cells[index])
        return self._numerals.plain(piece.cells[index], self._decimals[index])[0]


def _with_last(pieces: Iterator[Piece]) -> Iterator[tuple[Piece, bool]]:
    held = next(pieces, None)
    while held is not None:
        following = next(pieces, None)
        yield held, following is None
        held = following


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
