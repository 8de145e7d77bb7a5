"""The one loop of every iterative solver: stopping rule, history, progress and the warning."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from lowdim.core.caveats import warn
from lowdim.core.checks import number, whole_number
from lowdim.core.progress import progress

S = TypeVar("S")


@dataclass(frozen=True)
class Step(Generic[S]):
    """What a solver yields each round. `change` is free of units and falls to zero at a solution."""

    state: S
    value: float
    change: float


@dataclass(frozen=True)
class Run(Generic[S]):
    state: S
    history: np.ndarray
    converged: bool


def iterate(
    steps: Iterable[Step[S]], name: str, max_iter: int, tol: float, *, must_converge: bool = True
) -> Run[S]:
    """Take steps until one changes less than `tol`, or until `max_iter`."""
    max_iter, tol = whole_number("max_iter", max_iter), number("tol", tol)
    history = []
    for step in progress(islice(steps, max_iter), name, max_iter):
        history.append(step.value)
        if step.change <= tol:
            break
    converged = bool(step.change <= tol)
    if must_converge and not converged:
        warn_unconverged(name, len(history), step.change, tol)
    return Run(step.state, np.array(history), converged)


def warn_unconverged(name: str, count: int, change: float, tol: float) -> None:
    warn(
        f"{name} did not converge in {count} iterations: the last change was {change:.2g}, "
        f"against tol={tol:g}. Raise max_iter or tol.",
        ConvergenceWarning,
    )
