"""`lowdim dimension`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

import lowdim
from lowdim.cli import options as shared
from lowdim.cli.options import say


def dimension(
    data: shared.Data,
    scale: shared.Scale = False,
    groups: shared.Groups = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE.html", help="Write a page with the pictures.")
    ] = None,
    *,
    reading: shared.Reading,
) -> None:
    """Find out how many dimensions the data has.

    The estimates go to standard output as CSV, unless that is a terminal or -o is given.

    \b
    Example:
      lowdim dimension survey.csv --scale -o dimension.html
    """
    import pyarrow as pa
    from rich.console import Console

    from lowdim.cli.files import check_files
    from lowdim.files.writing import Output, write_table
    from lowdim.workflow.annotations import groups_of
    from lowdim.workflow.engine import Engine
    from lowdim.workflow.selection import select

    check_files([data], None, page=output)
    if groups is not None:
        reading = reading.without(groups)
    with reading.open(data) as source:
        selection = select(source.table())
        say(*selection.description())
        found = lowdim.estimate_dimension(Engine().rows(selection), scale, groups_of(selection, groups))
    Console(stderr=True, highlight=False).print(found)
    if output is not None:
        replace(found, _title=Path(data).name).to_html(output)
        say(f"Wrote {output}. Open it in a browser.")
    elif not sys.stdout.isatty():
        estimates = pa.Table.from_pandas(found.evidence.reset_index(), preserve_index=False)
        write_table([Output(estimates, [])], None)
