"""What a model predicts for each row, as columns beside its coordinates."""

from typing import Any

import pyarrow as pa

from lowdim.data.rows import Rows
from lowdim.methods.chains import method_of

PREDICTED = "predicted"


def predicts(model: Any) -> bool:
    """Whether its last method was fitted to predict values. A classifier only gives coordinates."""
    method = method_of(model)
    return hasattr(method, "_traits") and method._traits.target == "values" and hasattr(method, "predict")


def predictions(model: Any, rows: Rows) -> pa.Table:
    """A column for each target, such as predicted_octane."""
    predicted = model.predict(rows)
    columns = predicted.reshape(len(predicted), -1).T
    targets = getattr(method_of(model), "target_names_", None)
    if targets is None and len(columns) == 1:
        return pa.table([columns[0]], [PREDICTED])
    suffixes = range(1, len(columns) + 1) if targets is None else targets
    return pa.table(list(columns), [f"{PREDICTED}_{suffix}" for suffix in suffixes])


def is_prediction(name: str) -> bool:
    return name.partition("_")[0] == PREDICTED
