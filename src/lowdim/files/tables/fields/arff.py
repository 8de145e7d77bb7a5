"""Weka's ARFF, through SciPy. Only the attributes that are declared numeric are data."""

import csv
import io

import numpy as np
import scipy

from lowdim.core.checks import listing
from lowdim.files.tables.fields.declared import DeclaredTable
from lowdim.files.tables.fields.lines import Lines


def read_arff(lines: Lines) -> DeclaredTable | None:
    statements = [line.lstrip().lower() for line in lines.head if not line.lstrip().startswith("%")]
    if not (statements and statements[0].startswith("@relation")):
        return None
    records, kinds = _loaded(lines)
    names = list(records.dtype.names or ())
    numeric = [index for index, kind in enumerate(kinds) if kind == "numeric"]
    note = "Read as ARFF."
    if labels := [f'"{name}"' for name, kind in zip(names, kinds, strict=True) if kind != "numeric"]:
        note += f" Not declared as numbers, and so kept as labels: {listing(labels)}."
    texts = (records[name].astype(str) for name in names)
    columns = [np.where(np.isin(text, ["?", "NaT"]), "", text).tolist() for text in texts]
    return DeclaredTable(
        lines.source, lines.options, names, numeric, lambda: enumerate(zip(*columns, strict=True), 1), note
    )


def _loaded(lines: Lines) -> tuple[np.ndarray, list[str]]:
    """The records, and the declared type of each attribute."""
    text = io.StringIO("".join(f"{line.strip()}\n" for _, line in lines))
    try:
        records, header = scipy.io.arff.loadarff(text)
    except (
        scipy.io.arff.ArffError,
        ValueError,
        NotImplementedError,
        IndexError,
        StopIteration,
        csv.Error,
    ) as error:
        raise ValueError(
            f"{lines.source} cannot be read as ARFF ({str(error) or 'it is cut short'}). Sparse rows, string "
            "attributes and classes with accents are not read: save such a file as CSV."
        ) from error
    return records, header.types()
