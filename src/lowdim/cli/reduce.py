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
    """Give each row of a table a few coordinates.

    Text columns and the label pass through, and the coordinates come last.

    \b
    Examples:
      lowdim reduce iris.csv -k 2 --scale -o scores.csv
      lowdim reduce iris.csv -m lda --label Species --plot iris.html
      lowdim reduce roads.csv -m mds --distances
    """
    arguments = dict(locals())
    key = method_key(method)
    if key == "lda" and label is None:
        raise ValueError("LDA needs classes. Name their column with --label.")

    from lowdim.cli import fitting
    from lowdim.cli.distances import select_distances
    from lowdim.cli.engine import engine_of
    from lowdim.cli.files import check_files
    from lowdim.cli.scatter import ScatterSample
    from lowdim.cli.source import select, source_of
    from lowdim.files.writing import write_table
    from lowdim.models import model_file

    check_files([data], output, save, page=plot)
    model = fitting.configured(key, settings)
    if distances:
        if "metric" not in model.get_params() or scale:
            raise ValueError(
                "--distances works with -m mds, classical-mds, isomap or lle, and without --scale."
            )
        model.set_params(metric="precomputed")
    if device is not None and "device" in model.get_params():
        model.set_params(device=device)
    with engine_of(arguments) as engine, source_of(arguments) as source:
        if distances:
            selection = select_distances(source)
        else:
            selection = select(source.table(), label, units_matter=not scale and key not in ("lda", "ica"))
        rows = engine.rows(selection if key == "lda" else selection.unlabelled())
        if components is not None:
            model.set_params(n_components=fitting.parsed(components))
        elif not any(setting.startswith("n_components") for setting in settings or ()):
            model.set_params(n_components=fitting.default_size(key, rows))
        model = fitting.fitted(model, rows, scale)
        del rows
        say(fitting.summary(model))
        outputs = engine.outputs(selection, model.transform, list(model.get_feature_names_out()))
        scatter = ScatterSample(selection)

        def then() -> None:
            if plot is not None:
                scatter.write(plot, f"{METHODS[key].name} of {Path(source.name).name}")
            if save is not None:
                model_file.save(model, save)

        write_table(outputs if plot is None else map(scatter.add, outputs), output, then)
    for path in filter(None, (output, save, plot)):
        say(f"Wrote {path}.")
