"""The Python and the command that give each result again."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lowdim.files.tables.answers import loosely
from lowdim.files.tables.coded import levels_of
from lowdim.methods.catalogue import key_of
from lowdim.methods.normalize import Normalize
from lowdim.report.study import Study
from lowdim.report.trials import Trial
from lowdim.workflow.selection import Selection
from lowdim.workflow.source import Source

LISTED_COLUMNS = 20  # with more, the Python names those to leave out


@dataclass(frozen=True)
class Origin:
    """Where the data came from: a title, the command's arguments, and Python that sets X and y."""

    title: str = "your data"
    arguments: tuple[str, ...] = ("DATA",)
    loading: str = ""


def origin_of(
    name: str, source: Source, selection: Selection, step: Normalize | None = None, orders: Sequence[str] = ()
) -> Origin:
    """How to read the file `name` again as `source` read it, with these scales of answers and this step."""
    options = source.options
    reading = {key: getattr(options, key) for key in ("sep", "decimal", "encoding", "header", "sheet")}
    reading["na"] = list(options.na) or None
    flags = _flags(
        reading | {"columns": list(options.numeric), "drop": list(options.text), "label": source.label}
    )
    keywords = "".join(f", {key}={value!r}" for key, value in reading.items() if value is not None)
    lines = [f"table = lowdim.read_table({name!r}{keywords})", f"X = {_data_of(selection, source.transpose)}"]
    if selection.label is not None:
        lines.append(f"y = table[{selection.table.names[selection.label]!r}]")
    if source.transpose:
        flags.append("--transpose")
    if orders:
        flags += _flags({"order": list(orders)})
        lines += _answers_as_numbers(selection)
    if step is not None:
        flags += _flags({"normalize": step.kind, "top-columns": step.top_columns})
        kept = "" if step.top_columns is None else f", top_columns={step.top_columns}"
        lines.append(f"X = lowdim.Normalize({step.kind!r}{kept}).fit_transform(X)")
    return Origin("standard input" if name == "-" else name, (name, *flags), "\n".join(lines))


def _answers_as_numbers(selection: Selection) -> list[str]:
    """Python that turns the columns of each scale into 1, 2, 3... Case and spacing do not count."""
    columns: dict[tuple[str, ...], list[str]] = {}
    levels = levels_of(selection.table, selection.used) or []
    for name, scale in zip(selection.named(selection.used), levels, strict=False):
        if scale is not None:
            columns.setdefault(scale.words, []).append(name)
    lines = ["X = X.copy()"]
    for words, names in columns.items():
        numbers = {loosely(word): number for number, word in enumerate(words, 1)}
        lines += [
            f"scale = {numbers!r}",
            f"for name in {names!r}:",
            '    X[name] = [scale.get("".join(str(word).casefold().split())) for word in X[name]]',
        ]
    return lines


def _flags(options: dict[str, Any]) -> list[str]:
    words = []
    for key, given in options.items():
        for value in given if isinstance(given, list) else [given]:
            if str(value).startswith("-"):  # alone, it would be read as a flag
                words.append(f"--{key}={value}")
            elif value is not None:
                words += [f"--{key}", str(value)]
    return words


def _data_of(selection: Selection, transpose: bool) -> str:
    if transpose:
        return 'table.select_dtypes("number").T.to_numpy()'
    if len(selection.used) <= min(LISTED_COLUMNS, len(selection.passed)):
        return f"table[{selection.named(selection.used)!r}]"
    return f"table.drop(columns={selection.named(selection.passed)!r})" if selection.passed else "table"


def preamble(origin: Origin, study: Study) -> str:
    lines = ["import lowdim", origin.loading]
    lines += ["X = lowdim.BayesianPCA(scale=True).fit(X).impute(X)"] * bool(study.missing)
    lines += ["X = X / lowdim.PCA(1, scale=True).fit(X).scale_"] * study.scaled
    return "\n".join(filter(None, lines))


def recipe(trial: Trial, origin: Origin, study: Study) -> tuple[str, str]:
    """A line of Python and a command; either is empty if there is none."""
    model = trial.model
    if model is None:
        return "", ""
    if (key := key_of(model)) is None:
        return f"Z = {' '.join(repr(model).split())}.fit_transform(X)", ""
    given, usual = model.get_params(), type(model)().get_params()
    count = given.pop("n_components")
    changed = {name: value for name, value in given.items() if repr(value) != repr(usual[name])}
    call = ", ".join([repr(count), *(f"{name}={value!r}" for name, value in changed.items())])
    words = ["lowdim", "reduce", *origin.arguments, "-m", key, "-k", str(count), *["--scale"] * study.scaled]
    if model._requirements().target and "--label" not in words:
        words += ["--label", "COLUMN"]
    for name, value in changed.items():
        words += ["--set", f"{name}={value}"]
    data = "X, y" if model._requirements().target else "X"
    return f"Z = lowdim.{type(model).__name__}({call}).fit_transform({data})", shlex.join(words)
