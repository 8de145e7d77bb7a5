"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="CSV, TSV or aligned text (.gz too), XLSX, Parquet, .npy, sparse .npz or .mtx. "
        "A dash is standard input.",
    ),
]
Output = Annotated[
    Path | None,
    Option(
        "-o",
        "--output",
        help="A .csv, .tsv, .parquet, .xlsx or .npy file. A dash, or none, is CSV on standard output.",
        callback=lambda path: None if path == Path("-") else path,
    ),
]
Scale = Annotated[bool, Option("--scale", help="Give every column the same spread first.")]
Label = Annotated[str | None, Option(metavar="COLUMN", help="The column of classes. It is not used as data.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="A parameter of the method, such as n_neighbors=15."),
]
Columns = Annotated[
    list[str] | None, Option(metavar="A,B", help="Use only these columns; the rest pass through.")
]
Drop = Annotated[list[str] | None, Option(metavar="A,B", help="Do not use these columns; they pass through.")]
Transpose = Annotated[bool, Option("--transpose", help="The samples are the file's columns.")]
Sep = Annotated[str | None, Option(metavar="CHAR", help='The separator: one character, "tab" or "space".')]
Decimal = Annotated[str | None, Option(metavar="CHAR", help='The decimal mark: "." or ",".')]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The text encoding, such as utf-8 or cp1252.")]
Header = Annotated[
    int | None, Option(metavar="ROW", help="The row of column names, from 1; 0 if there is none.")
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet, by name or number.")]
Na = Annotated[
    list[str] | None, Option(metavar="MARK", help="A further mark for a missing value, such as -999.")
]
Device = Annotated[str | None, Option(metavar="NAME", help="Compute on this PyTorch device, such as cuda.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Work on the Dask cluster at this address.")]
Workers = Annotated[
    int | None, Option(metavar="N", min=1, help="Work on a local Dask cluster of N processes.")
]


def say(message: str) -> None:
    """One line for a person. Control characters in it come from their file, and are not passed on."""
    typer.echo("".join(c if c.isprintable() else " " for c in message), err=True)
