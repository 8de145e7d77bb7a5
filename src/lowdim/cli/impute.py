"""`lowdim impute`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from lowdim.cli import options as shared
from lowdim.cli.options import say


def impute(
    data: shared.Data,
    output: shared.Output = None,
    components: Annotated[
        int | None,
        Option("-k", "--components", metavar="K", help="The dimension. By default Bayesian PCA finds it."),
    ] = None,
    std: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write each cell's standard deviation (0 where it was observed)."),
    ] = None,
    settings: shared.Settings = None,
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
    """Fill the gaps in a table's numeric columns.

    Everything else is written back as it was. Columns may be in different units.

    \b
    Example:
      lowdim impute survey.csv -o filled.csv --std uncertainty.csv
    """
    arguments = dict(locals())

    from lowdim.cli.engine import engine_of
    from lowdim.cli.files import check_files
    from lowdim.cli.fitting import configured
    from lowdim.cli.source import select, source_of
    from lowdim.files.writing import check_output, write_table

    check_files([data], output, std)
    check_output(std)
    model = configured(
        "bayesian-pca" if components is None else "ppca", settings, n_components=components, scale=True
    )
    with engine_of(arguments) as engine, source_of(arguments) as source:
        selection = select(source.table(keep_empty_rows=True))
        model.fit(engine.rows(selection))

        def then() -> None:
            if std is not None:
                write_table(_in_place(engine, selection, partial(_deviations, model), everywhere=True), std)

        write_table(_in_place(engine, selection, model.impute), output, then)
    say(
        f"Filled {model.n_missing_:,} missing value(s) by {type(model).__name__} with "
        f"{model.n_components_} component(s)."
    )
    for path in filter(None, (output, std)):
        say(f"Wrote {path}.")


def _deviations(model: Any, rows: Any) -> Any:
    return model.impute(rows, return_std=True)[1]


def _in_place(engine: Any, selection: Any, work: Any, everywhere: bool = False) -> Iterator[Any]:
    """The table with results in the gaps of its data columns, or in all their cells."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from lowdim.core.arrays import dense
    from lowdim.files.writing import Output

    table = selection.table
    for piece, result in engine.results(selection, work):
        columns = [table.column(piece, index) for index in range(len(table.names))]
        observed = dense(table.numbers(piece, selection.used))
        for at, index in enumerate(selection.used):
            values, given = pa.array(result[:, at]), columns[index]
            if pa.types.is_string(given.type) and not everywhere:  # typed digits stay as they were
                values = pc.if_else(pc.is_nan(pa.array(observed[:, at])), values.cast(pa.string()), given)
            elif (
                table.small
                and not everywhere
                and not pc.is_nan(pa.array(observed[:, at], pa.float64())).true_count
            ):
                values = given if len(piece.places) == table.n_rows else values
            columns[index] = values
        empty = {i for i in selection.passed if pa.types.is_string(columns[i].type)}  # they keep their marks
        yield Output(pa.table(columns, table.names), [i for i in table.numeric if i not in empty])
