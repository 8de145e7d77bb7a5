"""Which columns of typed text are numbers, and with which decimal mark."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lowdim.core.blocks import spans
from lowdim.files.tables.numbers import Numerals

GROUP_CELLS = 2**16  # short columns are joined up to this length, since each call of Arrow has a fixed cost
PATTERNS = {
    "digits": r"^\s*[0-9]+\s*$",
    "leading_zeros": r"^\s*0[0-9]",
    "ambiguous": r"^\s*[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}\s*$",  # decimals or thousands
    "quantities": r"^\s*[<>~≤≥(]?\s*[$€£¥]?\s?[-+]?([0-9][0-9,]*(\.[0-9]+)?|[0-9][0-9.]*,[0-9]+)"
    r"([dD][-+][0-9]+)?(\s?[)%$€£¥]|\s[a-zA-Zµ°/]{1,5})?\s*$",  # a number, perhaps with a sign or a unit
}


def joined(columns: Sequence[pa.Array]) -> Iterator[tuple[slice, pa.Array]]:
    """Runs of columns, each with its cells end to end."""
    if not columns:
        return
    for span in spans(len(columns), GROUP_CELLS // max(1, len(columns[0]))):
        yield span, pa.concat_arrays(columns[span]) if span.stop - span.start > 1 else columns[span.start]


def blank(columns: Sequence[pa.Array]) -> np.ndarray:
    """Whether each cell is blank, with a row for each column."""
    flags = [pc.equal(pc.utf8_trim_whitespace(cells), "").to_numpy(False) for _, cells in joined(columns)]
    return np.concatenate(flags).reshape(len(columns), -1)


@dataclass(frozen=True)
class Tally:
    """How many of a column's cells are of each kind."""

    present: int
    numbers: int
    vote: int  # those that need a decimal point, less those that need a comma
    digits: int
    leading_zeros: int
    ambiguous: int
    quantities: int

    @property
    def mostly_numbers(self) -> bool:
        return 2 * self.numbers >= self.present


def tallies(
    table: Sequence[pa.Array], columns: list[int], numerals: Numerals, step: int = 1
) -> dict[int, Tally]:
    """The tally of each of these columns, over one row in every `step`."""
    found: list[Tally] = []
    for span, cells in joined([table[index][::step] for index in columns]):
        present, point, comma = numerals.classify(cells)
        matches = [present & pc.match_substring_regex(cells, p).to_numpy(False) for p in PATTERNS.values()]
        kinds = np.array([present, point | comma, point.astype(np.int8) - comma, *matches])
        counts = kinds.reshape(len(kinds), span.stop - span.start, -1).sum(axis=2)
        found += [Tally(*column) for column in counts.T.tolist()]
    return dict(zip(columns, found, strict=True))


def first_ambiguous(cells: pa.Array) -> int:
    """The position of the first cell such as 1,234, or -1."""
    return pc.index(pc.match_substring_regex(cells, PATTERNS["ambiguous"]), True).as_py()


def why_text(tally: Tally, cells: pa.Array, *, named: bool, corner: bool) -> str | None:
    """None for a column of numbers; else a note with {} for its name, or "" if there is nothing to say.

    `corner` is whether it is the first column and has no name.
    """
    if tally.mostly_numbers:
        may_be_labels = named and 0 < tally.digits == tally.present
        if may_be_labels and corner and len(pc.unique(cells)) == len(cells):
            return "Kept as a label, since it has no name and numbers the rows: {}."
        if may_be_labels and tally.leading_zeros:
            return "Kept as a label, for its leading zeros: {}. --columns can name it as data."
        return None
    if 2 * tally.quantities > tally.present:
        return "Kept as text, since the numbers have signs or units (%, <, kg): {}. Remove those to use it."
    return "Kept as text, having more words than numbers: {}." if 5 * tally.numbers > tally.present else ""


def ambiguous_mark(cell: str, tally: Tally, overall: int, separator: str | None) -> tuple[str | None, bool]:
    """The decimal mark of a column that has only cells such as 1,234 to show it, or None if that would be a
    guess; and whether to say so. `overall` is the other columns' vote, and a workbook has no separator.
    """
    if separator is None:  # its true numbers come with a point, whatever its text has
        return (None if "," in cell else "."), False
    if overall < 0:
        return ",", "." in cell
    if "," in cell:
        for_thousands = separator == "," or (overall > 0 and separator != ";")
        return ("." if for_thousands else None), True
    if overall > 0:
        return ".", False
    return (None if separator == ";" else "."), tally.digits > 0
