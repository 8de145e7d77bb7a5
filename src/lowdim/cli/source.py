"""A command's input: the table, which of its columns are data, and which pass through."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse

from lowdim.cli.options import say
from lowdim.core.checks import listing
from lowdim.files.standard_input import located
from lowdim.files.tables.formats import open_table
from lowdim.files.tables.hints import suspicions, unlike_units
from lowdim.files.tables.options import ReadOptions
from lowdim.files.tables.table import Table
from lowdim.files.tables.transposed import TransposedTable

HINT_CELLS = 2**20  # looked at for identifiers and unlike units


@dataclass(frozen=True)
class Source:
    path: Path
    name: str
    options: ReadOptions
    transpose: bool

    def table(self, **changes: Any) -> Table:
        table = open_table(self.path, replace(self.options, **changes), self.name)
        return TransposedTable(table) if self.transpose else table


@contextmanager
def source_of(arguments: dict[str, Any]) -> Iterator[Source]:
    """The input that a command's arguments describe."""
    label = arguments.get("label")
    if label and arguments["transpose"]:
        raise ValueError("--label cannot be used with --transpose, which leaves no column of labels.")
    options = ReadOptions(
        **{name: arguments[name] for name in ("sep", "decimal", "encoding", "header", "sheet")},
        na=tuple(arguments["na"] or ()),
        text=(*(arguments.get("drop") or ()), *([label] if label else ())),
        numeric=tuple(arguments.get("columns") or ()),
    )
    with located(arguments["data"]) as (path, name):
        yield Source(path, name, options, arguments["transpose"])


@dataclass(frozen=True)
class Selection:
    table: Table
    used: list[int]
    label: int | None = None

    @property
    def passed(self) -> list[int]:
        return sorted(set(range(len(self.table.names))) - set(self.used))

    def unlabelled(self) -> "Selection":
        return replace(self, label=None)

    def named(self, columns: Sequence[int]) -> list[str]:
        return [self.table.names[index] for index in columns]

    def describe(self) -> None:
        for note in self.table.notes:
            say(f"Note: {note}")
        say(f"Using {len(self.used):,} columns: {listing(self.named(self.used), 12)}.")
        if self.passed:
            say(f"Passing through: {listing(self.named(self.passed), 12)}.")


def select(table: Table, label: str | None = None, *, units_matter: bool = False) -> Selection:
    """Every numeric column that holds a value. Says what is used, and what looks wrong."""
    used, hints = table.numeric, []
    if not used:
        raise ValueError(
            f"{table.source} has no numeric columns. If it should, check --sep, --decimal and --header."
        )
    head = table.numbers(next(table.pieces()), used)
    if not issparse(head):
        empty = np.isnan(head).all(axis=0)
        for piece in table.pieces() if empty.any() else ():
            empty &= np.isnan(table.numbers(piece, used)).all(axis=0)
            if not empty.any():
                break
        if empty.all():
            raise ValueError(f"{table.source} has no numbers: every numeric column is empty.")
        if empty.any():
            hints.append(
                f"Empty, and so not used: {listing([table.names[i] for i in np.array(used)[empty]])}."
            )
        head, used = head[: max(100, HINT_CELLS // len(used)), ~empty], np.array(used)[~empty].tolist()
        names = [table.names[index] for index in used]
        hints += suspicions(names, head)
        if units_matter and (
            units := unlike_units(names, np.ma.masked_invalid(head).std(axis=0, dtype=float).filled(0))
        ):
            hints.append(f"{units} --scale gives all the same spread.")
    selection = Selection(table, used, None if label is None else table.find([label])[0])
    selection.describe()
    for hint in hints:
        say(f"Note: {hint}")
    return selection


def select_for(source: Source, names: Any, count: int, *, last: bool = False) -> Selection:
    """The columns that a model expects: by name, or else by position if the count is right.

    With `last`, the last `count` numeric columns will do.
    """
    try:
        if names is not None:
            table = source.table() if source.transpose else source.table(numeric=tuple(names))
            used = table.find(list(names))
            for index in set(used) - set(table.numeric):
                raise ValueError(
                    f'The model needs "{table.names[index]}" as numbers, so it cannot be dropped.'
                )
            return Selection(table, used)
    except ValueError:
        table = source.table()
        if not last and (table.named or len(table.numeric) != count):
            raise
    table = source.table()
    if len(table.numeric) < count or (len(table.numeric) > count and not last):
        raise ValueError(
            f"The model takes {count:,} columns, and {table.source} has {len(table.numeric):,} numeric ones."
        )
    return Selection(table, table.numeric[-count:])
