"""A table of typed text, from a text file or a sheet: which columns are numbers, and what they say."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lowdim.core.caveats import warn
from lowdim.core.checks import listing
from lowdim.files.tables.body import Body, with_last
from lowdim.files.tables.columns import (
    Tally,
    ambiguous_mark,
    blank,
    first_ambiguous,
    joined,
    tallies,
    why_text,
)
from lowdim.files.tables.margins import END_ROWS, SUM_WORDS, summarises, summary_word
from lowdim.files.tables.numbers import Numerals
from lowdim.files.tables.options import ReadOptions
from lowdim.files.tables.table import PIECE_CELLS, Piece, Table, distinct_names

HELD_CELLS = 2 * PIECE_CELLS  # a table up to this size is read once and judged whole
JUDGED_CELLS = 2**18  # of those, the cells, evenly spaced, that decide which columns are numbers
LEAST_JUDGED_ROWS = 200  # however wide the table


class TypedTable(Table):
    def __init__(self, grid: Any, source: str, options: ReadOptions, notes: list[str]) -> None:
        self.source, self.notes = source, notes
        self._separator, self._numerals = grid.separator, Numerals(options.na)
        self._opened, self._told = False, set[str]()
        self._body = Body(grid, options.header, self._numerals, self._tell)
        layout = self._body.layout
        self.named = layout.names is not None
        notes += layout.notes

        sample = self._sample()
        given, blanks = layout.names or [""] * layout.width, blank(sample.cells)
        # Columns with no name and no values are dropped, unless values may follow the sample.
        kept = [i for i in range(layout.width) if given[i] or not self.small or not blanks[i].all()]
        sample, blanks = Piece(sample.places, [sample.cells[index] for index in kept]), blanks[kept]
        self.names = distinct_names([given[index] for index in kept], notes)
        self._decimals = self._classify(sample, options, first_unnamed=bool(kept) and not given[kept[0]])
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
        """The whole table if it is small, and otherwise its first rows."""
        parts, cells = [], 0
        for piece in self._body.pieces():
            parts.append(piece)
            cells += len(piece.places) * len(piece.cells)
            if cells > HELD_CELLS:
                self.small = False
                break
        if not parts:
            raise ValueError(f"{self.source} has a header and no rows of data.")
        columns = zip(*(part.cells for part in parts), strict=True)
        return Piece(np.concatenate([part.places for part in parts]), list(map(pa.concat_arrays, columns)))

    def _classify(self, sample: Piece, options: ReadOptions, first_unnamed: bool) -> dict[int, str]:
        """The numeric columns, each with its decimal mark."""
        forced = set(self.find(options.numeric))
        candidates = (forced or set(range(len(self.names)))) - set(self.find(options.text))
        found = self._tallies(sample, sorted(candidates))
        self._empty = {index for index, tally in found.items() if not tally.present}
        numeric, reasons = {}, defaultdict(list)
        for index, tally in found.items():
            why = why_text(tally, sample.cells[index], named=self.named, corner=first_unnamed and index == 0)
            if why is None or index in forced:
                numeric[index] = tally
            elif why:
                reasons[why].append(f'"{self.names[index]}"')
        self.notes += [why.format(listing(names)) for why, names in reasons.items()]
        overall = sum(tally.vote for tally in numeric.values())
        return {i: options.decimal or self._mark(sample, i, tally, overall) for i, tally in numeric.items()}

    def _tallies(self, sample: Piece, columns: list[int]) -> dict[int, Tally]:
        """From some of the rows; from all the sample where those show no decimal mark; and from the rest of
        the file for a column that is empty so far.
        """
        judged_rows = max(LEAST_JUDGED_ROWS, JUDGED_CELLS // self._body.layout.width)
        step = max(1, len(sample.places) // judged_rows)
        found = tallies(sample.cells, columns, self._numerals, step)
        if step > 1:
            unsure = [i for i, tally in found.items() if tally.mostly_numbers and not tally.vote]
            unsure = [i for i in unsure if not pc.all(pc.ascii_is_decimal(sample.cells[i])).as_py()]
            found |= tallies(sample.cells, unsure, self._numerals)
        pieces = iter(()) if self.small else self._body.pieces()
        while (empty := [i for i in columns if not found[i].present]) and (piece := next(pieces, None)):
            found |= tallies(piece.cells, empty, self._numerals)
        return found

    def _mark(self, sample: Piece, index: int, tally: Tally, overall: int) -> str:
        """A column's decimal mark: by its own vote, or failing that by the `overall` vote of the table."""
        row = first_ambiguous(sample.cells[index]) if tally.ambiguous and not tally.vote else -1
        if row < 0:
            vote = tally.vote or (overall if self._separator else 0)
            return "." if vote >= 0 else ","
        cell = sample.cells[index][row].as_py().strip()
        mark, worth_saying = ambiguous_mark(cell, tally, overall, self._separator)
        if mark is None:
            raise ValueError(
                f'{self.cell(sample, row, index)}: the mark in "{cell}" could be for decimals or for '
                'thousands. Say which is the decimal mark with --decimal "." or --decimal ",".'
            )
        if worth_saying:
            kind, name = "decimals" if mark in cell else "thousands", self.names[index]
            self._tell(kind, f'In "{name}", the mark in "{cell}" was read as one for {kind}; see --decimal.')
        return mark

    def _without_empty(self, piece: Piece, at_end: bool) -> Piece:
        if not blank(piece.cells[:1]).any():
            return piece
        empty = np.logical_and.reduce(blank(piece.cells))
        if self._keep_empty:  # only the run at the very end goes
            empty = np.logical_and.accumulate(empty[::-1])[::-1] & at_end
        if at_end and empty.all():
            raise ValueError(f"{self.source} has a header and no rows of data.")
        if at_end and empty.any():
            self.notes.append(f"Left out {empty.sum()} row(s) of bare separators.")
        return piece.filter(~empty)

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
        labelled = [row for row, word in words.items() if word]
        for row, word in sorted(words.items()):
            place, others = piece.places[row], np.delete(values, [row, *labelled], axis=0)
            if summarises(values[row], word or "", others):
                kept[row] = False
                self.notes.append(f"Left out row {place}, which holds the {word or 'sum'} of the others.")
            elif word in SUM_WORDS:
                self.notes.append(
                    f"Row {place} is labelled like a total but is not the sum, so it is used as data."
                )
        return piece.filter(kept)

    def pieces(self) -> Iterator[Piece]:
        if self.small:
            yield self._held
            return
        filled = (self._without_empty(piece, at_end=False) for piece in self._body.pieces())
        for piece, last in with_last(piece for piece in filled if len(piece.places)):
            if last and self._word(piece, -1) in SUM_WORDS:
                self._tell("total", f"Left out row {piece.places[-1]}, which is labelled as the total.")
                piece = piece.filter(piece.places < piece.places[-1])
            if len(piece.places):
                yield piece

    def _values(self, piece: Piece, columns: Sequence[int]) -> tuple[np.ndarray, tuple[int, int] | None]:
        """The numbers, with NaN for gaps and words, and the row and column of one such word."""
        count, bad_cell = len(piece.places), None
        values = np.empty((len(columns), count))
        for mark in ".,":
            alike = [at for at, index in enumerate(columns) if self._decimals[index] == mark]
            for span, cells in joined([piece.cells[columns[at]] for at in alike]):
                found, words = self._numerals.values(cells, mark)
                values[alike[span]] = found.reshape(-1, count)
                if len(words) and bad_cell is None:
                    at, row = divmod(int(words[0]), count)
                    bad_cell = row, columns[alike[span][at]]
        return values.T, bad_cell

    def numbers(self, piece: Piece, columns: Sequence[int]) -> np.ndarray:
        values, bad_cell = self._values(piece, columns)
        if bad_cell:
            row, index = bad_cell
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
