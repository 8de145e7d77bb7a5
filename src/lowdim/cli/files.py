"""Checks on a command's files, made before any work."""

from collections.abc import Iterable
from pathlib import Path

from lowdim.files.atomic import check_writable, same_file
from lowdim.files.h5ad import import_anndata, is_h5ad
from lowdim.files.writing import check_output


def check_files(
    inputs: Iterable[str | Path | None],
    table: Path | None,
    *others: Path | None,
    page: Path | None = None,
    scores: bool = False,
) -> None:
    """Every output can be written, and none would replace an input or another output.

    A table of `scores` may also go into an .h5ad file.
    """
    if not is_h5ad(table):
        check_output(table)
    elif scores:
        import_anndata()
    else:
        raise ValueError(f"{table}: only coordinates are written as .h5ad. Use .csv or .parquet.")
    if page is not None and page.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"{page} would be a web page, so its name must end in .html.")
    taken = {Path(source): "the input" for source in filter(None, inputs)}
    for path in filter(None, (table, *others, page)):
        if path == Path("-"):
            raise ValueError("Only the main table can go to standard output. Name a file instead of -.")
        check_writable(path)
        for other, role in taken.items():
            if same_file(path, other):
                alias = "" if path == other else f" ({other})"
                raise ValueError(f"{path} is also {role}{alias}, which would be lost. Choose another name.")
        taken[path] = "another output"
