"""Rows that are not observations: notes, and totals or other summaries of the rest."""

import re
from collections.abc import Iterable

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
ROUNDED_PARTS = 1e-3  # how far a summary may be off if it was taken before the other rows were rounded
NAMES = ("min", "max")  # people are called so too

_KINDS = {
    "sum": (*SUM_WORDS, "sum", "all"),
    "mean": ("mean", "average", "avg", "mittelwert", "moyenne"),
    "sd": ("sd", "std", "stdev", "std dev", "standard deviation"),
    "median": ("median",),
    "min": ("min", "minimum"),
    "max": ("max", "maximum"),
}
SUMMARIES = {word: kind for kind, words in _KINDS.items() for word in words}


def is_note(text: str, *, alone: bool) -> bool:
    """Whether the only text of a row is a note. Standing `alone`, in a short or last row, any sentence is."""
    return bool(NOTE.match(text)) or (alone and sum(map(str.isalpha, text.split())) >= SENTENCE_WORDS)


def summary_word(labels: list[str]) -> str | None:
    """The word that a row's text cells call it by, if it is one for a summary; "" if they are all blank."""
    words = [label.strip().rstrip(":").lower() for label in labels]
    word = next((word for word in words if word in SUMMARIES), None if any(words) else "")
    described = any(other and other not in SUMMARIES for other in words)
    return None if word in NAMES and described else word


def summarises(row: np.ndarray, word: str, others: Iterable[np.ndarray]) -> bool:
    """Whether every number in the row is that summary of the other rows, which come in blocks.

    It may be rounded. A row with no label must be their exact sum.
    """
    kind = SUMMARIES[word or "sum"]
    decimals = np.array([len(f"{value:.12f}".rstrip("0").partition(".")[2]) for value in row])
    slack = 0.5 * 0.1**decimals if word else 1e-9 * np.abs(row)
    if word and kind in ("sum", "mean", "sd"):
        slack = np.maximum(slack, ROUNDED_PARTS * np.abs(row))

    count, nonzero, total, squares, below, above = np.zeros((6, len(row)))
    origin = np.full(len(row), np.nan)  # a value of each column, so that the squares keep their digits
    for block in others:
        origin = np.where(np.isnan(origin), np.fmax.reduce(block, initial=np.nan), origin)
        count += (~np.isnan(block)).sum(axis=0)
        nonzero += (np.abs(block) > 0).sum(axis=0)
        total += np.nansum(block, axis=0)
        squares += np.nansum((block - origin) ** 2, axis=0)
        below += (block < row - slack).sum(axis=0)
        above += (block > row + slack).sum(axis=0)
    near = count - below - above
    with np.errstate(all="ignore"):
        mean = total / count
        deviation = np.sqrt(np.maximum(0, squares - count * (mean - origin) ** 2) / (count - 1))
        agrees = {
            "sum": np.abs(row - total) <= slack,
            "mean": np.abs(row - mean) <= slack,
            "sd": np.abs(row - deviation) <= slack,
            "median": np.maximum(below, above) <= count / 2,
            "min": (below == 0) & (near > 0),
            "max": (above == 0) & (near > 0),
        }[kind]
    filled = ~np.isnan(row)
    if word:
        telling = count.max() > 1 and 2 * filled.sum() >= (count > 0).sum()
    else:
        telling = (filled & (nonzero >= LEAST_SUMMED) & (row != 0)).sum() > 1
    return bool(telling and agrees[filled].all())
