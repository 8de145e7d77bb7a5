"""`lowdim compare`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from lowdim.cli import options as shared
from lowdim.cli.options import say
from lowdim.methods.catalogue import method_key


def compare(
    data: shared.Data,
    label: shared.Label = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE.html", help="Write the full page.")
    ] = None,
    components: Annotated[int, Option("-k", "--components", metavar="K", help="Dimensions to keep.")] = 2,
    methods: Annotated[
        list[str] | None,
        Option(
            "-m", "--method", metavar="A,B", help="The methods to try. By default, those that suit the data."
        ),
    ] = None,
    scale: shared.Scale = False,
    columns: shared.Columns = None,
    drop: shared.Drop = None,
    transpose: shared.Transpose = False,
    sep: shared.Sep = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    header: shared.Header = None,
    sheet: shared.Sheet = None,
    na: shared.Na = None,
) -> None:
    """Find out which method and dimension to trust.

    Each method is scored on rows held out from its fit. The scores go to standard output as CSV,
    unless that is a terminal or -o is given.

    \b
    Example:
      lowdim compare iris.csv --label Species -o report.html
    """
    arguments = dict(locals())

    from dataclasses import replace

    import lowdim
    from lowdim.cli.files import check_files
    from lowdim.cli.source import select, source_of
    from lowdim.cli.whole import comparable, origin_of

    check_files([data], None, page=output)
    chosen = [method_key(name.strip()) for names in methods for name in names.split(",")] if methods else None
    with source_of(arguments) as source:
        selection = select(source.table(), label)
        given = comparable(selection)
        result = lowdim.compare(given.rows, given.labels, chosen, components, scale=scale, names=given.names)
    show(replace(result, _origin=origin_of(arguments, selection)), output)


def show(result: Any, output: Path | None) -> None:
    import sys

    import pyarrow as pa
    from rich.console import Console

    from lowdim.files.writing import Output, write_table

    if output is not None:
        result.to_html(output)
    Console(stderr=True).print(result)
    if output is not None:
        say(f"Wrote {output}. Open it in a browser.")
    elif not sys.stdout.isatty():
        write_table(
            [Output(pa.Table.from_pandas(result.table.reset_index(), preserve_index=False), [])], None
        )
