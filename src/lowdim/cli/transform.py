"""`lowdim transform`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lowdim.cli import options as shared
from lowdim.cli.options import say


def transform(
    model_path: Annotated[
        Path, Argument(metavar="MODEL", help="A file from lowdim reduce --save, or lowdim.save.")
    ],
    data: shared.Data,
    inverse: Annotated[
        bool, Option("--inverse", help="Go from coordinates back to the original columns.")
    ] = False,
    output: shared.Output = None,
    columns: shared.Columns = None,
    drop: shared.Drop = None,
    transpose: shared.Transpose = False,
    sep: shared.Sep = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    header: shared.Header = None,
    sheet: shared.Sheet = None,
    na: shared.Na = None,
    device: shared.Device = None,
    scheduler: shared.Scheduler = None,
    workers: shared.Workers = None,
) -> None:
    """Place new rows with a saved model.

    Columns are matched by name, and the others pass through.

    \b
    Examples:
      lowdim transform iris.lowdim new.csv -o new-scores.csv
      lowdim transform iris.lowdim scores.csv --inverse
    """
    arguments = dict(locals())

    from lowdim.cli.engine import engine_of
    from lowdim.cli.files import check_files
    from lowdim.cli.source import select_for, source_of
    from lowdim.data.rows import BadCell
    from lowdim.files.writing import write_table
    from lowdim.models.model_file import load

    check_files([data, model_path], output)
    model = load(model_path).set_output(transform="default")
    known, coordinates = getattr(model, "feature_names_in_", None), list(model.get_feature_names_out())
    with engine_of(arguments) as engine, source_of(arguments) as source:
        if inverse:
            selection = select_for(source, coordinates, len(coordinates), last=True)
            names = [f"column{i + 1}" for i in range(model.n_features_in_)] if known is None else list(known)
        else:
            selection, names = select_for(source, known, model.n_features_in_), coordinates
        selection.describe()
        try:
            write_table(
                engine.outputs(selection, model.inverse_transform if inverse else model.transform, names),
                output,
            )
        except BadCell as cell:
            row, column = cell.args[:2]
            kind = "missing" if cell.is_gap else "infinite"
            raise ValueError(
                f"{source.name}, data row {row + 1}, "
                f'column "{selection.named(selection.used)[int(column)]}": the value is {kind}, '
                "and this model needs complete rows. lowdim impute fills gaps."
            ) from cell
    if output is not None:
        say(f"Wrote {output}.")
