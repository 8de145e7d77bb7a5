"""Where the table lies among a file's first rows: past any titles, under its header."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from lowdim.files.tables.numbers import Numerals
from lowdim.files.tables.options import MAX_COLUMNS

PREAMBLE_ROWS = 50  # a header is looked for within this many rows
JUDGED_COLUMNS = 200  # the layout is judged on this many columns
YEARS = (1500, 2200)
LONG_SERIES = 7  # this many numbers in order are not chance
TITLE_SHARE = 0.5  # a title or a note fills no more than this share of a row


@dataclass(frozen=True)
class Layout:
    names: list[str] | None
    first: int  # the position of the first row of data
    width: int
    notes: list[str]


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def find_layout(head: list[list[str]], header: int | None, numerals: Numerals, source: str) -> Layout:
    present = [index for index, row in enumerate(head) if _filled(row)]
    if not present:
        raise ValueError(f"{source} is empty.")
    if header and header - 1 not in present:
        raise ValueError(f"{source}: --header {header} names a row that is empty or past the end.")
    body = present[min(len(present) // 2, PREAMBLE_ROWS) :]
    width = Counter(len(head[index]) for index in body).most_common(1)[0][0]
    if (widest := max(map(len, head))) > MAX_COLUMNS:
        raise ValueError(
            f"{source} has {widest:,} columns, past the limit of {MAX_COLUMNS:,}. Use .npy or .npz."
        )
    kinds = {index: [numerals.kind(cell) for cell in head[index][:JUDGED_COLUMNS]] for index in present}
    tallies = [
        Counter(kinds[i][c] for i in body if c < len(kinds[i])) for c in range(min(width, JUDGED_COLUMNS))
    ]
    numeric = [c for c, tally in enumerate(tallies) if tally["number"] > tally["word"]]
    usual = float(np.median([_filled(head[index]) for index in body]))

    def count(index: int, kind: str) -> int:
        return sum(kinds[index][c] == kind for c in numeric if c < len(kinds[index]))

    def is_title(index: int) -> bool:
        row = head[index]
        thin = _filled(row) <= TITLE_SHARE * usual and _filled(row[1:]) < usual - 1 + (
            _filled(row) == 1 and bool(row[0])
        )
        hashed = row[0].startswith(("#", "sep=")) and len(row) != width
        return hashed or (
            thin
            and (
                len(row) < width
                or count(index, "word") > 0
                or (not count(index, "number") and _filled(row) == 1)
            )
        )

    def is_wordy(index: int) -> bool:
        return count(index, "word") > count(index, "number")

    early = [index for index in present[:PREAMBLE_ROWS] if not header or index >= header - 1]
    top = header - 1 if header else next((index for index in early if not is_title(index)), early[0])
    notes = [f"Skipped {skipped} title row(s) above the table."] if (skipped := present.index(top)) else []
    below = [index for index in early if index > top]
    if header == 0 or (
        header is None and numeric and not _is_header(head, top, below, numeric, numerals, width)
    ):
        told = (
            ["Found no header, so columns are named by position; --header names a row."]
            if header is None
            else []
        )
        return Layout(None, top, width, notes + told)

    # Rows of words between the names and the numbers are units or notes, or the names themselves.
    wordy = [index for index in below if is_wordy(index) and head[index] != head[top]]
    leading = [index for index in wordy if 2 * (wordy.index(index) + 1) > below.index(index) + 1]
    if len(numeric) < 2 or len(leading) == len(below):
        leading = []
    if leading and header is None:
        raise ValueError(
            f"{source}: rows {top + 1} and {leading[-1] + 1} could each hold the column names. "
            f"Say which with --header {top + 1} or --header {leading[-1] + 1}."
        )
    if not leading and below and {cell.strip() for cell in head[below[0]]} == {"", "-"}:
        leading = below[:1]
    first = (leading[-1] if leading else top) + 1
    if leading:
        notes.append(f"Skipped notes under the header, down to row {first}.")
    if header is None and count(top, "number") > count(top, "word") > 0:
        notes.append(
            f"Row {top + 1} has numbers, but was taken for the header; --header 0 says there is none."
        )
    names = [cell.strip() for cell in head[top]]
    if len(names) == width - 1 and any(head[index][width - 1 :] not in ([], [""]) for index in body):
        names = ["", *names]  # R leaves out the cell above its row names
    return Layout(names + [""] * (width - len(names)), first, max(width, _extent(names)), notes)


def _extent(row: list[str]) -> int:
    return max((position for position, cell in enumerate(row, 1) if cell), default=0)


def _is_header(
    head: list[list[str]], top: int, below: list[int], numeric: list[int], numerals: Numerals, width: int
) -> bool:
    """Whether the top row names the columns: with words, or with years, wavelengths or positions."""
    if len(head[top]) == width - 1 or not below:
        return True

    def series(index: int) -> np.ndarray:
        cells = [head[index][c].strip().replace(",", ".") for c in numeric if c < len(head[index])]
        return np.array(
            [
                float(c)
                for c in cells
                if numerals.kind(c) == "number" and c.replace(".", "", 1).lstrip("-").isdigit()
            ]
        )

    def ordered(values: np.ndarray) -> bool:
        return len(values) > 1 and bool((np.diff(values) > 0).all() or (np.diff(values) < 0).all())

    kinds = [numerals.kind(head[top][c]) for c in numeric if c < len(head[top])]
    values, others = series(top), [series(index) for index in below]
    whole = bool((values == values.round()).all())
    if "word" in kinds:
        return kinds.count("word") >= kinds.count("number") or whole or ordered(values)

    def years(values: np.ndarray) -> bool:
        return len(values) > 0 and bool(
            ((values >= YEARS[0]) & (values <= YEARS[1]) & (values % 1 == 0)).all()
        )

    if years(values) and len(set(values)) == len(values) and np.mean([years(row) for row in others]) < 0.1:
        return True
    if len(values) > 1 and values[0] in (0, 1) and (np.diff(values) == 1).all():
        fractions = any((row % 1).any() for row in others)
        if len(values) >= LONG_SERIES or (fractions and not any("." in cell for cell in head[top])):
            return not any(np.array_equal(np.diff(row), np.diff(values)) for row in others)
    if not head[top][0].strip() and all(head[index][0].strip() for index in below) and "gap" not in kinds[1:]:
        return 0 not in numeric or ordered(values)  # a blank corner above the row labels
    return len(values) >= LONG_SERIES and ordered(values) and bool(np.mean(list(map(ordered, others))) < 0.1)
