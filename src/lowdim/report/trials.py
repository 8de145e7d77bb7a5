"""One method's trial: fitted without the held-out rows, and scored on them."""

import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.utils import get_tags

from lowdim import metrics
from lowdim.core.arrays import Array, dense, nonzero_or_one, squared_lengths, to_host
from lowdim.methods.base import Reducer
from lowdim.methods.catalogue import METHODS, method_key
from lowdim.metrics import Curve, Score
from lowdim.report.study import Study

USUAL = ("pca", "lda", "ica", "kernel-pca", "mds", "isomap", "lle", "autoencoder")  # simplest first
SETTINGS = {"lle": {"method": "modified"}, "ica": {"algorithm": "picard"}}
NEIGHBORS = 10
THIN_ROWS = 3000  # with no more rows, the usual number of neighbours can reach across a fold
NETWORK_COLUMNS = 5000  # the autoencoder makes rows dense, so wider sparse data does not suit it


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
        unsuited = {
            "lda": study.classes is None,
            "autoencoder": issparse(study.X) and study.X.shape[1] > NETWORK_COLUMNS,
        }
        methods = [key for key in USUAL if not unsuited.get(key)]
    if isinstance(methods, str) or hasattr(methods, "fit") or hasattr(methods, "shape"):
        methods = [methods]
    pairs = (
        methods.items()
        if isinstance(methods, Mapping)
        else (m if isinstance(m, tuple) else (None, m) for m in methods)
    )
    found: dict[str, Any] = {}
    for name, method in pairs:
        if isinstance(method, str):
            key = method_key(method)
            most = study.classes.max() if key == "lda" and study.classes is not None else count
            method = METHODS[key].estimator()(int(min(count, most)), **SETTINGS.get(key, {}))
            if "random_state" in method.get_params():
                method.set_params(random_state=random_state)
            if key in ("isomap", "lle") and len(study.held) <= THIN_ROWS:
                method.set_params(n_neighbors="auto")
            elif key == "lle" and count > 6:
                method.set_params(n_neighbors=2 * count)
        name = stem = str(name or (type(method).__name__ if hasattr(method, "fit") else "Embedding"))
        while name in found:
            name = f"{stem} {len(found) + 1}"
        found[name] = method
    if not found:
        raise ValueError("methods is empty. Name at least one, or leave it as None.")
    return found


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
        if study.classes is None:
            raise ValueError("It needs class labels (y, or --label).")
        classes = study.classes[~study.held]
        model.fit(training if classes.min() >= 0 else training[classes >= 0], classes[classes >= 0])
    else:
        model.fit(training)
    return model, np.asarray(dense(model.transform(shown)), float), True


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
