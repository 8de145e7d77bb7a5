"""The Python and the command that give each result again."""

import shlex
from dataclasses import dataclass

from lowdim.methods.base import Reducer
from lowdim.methods.catalogue import METHODS
from lowdim.report.study import Study
from lowdim.report.trials import Trial


@dataclass(frozen=True)
class Origin:
    """Where the data came from: a title, the command's arguments, and Python that sets X and y."""

    title: str = "your data"
    arguments: tuple[str, ...] = ("DATA",)
    loading: str = ""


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
    key = next((key for key, method in METHODS.items() if method.name == type(model).__name__), None)
    if key is None or not isinstance(model, Reducer):
        return f"Z = {' '.join(repr(model).split())}.fit_transform(X)", ""
    given, usual = model.get_params(), type(model)().get_params()
    count = given.pop("n_components")
    changed = {name: value for name, value in given.items() if repr(value) != repr(usual[name])}
    call = ", ".join([repr(count), *(f"{name}={value!r}" for name, value in changed.items())])
    words = ["lowdim", "reduce", *origin.arguments, "-m", key, "-k", str(count), *["--scale"] * study.scaled]
    if key == "lda" and "--label" not in words:
        words += ["--label", "COLUMN"]
    for name, value in changed.items():
        words += ["--set", f"{name}={value}"]
    return f"Z = lowdim.{type(model).__name__}({call}).fit_transform(X{', y' * (key == 'lda')})", shlex.join(
        words
    )
