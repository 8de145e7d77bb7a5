"""A matrix whose rows and columns have the same labels, and whose labels are numbers."""

from dataclasses import replace
from itertools import islice
from typing import Any

from lowdim.files.tables.numbers import Numerals
from lowdim.files.tables.options import ReadOptions
from lowdim.files.tables.table import distinct_names

LEAST_LABELS = 3  # fewer could match by chance


def with_number_labels(grid: Any, options: ReadOptions, notes: list[str]) -> ReadOptions:
    """The options, told of the header and the column of labels if the grid is such a matrix."""
    rows = (row for row in grid.rows() if any(row))
    top = [cell.strip() for cell in next(iter(grid.rows()), [])]
    kind = Numerals(()).kind
    if len(top) < LEAST_LABELS or any(kind(cell) != "number" for cell in top[1:]):
        return options
    if not top[0] and options.numeric and set(options.numeric) <= set(top):
        return replace(options, header=1)  # new rows, with the columns that a model names

    next(rows)
    corner, labels = ("", top) if kind(top[0]) == "number" else (top[0], top[1:])  # R writes no corner
    unseen = set(labels)
    for row in islice(rows, len(labels) + 1):
        if len(row) != len(labels) + 1 or row[0].strip() not in unseen:
            return options
        unseen.remove(row[0].strip())
    if unseen or len(set(labels)) < max(len(labels), LEAST_LABELS):
        return options
    notes.append("The first row and the first column hold the same numbers, so these are taken as labels.")
    return replace(options, header=1, text=(*options.text, distinct_names([corner])[0]))
