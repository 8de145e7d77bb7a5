"""A measure's value, with its uncertainty and its value for each row."""

from typing import Any, Self

import numpy as np


class Score(float):
    """The value of a measure: a float that also has a standard error and a value for each row.

    Each parameter but `value` is kept as an attribute.

    Parameters
    ----------
    value : float
        The measure itself.
    rows : ndarray of shape (n_scored,) or None, default=None
        The positions of the rows that were scored.
    per_row : ndarray of shape (n_scored,) or None, default=None
        The score of each of those rows.
    standard_error : float, default=0.0
        The uncertainty that comes from scoring only those rows; 0 if all were scored.

    Examples
    --------
    >>> import numpy as np
    >>> from lowdim import metrics
    >>> X = np.random.default_rng(0).normal(size=(200, 3)) * [5, 3, 0.5]
    >>> score = metrics.trustworthiness(X, X[:, :1], n_samples=50)
    >>> score.per_row.shape, score.standard_error > 0
    ((50,), True)
    """

    rows: np.ndarray
    per_row: np.ndarray
    standard_error: float

    def __new__(
        cls, value: float, rows: Any = None, per_row: Any = None, standard_error: float = 0.0
    ) -> Self:
        score = super().__new__(cls, value)
        score.rows, score.per_row, score.standard_error = rows, per_row, float(standard_error)
        return score


def sampling_error(values: np.ndarray, total: int) -> float:
    """The standard error of the mean of a sample, drawn without replacement from `total`."""
    if len(values) >= total:
        return 0.0
    return float(values.std(ddof=1) * np.sqrt(1 / len(values) - 1 / total)) if len(values) > 1 else np.nan


def mean_score(per_row: np.ndarray, rows: np.ndarray, total: int) -> Score:
    return Score(per_row.mean(), rows, per_row, sampling_error(per_row, total))
