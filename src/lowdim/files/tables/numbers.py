"""Numbers as people type them: either decimal mark, thousands marks, and marks for a missing value."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_WORDS = ("", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "\\n", "none", "missing")
MISSING = (*_WORDS, "?", "-", "--", "---", "–", "—", ".", "..", "...", "…", "*", "**", "***", "****")


def _pattern(decimal: str) -> str:
    point, group = re.escape(decimal), "[.]" if decimal == "," else "[,]"
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:{group}[0-9]{{3}})+|(?:[ '’][0-9]{{3}})+))"
    return rf"^[-+]?(?:(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)$"


PATTERNS = {decimal: _pattern(decimal) for decimal in ".,"}
_EITHER = re.compile("|".join(PATTERNS.values()))


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().lower().replace("−", "-")


def _tidy_all(cells: pa.Array) -> pa.Array:
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "−", "-")
    return pc.utf8_lower(pc.utf8_trim_whitespace(cells))


class Numerals:
    def __init__(self, na: Sequence[str]) -> None:
        self._marks = frozenset(map(_tidy, (*MISSING, *na)))
        self.sentinels = [
            float(mark) for mark in map(_tidy, na) if re.match(PATTERNS["."], mark) and "," not in mark
        ]

    def kind(self, cell: str) -> str:
        """ "gap", "number" or "word"."""
        cell = _tidy(cell)
        return "number" if _EITHER.match(cell) else "gap" if cell in self._marks else "word"

    def _missing(self, tidy: pa.Array) -> pa.Array:
        return pc.is_in(tidy, pa.array(sorted(self._marks)))

    def classify(self, cells: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whether each cell is present, is a number with a decimal point, and is one with a decimal comma."""
        tidy = _tidy_all(cells)
        present = ~np.asarray(self._missing(tidy))
        point, comma = (np.asarray(pc.match_substring_regex(tidy, PATTERNS[mark])) & present for mark in ".,")
        return present, point, comma

    def plain(self, cells: pa.Array, decimal: str) -> tuple[pa.Array, np.ndarray]:
        """The cells as plain numerals with null for gaps, and the positions of any that are neither."""
        tidy = _tidy_all(cells)
        missing = self._missing(tidy)
        good = pc.and_not(pc.match_substring_regex(tidy, PATTERNS[decimal]), missing)
        tidy = pc.replace_substring_regex(tidy, r"^\+|[ '’.]" if decimal == "," else r"^\+|[ '’,]", "")
        tidy = pc.replace_substring(tidy, ",", ".")
        return pc.if_else(good, tidy, None), np.flatnonzero(~np.asarray(pc.or_(good, missing)))

    def values(self, cells: pa.Array, decimal: str) -> tuple[np.ndarray, np.ndarray]:
        """The cells as floats, and the positions of any that are neither numbers nor gaps."""
        if decimal == ".":
            with suppress(pa.ArrowInvalid):  # most columns need no tidying, and a cast is far faster
                gaps = pc.is_in(cells, pa.array(["", "NA"]))
                numbers = pc.cast(pc.if_else(gaps, None, cells) if gaps.true_count else cells, pa.float64())
                return self.without_sentinels(np.asarray(numbers)), np.zeros(0, int)
        numerals, words = self.plain(cells, decimal)
        return self.without_sentinels(np.asarray(pc.cast(numerals, pa.float64()))), words

    def without_sentinels(self, values: np.ndarray) -> np.ndarray:
        if not self.sentinels:
            return values
        marks = self.sentinels + [-np.inf] * (np.inf in self.sentinels)
        return np.where(np.isin(values, np.array(marks, np.result_type(values, np.float32))), np.nan, values)
