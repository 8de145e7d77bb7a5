"""`lowdim reduce`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from lowdim.cli import options as shared
from lowdim.cli.options import say
from lowdim.cli.steps import Methods, Normalize, Prefix, TopColumns, methods_in
from lowdim.cli.transform import FlagOutliers


def reduce(
    data: shared.Data,
    method: Methods = "pca",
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
    normalize: Normalize = None,
    top_columns: TopColumns = None,
    order: Annotated[
        list[str] | None,
        Option(metavar="A,B,C", help="Answers from least to most. Columns of them are used as 1, 2, 3..."),
    ] = None,
    label: shared.Label = None,
    settings: shared.Settings = None,
    output: shared.Output = None,
    prefix: Prefix = None,
    save: Annotated[
        Path | None, Option(metavar="MODEL", help="Save the model, for lowdim transform.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE.html", help="Draw the first two coordinates.")] = None,
    distances: Annotated[bool, Option("--distances", help="DATA is a square matrix of distances.")] = False,
    outliers: FlagOutliers = False,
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
      lowdim reduce cells.h5ad --normalize counts --top-columns 2000 -m pca:50,umap -o map.h5ad
      lowdim reduce roads.csv -m mds --distances
    """
    from lowdim.cli.files import check_files
    from lowdim.files.h5ad import is_h5ad
    from lowdim.files.writing import write_table
    from lowdim.models import model_file
    from lowdim.report.scatter import ScatterSample
    from lowdim.workflow import fitting, steps
    from lowdim.workflow.distances import select_distances
    from lowdim.workflow.outliers import Outliers, expect_limits
    from lowdim.workflow.outputs import appended
    from lowdim.workflow.scanpy_layout import write_embedded
    from lowdim.workflow.words import select_with_words

    check_files([data], output, save, page=plot, scores=True)
    parameters = shared.parameters_of(settings)
    if components is not None:
        parameters["n_components"] = shared.parsed(components)
    stages = steps.stages_of(methods_in(method), parameters, computing.device)
    plan = steps.Plan(stages, steps.normalizer(normalize, top_columns), scale)
    if plan.supervised and label is None:
        wanted = "classes" if plan.target == "classes" else "values to predict"
        needy = type(plan.supervised.model).__name__
        raise ValueError(f"{needy} needs {wanted}. Name their column with --label.")
    if outliers:
        expect_limits(stages[-1].model)
    categories = plan.first._traits.categories
    if categories and plan.normalize:
        raise ValueError("--normalize and --top-columns are for numbers, and this method takes categories.")
    if distances:
        if plan.normalize or order:
            raise ValueError("--distances cannot be used with --normalize, --top-columns or --order.")
        fitting.expect_distances(plan.first, scale)
    with computing.open() as engine, reading.open(data, label) as source:
        if distances:
            selection = select_distances(source)
        else:
            selection = select_with_words(
                source, order or (), categories=categories, units_matter=plan.units_matter
            )
        say(*selection.description())
        model = steps.fitted_plan(plan, engine.rows(selection, labelled=plan.target is not None), say)
        steps.name_columns(model, prefix)
        judge = Outliers.of(model, fitted=True) if outliers else None
        outputs = appended(engine, selection, model.transform, steps.coordinate_names(model), judge)
        scatter = ScatterSample(selection)

        def then() -> None:
            if plot is not None:
                scatter.write(plot, f"{plan.name} of {Path(source.name).name}")
            if save is not None:
                model_file.save(model, save)

        if output is not None and is_h5ad(output):
            write_embedded(
                engine, selection, model, output, then, None if plot is None else scatter.add, judge
            )
        else:
            write_table(outputs if plot is None else map(scatter.add, outputs), output, then)
    if judge:
        say(judge.summary())
    shared.say_written(output, save, plot)
