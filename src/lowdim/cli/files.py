"""Checks on a command's files, made before any work."""

from pathlib import Path

from lowdim.io.atomic import check_writable
from lowdim.io.writing import check_output


def check_files(source: str | Path, table: Path | None, *others: Path | None) -> None:
    """Every output can be written, and none would replace the input or another output."""
    check_output(table)
    taken = {Path(source).resolve(): "the input"}
    for path in filter(None, (table, *others)):
        check_writable(path)
        if path.resolve() in taken:
            raise ValueError(
                f"{path} is also {taken[path.resolve()]}, which would be lost. Choose another name."
            )
        taken[path.resolve()] = "another output"
