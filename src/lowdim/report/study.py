"""The data of a comparison: made ready, and split into rows to fit on and rows to judge by."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from lowdim.core.arrays import Array, dense, to_host
from lowdim.core.checks import enough_rows
from lowdim.data.fingerprints import fingerprints
from lowdim.data.rows import ArrayRows, Requirements, sample_positions
from lowdim.data.sources import as_rows
from lowdim.files.tables.hints import unlike_units
from lowdim.linalg.centred import Centring
from lowdim.linalg.eigen import top_eigenpairs
from lowdim.linalg.observed_moments import observed_moments
from lowdim.methods.latent.bayesian_pca import BayesianPCA
from lowdim.report.figures import is_continuous

MOST_CELLS = 2**27  # of data that is not in memory, the sample that is studied
HELD_SHARE, MOST_HELD = 0.25, 1000
SHOWN_ROWS = 3000  # rows that are scored against each other and drawn
LEAST_ROWS = 12
MANY_GAPS = 0.1


@dataclass(frozen=True)
class Study:
    X: Array  # filled and scaled
    labels: pd.Series | None
    names: np.ndarray
    columns: list[str]
    positions: np.ndarray  # of the rows of X in the data given
    total: int
    held: np.ndarray  # whether each row of X is kept from the fits
    shown: np.ndarray  # positions in X; they include every held row
    shown_values: Array  # those rows before any scaling
    missing: int
    scaled: bool
    cautions: list[str]

    @cached_property
    def geometry(self) -> Array:
        """The shown rows, or for wide data a copy with the same distances in no more columns than rows."""
        rows = self.X[self.shown]
        if rows.shape[1] <= 2 * rows.shape[0]:
            return rows
        centring = Centring(np.asarray(rows.mean(axis=0, dtype=float)), np.ones(rows.shape[1]), float, True)
        pairs = top_eigenpairs(centring.gram(rows, None))
        return pairs.vectors * np.sqrt(np.maximum(pairs.values, 0))

    @property
    def judges(self) -> np.ndarray:
        """The held-out rows, as positions among those shown."""
        return np.flatnonzero(self.held[self.shown])

    @property
    def classes(self) -> np.ndarray | None:
        """A code for each row's class, −1 where it is missing; None if the labels are not classes."""
        if (
            self.labels is None
            or is_continuous(self.labels)
            or not 1 < self.labels.nunique() <= len(self.labels) / 2
        ):
            return None
        return pd.factorize(self.labels)[0]


def study_of(X: Any, y: Any, names: Any, scale: bool, rng: np.random.Generator) -> Study:
    index, cautions = X.index if isinstance(X, pd.DataFrame) else None, []
    if isinstance(X, pd.DataFrame):
        y, X = (X[y], X.drop(columns=y)) if isinstance(y, str) else (y, X)
        if words := [name for name, dtype in X.dtypes.items() if dtype.kind not in "biuf"]:
            cautions.append(f"Columns that are not numeric were left out: {', '.join(map(str, words))}.")
            X = X.drop(columns=words)
    rows = as_rows(X, Requirements("compare", gaps=True))
    enough_rows(rows.n_rows, LEAST_ROWS)
    positions = sample_positions(
        rows.n_rows, rows.n_rows if rows.resident else max(SHOWN_ROWS, MOST_CELLS // 4 // rows.n_columns), rng
    )
    values = to_host(rows.whole() if rows.resident else rows.take(positions))
    columns = (
        [f"column {i}" for i in range(rows.n_columns)] if rows.names is None else list(map(str, rows.names))
    )
    names = np.asarray(names if names is not None else index if index is not None else np.arange(rows.n_rows))
    for side, given in (("y", y), ("names", names)):
        if given is not None and (isinstance(given, str) or len(given) != rows.n_rows):
            raise ValueError(f"{side} needs one value for each of the {rows.n_rows:,} rows.")
    labels = (
        None
        if y is None
        else pd.Series(np.asarray(to_host(y)).ravel()[positions], name=getattr(y, "name", None) or "label")
    )

    held = _held_out(values, rng)
    rest = np.flatnonzero(~held)
    shown = np.union1d(np.flatnonzero(held), rest[sample_positions(len(rest), SHOWN_ROWS - held.sum(), rng)])
    given = ArrayRows(values, Requirements(gaps=True))
    given.names = rows.names
    observed = observed_moments(given)
    if observed.missing:
        values = BayesianPCA(scale=True).fit(values[rest]).impute(values)
        share = observed.missing / np.prod(values.shape)
        cautions.append(
            f"{observed.missing:,} cells ({share:.1%}) were missing, and were filled by Bayesian PCA."
            + " So many filled cells flatter the linear methods." * int(share > MANY_GAPS)
        )
    shown_values = values[shown]
    if scale and issparse(values):
        values = values.multiply(1 / observed.deviations).tocsr().astype(rows.dtype)
    elif scale:
        values = ((dense(values) - observed.mean) / observed.deviations).astype(rows.dtype)
    elif units := unlike_units(columns, observed.deviations * ~observed.constant):
        cautions.append(
            f"{units} If the columns are in different units, compare again with scaling (--scale, "
            "scale=True)."
        )
    return Study(
        values,
        labels,
        names[positions],
        columns,
        positions,
        rows.n_rows,
        held,
        shown,
        shown_values,
        observed.missing,
        scale,
        cautions,
    )


def _held_out(X: Array, rng: np.random.Generator) -> np.ndarray:
    """Copies of a row go to the same side, so that no method has seen a held-out row."""
    _, group, sizes = np.unique(fingerprints(X), return_inverse=True, return_counts=True)
    wanted, chosen, taken = min(MOST_HELD, HELD_SHARE * len(group)), [], 0
    for candidate in rng.permutation(len(sizes))[: 10 * MOST_HELD]:
        if taken + sizes[candidate] <= wanted:
            chosen.append(candidate)
            taken += sizes[candidate]
    if taken < 3:
        raise ValueError(f"The data has only {len(sizes)} distinct rows, too few to hold some out.")
    return np.isin(group, chosen)
