"""Rows that are not observations: notes, and totals or other summaries of the rest."""

import re
from collections.abc import Callable

import numpy as np

NOTE = re.compile(
    r"\s*(#(?!\d)|\*+ ?\w|©|```|\(?(sources?|notes?|quellen?|fuentes?|fonte|notas?|bron|copyright)\s*:"
    r"|copyright\b|(last updated|generated|downloaded|exported|retrieved|data from)\b.)",
    re.IGNORECASE,
)
SENTENCE_WORDS = 5
SUM_WORDS = ("total", "totals", "grand total", "summe", "gesamt", "totale", "totaal")
END_ROWS = 6  # summaries are looked for in this many rows at the end, and in the first
LEAST_SUMMED = 3  # a row with no label is taken for a sum only of this many rows


def _deviations(values: np.ndarray) -> np.ndarray:
    return np.ma.std(values, axis=0, ddof=1)


_KINDS: dict[tuple[str, ...], Callable[[np.ndarray], np.ndarray]] = {
    (*SUM_WORDS, "sum", "all"): lambda values: values.sum(axis=0),
    ("mean", "average", "avg", "mittelwert", "moyenne"): lambda values: values.mean(axis=0),
    ("sd", "std", "stdev", "std dev", "standard deviation"): _deviations,
    ("median",): lambda values: np.ma.median(values, axis=0),
    ("min", "minimum"): lambda values: values.min(axis=0),
    ("max", "maximum"): lambda values: values.max(axis=0),
}
SUMMARIES = {word: summary for words, summary in _KINDS.items() for word in words}


def is_note(text: str, *, alone: bool) -> bool:
    """Whether the only text of a row is a note. Standing `alone`, in a short or last row, any sentence is."""
    return bool(NOTE.match(text)) or (alone and sum(map(str.isalpha, text.split())) >= SENTENCE_WORDS)


def summary_word(labels: list[str]) -> str | None:
    """The word that a row's text cells call it by, if it is one for a summary; "" if they are all blank."""
    words = [label.strip().rstrip(":").lower() for label in labels]
    return next((word for word in words if word in SUMMARIES), None if any(words) else "")


def summarises(row: np.ndarray, word: str, others: np.ndarray) -> bool:
    """Whether the row holds that summary of the others: rounded, or if it has no label their exact sum."""
    if len(others) < (2 if word else LEAST_SUMMED):
        return False
    wanted = np.ma.filled(SUMMARIES[word or "sum"](np.ma.masked_invalid(others)), np.nan)
    compared = ~np.isnan(row) & ~np.isnan(wanted)
    if not word:
        telling = compared & ((np.nan_to_num(others) != 0).sum(axis=0) >= LEAST_SUMMED) & (row != 0)
        return telling.sum() > 1 and np.allclose(row[compared], wanted[compared], rtol=1e-9, atol=0)
    decimals = np.array([len(f"{value:.12f}".rstrip("0").partition(".")[2]) for value in row[compared]])
    slack = np.maximum(1e-3 * np.abs(wanted[compared]), 0.5 * 0.1**decimals)
    return bool(compared.any() and (np.abs(row - wanted)[compared] <= slack).mean() >= 0.5)
