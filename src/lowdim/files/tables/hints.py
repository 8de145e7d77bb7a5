"""Columns that are numbers, but probably not measurements."""

import re

import numpy as np

from lowdim.core.checks import listing

IDENTIFIER = re.compile(
    r"(^|[\W_])(?i:id|idx|index|no|nr|key|zip|postcode|code|date)\.?$"
    r"|[a-z](ID|Id)$|(?i:^(patient|subject|participant|respondent|customer|sample)$"
    r"|^date\b|\b(sample|row|case|serial) ?_?number)$"
)
SENTINELS = (-9999, -999, -999.9, -200, -99, -99.9, 999, 9999, 99999, 999.9)
FAR = 3  # standard deviations beyond every other value
UNLIKE_UNITS = 30  # this ratio of spreads lets one column drown another
NEARLY_ALL, SOMEWHAT_WIDER = 0.9, 5  # and with this share of the variance, this ratio is enough
LONG_RUN = 8  # consecutive whole numbers that are not chance


def _are_dates(column: np.ndarray) -> bool:
    """Such as 20190106."""
    year, month, day = column // 10_000, column // 100 % 100, column % 100
    valid = (year > 1900) & (year < 2100) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return len(column) > 1 and bool(valid.all())


def _is_identifier(name: str, column: np.ndarray) -> bool:
    """Whether a column of whole numbers is named like one, or holds dates, row numbers or serial numbers."""
    if IDENTIFIER.search(name) or _are_dates(column[~np.isnan(column)]):
        return True
    if len(column) < LONG_RUN:
        return False
    row_numbers = (np.diff(column) == 1).mean() > NEARLY_ALL
    large_and_close = column.min() > max(1e5, 10 * np.ptp(column))
    return bool(row_numbers or (large_and_close and len(np.unique(column)) == len(column)))


def suspicions(names: list[str], values: np.ndarray) -> list[str]:
    """Sentences about row numbers, identifiers and numbers that may stand for a gap."""
    with np.errstate(invalid="ignore"):
        whole = np.flatnonzero(((values % 1 == 0) | np.isnan(values)).all(axis=0))
    identifiers = [f'"{names[i]}"' for i in whole if _is_identifier(names[i], values[:, i].astype(float))]
    marked = {}
    for mark in SENTINELS:
        for index in np.flatnonzero((values == mark).sum(axis=0) > 1):
            rest = values[(values[:, index] != mark) & ~np.isnan(values[:, index]), index]
            if len(rest) and (mark < 0 <= rest.min() or np.abs(rest - mark).min() > FAR * rest.std()):
                marked[mark] = names[index]
    notes = [
        f'{mark:g} stands far from the other values of "{name}". If it means missing, give --na={mark:g}.'
        for mark, name in marked.items()
    ]
    if identifiers:
        notes.append(
            f"Used as data, but like a row number, a date or an identifier: {listing(identifiers)}. "
            "--drop leaves a column out."
        )
    return notes


def unlike_units(names: list[str], spreads: np.ndarray) -> str | None:
    """A sentence, if one column's spread drowns that of the typical column."""
    varying = spreads[spreads > 0]
    if len(varying) < 2:
        return None
    typical = np.quantile(varying, 0.5, method="lower")
    ratio, share = varying.max() / typical, varying.max() ** 2 / (varying**2).sum()
    if ratio < (UNLIKE_UNITS if share < NEARLY_ALL else SOMEWHAT_WIDER):
        return None
    widest = names[int(np.nanargmax(spreads))]
    return f'"{widest}" spreads {ratio:,.0f} times as widely as the typical column, and will dominate.'
