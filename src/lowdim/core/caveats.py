"""Warnings that point at the line which called lowdim, whatever thread raised them."""

import inspect
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

Caveat = tuple[str, type[Warning]]

BETWEEN = ("lowdim", "sklearn", "joblib", "dask", "contextlib", "functools")  # frames below the caller's

_held: ContextVar[list[Caveat] | None] = ContextVar("lowdim_warnings", default=None)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    if (held := _held.get()) is not None:
        held.append((message, category))
        return
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in BETWEEN:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def holding_warnings(work: Callable[..., Any], *arguments: Any) -> tuple[Any, list[Caveat]]:
    """The result of `work`, and the warnings that it would have raised."""
    held: list[Caveat] = []
    token = _held.set(held)
    try:
        return work(*arguments), held
    finally:
        _held.reset(token)
