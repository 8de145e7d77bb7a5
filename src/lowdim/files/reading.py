"""`read_table`: a table file as a data frame."""

import os
from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
from scipy.sparse import issparse

from lowdim.core.arrays import stack
from lowdim.core.caveats import warn
from lowdim.files.standard_input import located
from lowdim.files.tables.formats import open_table
from lowdim.files.tables.options import ReadOptions


def read_table(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    sheet: str | int | None = None,
    na: Any = (),
    text: str | Sequence[str] = (),
) -> pd.DataFrame:
    """Read CSV, TSV, aligned text (gzipped too), XLSX, Parquet, .npy, sparse .npz or Matrix Market.

    Numeric columns come back as floats with NaN for gaps, and the others as typed. Whatever was
    skipped or guessed is reported as a warning; an ambiguous file raises a ValueError that names
    the option which settles it. "-" is standard input.

    Parameters
    ----------
    sep, decimal, encoding : str or None
        Found from the file by default.
    header : int or None
        The row of column names, counting from 1, or 0 if there is none.
    sheet : str, int or None
        A sheet's name, or its number counting from 1.
    na : value or list of values
        Further marks for a missing number, such as -999.
    text : name or list of names
        Columns to keep as typed, even if they hold numbers.
    """
    marks, text = (tuple(map(str, v if isinstance(v, list | tuple | set) else [v])) for v in (na, text))
    options = ReadOptions(sep, decimal, encoding, header, None if sheet is None else str(sheet), marks, text)
    with located(path) as (file, source):
        table = open_table(file, options, source)
        others = sorted(set(range(len(table.names))) - set(table.numeric))
        parts = [
            (table.numbers(p, table.numeric), [table.column(p, i) for i in others]) for p in table.pieces()
        ]
    for note in table.notes:
        warn(f"{source}: {note}")
    numbers, names = stack([part[0] for part in parts]), [table.names[index] for index in table.numeric]
    if issparse(numbers):
        columns = numbers.astype(table.dtype(table.numeric)).tocsc()
        arrays = (
            pd.arrays.SparseArray(columns[:, [i]].toarray()[:, 0], fill_value=0) for i in range(len(names))
        )
        frame = pd.DataFrame(dict(zip(names, arrays, strict=True)))
    else:
        frame = pd.DataFrame(numbers, columns=names, dtype=table.dtype(table.numeric))
    typed = {
        table.names[i]: pa.chunked_array([part[1][at] for part in parts]).to_pandas()
        for at, i in enumerate(others)
    }
    return pd.concat([frame, pd.DataFrame(typed, index=frame.index)], axis=1)[table.names]
