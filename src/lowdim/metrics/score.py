"""A measure's value, with its uncertainty and its value for each row."""

from typing import Any, Self

import numpy as np


class Score(float):
    """A float with more to say.

    Attributes
    ----------
    rows : array
        The positions of the rows that were scored.
    per_row : array
        The score of each of those.
    standard_error : float
        From scoring only those rows; 0 if all were scored.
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
