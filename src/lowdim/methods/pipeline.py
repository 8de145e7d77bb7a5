"""Several of our estimators in a row, as model files and the command hold them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from typing import Any

import sklearn.pipeline

from lowdim.core.arrays import Array, stack
from lowdim.core.blocks import spans
from lowdim.data.rows import Rows
from lowdim.methods.calls import OffersCalls
from lowdim.methods.monitor import CONFIDENCE, Monitor, rows_with_gaps, with_index_of


class Pipeline(OffersCalls, sklearn.pipeline.Pipeline):
    """scikit-learn's `Pipeline`, which also offers every call of its last step, such as `hotelling_t2`."""

    @property
    def _method(self) -> Any:
        return self.steps[-1][1]

    def _into_method(self, X: Any) -> Any:
        return self[:-1].transform(X) if len(self) > 1 else X

    def _out_of_method(self, X: Any) -> Any:
        return self[:-1].inverse_transform(X) if len(self) > 1 else X

    def _through_steps(self, name: str, call: Callable[..., Any]) -> Callable[..., Any]:
        if name != "diagnose":
            return super()._through_steps(name, call)

        @wraps(call)
        def diagnose(X: Any, confidence: float = CONFIDENCE, *, fitted: bool | None = None) -> Any:
            rows = rows_for_last(self, X)
            monitor = monitor_of(self, confidence, fitted=steps_of(self)[-1]._as_fitted(rows, fitted))
            return with_index_of(X, monitor.table(rows))

        return diagnose


def steps_of(model: Any) -> list[Any]:
    """The estimators of a pipeline, in order. Any other model is its own only step."""
    if not isinstance(model, sklearn.pipeline.Pipeline):
        return [model]
    present = [step for _, step in model.steps if step not in (None, "passthrough")]
    return [inner for step in present for inner in steps_of(step)]


def method_of(model: Any) -> Any:
    """The estimator that gives a model's coordinates, without the steps and preparation before it."""
    last = steps_of(model)[-1]
    return getattr(last, "model_", last)


def rows_after(step: Any, X: Any) -> Rows:
    """What a fitted step makes of the rows, with their labels. A stream stays a stream."""
    rows = step._rows(X, reset=False)
    place = partial(_in_blocks, step._frozen(step._place), rows.block_rows(step._work_per_row))
    with step._working(rows):
        after = rows.stepped(place, step._n_features_out, sparse=getattr(step, "_keeps_sparse", False))
    after.names = list(step.get_feature_names_out())
    return after


def rows_for_last(model: Any, X: Any) -> Rows:
    """The rows as they reach a model's last step, with any gaps that they still have."""
    *earlier, last = steps_of(model)
    for step in earlier:
        X = rows_after(step, X)
    return rows_with_gaps(last, X)


def monitor_of(model: Any, confidence: float, *, fitted: bool) -> Monitor:
    """The last step's limits, with its columns named as the step before it names them."""
    *earlier, last = steps_of(model)
    monitor = last._monitor(confidence, fitted=fitted)
    names = None
    for step in earlier:
        names = step.get_feature_names_out(names)
    return monitor if names is None else replace(monitor, names=names)


def _in_blocks(place: Any, size: int, X: Array) -> Array:
    return stack([place(X[span]) for span in spans(X.shape[0], size)])
