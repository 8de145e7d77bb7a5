"""`lowdim reduce`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from lowdim.cli import options as shared
from lowdim.cli.options import say
from lowdim.methods.catalogue import METHODS, method_key


def reduce(
    data: shared.Data,
    method: Annotated[str, Option("-m", "--method", metavar="NAME", help=", ".join(METHODS) + ".")] = "pca",
    components: Annotated[
        str | None,
        Option(
            "-k",
            "--components",
            metavar="K",
            help='Dimensions to keep, usually 2. PCA also takes a share such as 0.9, or "auto".',
        ),
    ] = None,
    scale: shared.Scale = False,
    label: shared.Label = None,
    settings: shared.Settings = None,
    output: shared.Output = None,
    save: Annotated[
        Path | None, Option(metavar="MODEL", help="Save the model, for lowdim transform.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE.html", help="Draw the first two coordinates.")] = None,
    distances: Annotated[bool, Option("--distances", help="DATA is a square matrix of distances.")] = False,
    *,
    reading: shared.Reading,
    computing: shared.Computing,
) -> None:
    """Give each row of a table a few coordinates.

    Text columns and the label pass through, and the coordinates come last.

    \b
    Examples:
      lowdim reduce iris.csv -k 2 --scale -o scores.csv
      lowdim reduce iris.csv -m lda --label Species --plot iris.html
      lowdim reduce roads.csv -m mds --distances
    """
    from lowdim.cli.files import check_files
    from lowdim.files.writing import write_table
    from lowdim.models import model_file
    from lowdim.report.scatter import ScatterSample
    from lowdim.workflow import fitting
    from lowdim.workflow.distances import select_distances
    from lowdim.workflow.outputs import appended
    from lowdim.workflow.selection import select

    key = method_key(method)
    check_files([data], output, save, page=plot)
    parameters = shared.parameters_of(settings)
    if components is not None:
        parameters["n_components"] = shared.parsed(components)
    model = fitting.configured(key, parameters, computing.device)
    name, traits, target = METHODS[key].name, model._traits, model._requirements().target
    if target and label is None:
        wanted = "classes" if target == "classes" else "values to predict"
        raise ValueError(f"{name} needs {wanted}. Name their column with --label.")
    if distances:
        fitting.expect_distances(model, scale)
    with computing.open() as engine, reading.open(data, label) as source:
        if distances:
            selection = select_distances(source)
        else:
            selection = select(source.table(), label, units_matter=not (scale or traits.ignores_units))
        say(*selection.description())
        rows = engine.rows(selection, labelled=target is not None)
        if "n_components" not in parameters:
            model.set_params(n_components=fitting.default_size(model, rows))
        model = fitting.fitted(model, rows, scale, say)
        del rows
        say(fitting.summary(model))
        outputs = appended(engine, selection, model.transform, list(model.get_feature_names_out()))
        scatter = ScatterSample(selection)

        def then() -> None:
            if plot is not None:
                scatter.write(plot, f"{name} of {Path(source.name).name}")
            if save is not None:
                model_file.save(model, save)

        write_table(outputs if plot is None else map(scatter.add, outputs), output, then)
    shared.say_written(output, save, plot)
