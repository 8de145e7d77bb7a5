"""One method's trial: fitted without the held-out rows, and scored on them."""

import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import get_tags

from lowdim import metrics
from lowdim.core.arrays import Array, dense, nonzero_or_one, squared_lengths, to_host
from lowdim.methods.base import Reducer
from lowdim.methods.catalogue import METHODS, method_key
from lowdim.methods.traits import DataShape
from lowdim.metrics import Curve, Score
from lowdim.report.study import Study

NEIGHBORS = 10  # of each row, in the local scores


@dataclass(frozen=True)
class Trial:
    name: str
    model: Any = None
    held_out: bool = False
    Y: np.ndarray | None = None  # of the shown rows
    scores: dict[str, Score] = field(default_factory=dict)
    curve: Curve | None = None
    trust: np.ndarray | None = None  # of each shown row
    seconds: float = np.nan
    notes: list[str] = field(default_factory=list)


def candidates(methods: Any, study: Study, count: int, random_state: Any) -> dict[str, Any]:
    """Estimators and finished embeddings, by the name to show."""
    if methods is None:
        shape = replace(study.shape, n_components=count)
        methods = [key for key, method in METHODS.items() if method.estimator()._suits(shape)]
    if isinstance(methods, str) or hasattr(methods, "fit") or hasattr(methods, "shape"):
        methods = [methods]
    if isinstance(methods, Mapping):
        methods = methods.items()
    found: dict[str, Any] = {}
    for entry in methods:
        name, method = entry if isinstance(entry, tuple) else (None, entry)
        if isinstance(method, str):
            method = _to_compare(method_key(method), study.shape, count, random_state)
        name = stem = str(name or (type(method).__name__ if hasattr(method, "fit") else "Embedding"))
        while name in found:
            name = f"{stem} {len(found) + 1}"
        found[name] = method
    if not found:
        raise ValueError("methods is empty. Name at least one, or leave it as None.")
    return found


def _to_compare(key: str, shape: DataShape, count: int, random_state: Any) -> Reducer:
    """One of our methods, with the settings that it proposes for such data."""
    kind = METHODS[key].estimator()
    size = min(count, kind._most_components(shape)) if kind._traits.target else count  # y may allow fewer
    model = kind(size, **kind._settings_to_compare(shape, count))
    return model.set_params(random_state=random_state) if "random_state" in model.get_params() else model


def run_trial(name: str, method: Any, study: Study, training: Array, shown: Array) -> Trial:
    """A failure of any kind becomes a trial with its reason and no scores."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            began = time.perf_counter()
            model, Y, held_out = _embedded(method, study, training, shown)
            seconds = np.nan if model is None else time.perf_counter() - began
            trust = metrics.trustworthiness(study.geometry, Y, _neighbors(shown), n_samples=None).per_row
            curve = metrics.rnx_curve(study.geometry, Y, n_samples=study.judges)
            scores = _scores(study, model if held_out else None, shown, Y, trust, curve)
        except Exception as error:
            return Trial(name, notes=[" ".join(str(error).split()) or type(error).__name__])
    notes = list(dict.fromkeys(str(w.message) for w in caught if issubclass(w.category, UserWarning)))
    if not held_out:
        notes.insert(
            0, "Not held out: it has seen the rows that it is scored on, so its scores may flatter it."
        )
    return Trial(name, model, held_out, Y, scores, curve, trust, seconds, notes)


def _neighbors(shown: Array) -> int:
    return int(min(NEIGHBORS, (shown.shape[0] - 1) // 3))


def _embedded(method: Any, study: Study, training: Array, shown: Array) -> tuple[Any, np.ndarray, bool]:
    if not hasattr(method, "fit"):
        Y = np.asarray(dense(to_host(method)), float)
        if len(Y) != study.total:
            raise ValueError(f"This embedding has {len(Y):,} rows, and the data {study.total:,}.")
        return None, Y.reshape(len(Y), -1)[study.positions[study.shown]], False
    model = clone(method, safe=False)
    if not hasattr(model, "transform"):
        return model, np.asarray(model.fit_transform(study.X), float)[study.shown], False
    if hasattr(model, "__sklearn_tags__") and get_tags(model).target_tags.required:
        y, known = _target(model, study)
        model.fit(training if known.all() else training[known], y[known])
    else:
        model.fit(training)
    return model, np.asarray(dense(model.transform(shown)), float), True


def _target(model: Any, study: Study) -> tuple[np.ndarray, np.ndarray]:
    """What the model needs as y for the training rows, and which of those rows have it."""
    if isinstance(model, Reducer) and model._requirements().target != "classes":
        if study.labels is None:
            raise ValueError("It needs values to predict (y, or --label).")
        values = pd.to_numeric(study.labels).to_numpy(float)[~study.held]
        return values, ~np.isnan(values)
    if study.classes is None:
        raise ValueError("It needs class labels (y, or --label).")
    classes = study.classes[~study.held]
    return classes, classes >= 0


def _scores(
    study: Study, model: Any, shown: Array, Y: np.ndarray, trust: np.ndarray, curve: Curve
) -> dict[str, Score]:
    judges, count = study.judges, _neighbors(shown)
    scores = {
        "trustworthiness": Score(trust[judges].mean(), judges, trust[judges]),
        "continuity": metrics.continuity(study.geometry, Y, count, n_samples=judges),
        "neighbors_kept": metrics.neighbors_kept(study.geometry, Y, count, n_samples=judges),
        "rnx_area": curve.area,
        "rank_correlation": metrics.rank_correlation(study.geometry, Y, n_samples=judges),
        "stress": metrics.stress(study.geometry, Y, n_samples=judges),
    }
    # Other libraries' inverses can be absent or take very long.
    if isinstance(model, Reducer) or (hasattr(model, "components_") and hasattr(model, "inverse_transform")):
        rows = dense(shown[judges]).astype(float)
        spread = nonzero_or_one(squared_lengths(rows - np.asarray(shown.mean(axis=0, dtype=float))).mean())
        scores["reconstruction_error"] = Score(
            metrics.reconstruction_error(rows, model.inverse_transform(Y[judges])) / spread
        )
    if study.classes is not None:
        classes = study.classes[study.shown]
        if (classes[judges] >= 0).any() and (classes >= 0).sum() > count:
            labels = np.where(classes >= 0, classes, np.nan)
            scores["label_accuracy"] = metrics.label_accuracy(Y, labels, min(5, count), n_samples=judges)
    return scores
