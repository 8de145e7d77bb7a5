"""A table held in memory for `lowdim compare`, and how to read it again in Python or at the command."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lowdim.cli.source import Selection
from lowdim.data.rows import Rows
from lowdim.data.table_rows import rows_of_table
from lowdim.report.recipes import Origin

READING = ("sep", "decimal", "encoding", "header", "sheet", "na")
LISTED_COLUMNS = 20


@dataclass(frozen=True)
class Comparable:
    rows: Rows
    labels: pd.Series | None
    names: np.ndarray


def comparable(selection: Selection) -> Comparable:
    """Rows are named by the text column that tells most of them apart, or else by their place in the file."""
    table, wanted = selection.table, selection.passed
    parts = [(piece.places, [table.column(piece, index) for index in wanted]) for piece in table.pieces()]
    texts = {
        index: pa.chunked_array([cells[at] for _, cells in parts]).to_pandas()
        for at, index in enumerate(wanted)
    }
    names = np.char.add("row ", np.concatenate([places for places, _ in parts]).astype(str))
    telling = max(
        (text for text in texts.values() if text.dtype != object),
        key=lambda text: text.nunique(),
        default=None,
    )
    if telling is not None and telling.nunique() > len(names) / 2:
        names = telling.astype(str).to_numpy()
    labels = None
    if selection.label is not None:
        labels = (
            texts[selection.label]
            .replace(["", *table.given_marks], None)
            .rename(table.names[selection.label])
        )
        if (
            numbers := pd.to_numeric(labels, errors="coerce")
        ).nunique() > LISTED_COLUMNS and numbers.count() > 0.9 * labels.count():
            labels = numbers
    return Comparable(rows_of_table(table, selection.used), labels, names)


def origin_of(arguments: dict[str, Any], selection: Selection) -> Origin:
    name, words = Path(arguments["data"]).name, []
    for option in (*READING, "columns", "drop", "label"):
        given = arguments[option]
        for value in given if isinstance(given, list | tuple) else [given] * (given is not None):
            words += [f"--{option}={value}"] if str(value).startswith("-") else [f"--{option}", str(value)]
    options = "".join(
        f", {option}={arguments[option]!r}" for option in READING if arguments[option] not in (None, (), [])
    )
    lines = [f"table = lowdim.read_table({name!r}{options})"]
    if arguments["transpose"]:
        lines.append('X = table.select_dtypes("number").T.to_numpy()')
    elif len(selection.used) <= min(LISTED_COLUMNS, len(selection.passed)):
        lines.append(f"X = table[{selection.named(selection.used)!r}]")
    else:
        lines.append(
            f"X = table.drop(columns={selection.named(selection.passed)!r})"
            if selection.passed
            else "X = table"
        )
    if selection.label is not None:
        lines.append(f"y = table[{selection.table.names[selection.label]!r}]")
    return Origin(
        name if name != "-" else "standard input",
        (name, *words, *["--transpose"] * arguments["transpose"]),
        "\n".join(lines),
    )
