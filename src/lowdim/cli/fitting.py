"""From a command's flags to a fitted model, and a few lines about it."""

import ast
from typing import Any

import numpy as np

from lowdim.cli.options import say
from lowdim.core.checks import listing
from lowdim.data.rows import BadCell, Requirements, Rows
from lowdim.methods.catalogue import METHODS

FIND_THEIR_OWN_SIZE = ("bayesian-pca", "ksvd", "dictionary-learning")
WORDS = {"true": True, "false": False, "none": None}


def parsed(text: str) -> Any:
    """A number, list, true, false or none; anything else is a word."""
    try:
        return WORDS[text.lower()] if text.lower() in WORDS else ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def configured(key: str, settings: list[str] | None, **parameters: Any) -> Any:
    model = METHODS[key].estimator()()
    for setting in settings or ():
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise ValueError(f'--set needs NAME=VALUE, not "{setting}".')
        parameters[name] = parsed(value)
    if unknown := set(parameters) - set(model.get_params()):
        raise ValueError(
            f'{METHODS[key].name} has no parameter "{min(unknown)}". It has: {", ".join(model.get_params())}.'
        )
    return model.set_params(**parameters)


def default_size(key: str, rows: Rows) -> int | None:
    if key in FIND_THEIR_OWN_SIZE:
        return None
    most = rows.n_columns - (key == "ppca")
    if key == "lda":
        most = min(most, len(rows.requiring(Requirements(gaps=True)).reduce(_classes, np.union1d)) - 1)
    return max(1, min(2, most))


def _classes(block: Any) -> np.ndarray:
    return np.unique(block.y if block.weight is None else block.y[block.weight > 0])


def fitted(model: Any, rows: Rows, scale: bool) -> Any:
    """Fit, scaling if asked. If there turn out to be gaps, say so and deal with them."""
    from lowdim.methods.prepared import Prepared

    if scale and "scale" in model.get_params():
        model, scale = model.set_params(scale=True), False
    try:
        return (Prepared(model, scale=True) if scale else model).fit(rows)
    except BadCell as cell:
        if not cell.is_gap or "precomputed" in (getattr(model, "metric", ""), getattr(model, "kernel", "")):
            raise
    name, size = type(model).__name__, model.n_components
    if name == "PCA" and not (
        model.whiten or model.rotation or isinstance(size, float) or size in (None, rows.n_columns)
    ):
        key, size = ("bayesian-pca", None) if size == "auto" else ("ppca", size)
        say(
            "The table has missing values, "
            f"so {METHODS[key].name} (probabilistic PCA) is used in place of PCA."
        )
        return configured(key, None, n_components=size, scale=model.scale, n_jobs=model.n_jobs).fit(rows)
    say(f"The table has missing values, which {name} cannot take, so they are first filled by Bayesian PCA.")
    return Prepared(model, fill=True, scale=scale).fit(rows)


def summary(model: Any) -> str:
    model = getattr(model, "model_", model)
    name, facts = type(model).__name__, []
    if hasattr(model, "explained_variance_ratio_"):
        shares = model.explained_variance_ratio_
        of = "the separation between classes" if name == "LDA" else "the variance"
        facts.append(f"keeping {shares.sum():.1%} of {of} ({listing([f'{share:.1%}' for share in shares])})")
    if hasattr(model, "stress_"):
        facts.append(f"stress {model.stress_:.4f}")
    if hasattr(model, "residual_variance_"):
        facts.append(f"residual variance {model.residual_variance_[-1]:.4f}")
    if hasattr(model, "n_landmarks_"):
        facts.append("exact" if model.n_landmarks_ is None else f"through {model.n_landmarks_:,} landmarks")
    return ", ".join([f"{name}: {model.n_components_} component(s)", *facts]) + "."
