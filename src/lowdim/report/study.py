"""The data of a comparison: made ready, and split into rows to fit on and rows to judge by."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from lowdim.core.arrays import Array, cast, scale_columns, to_host
from lowdim.core.checks import enough_rows
from lowdim.data.fingerprints import fingerprints
from lowdim.data.rows import ArrayRows, Requirements, Rows, sample_positions
from lowdim.data.sources import as_rows
from lowdim.files.tables.hints import unlike_units
from lowdim.linalg.centred import Centring
from lowdim.linalg.eigen import top_eigenpairs
from lowdim.linalg.observed_moments import observed_moments
from lowdim.methods.latent.bayesian_pca import BayesianPCA
from lowdim.methods.traits import DataShape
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
        if self.labels is None or is_continuous(self.labels):
            return None
        codes, distinct = pd.factorize(self.labels)
        return codes if 1 < len(distinct) <= len(codes) / 2 else None

    @cached_property
    def shape(self) -> DataShape:
        n_classes = None if self.classes is None else int(self.classes.max()) + 1
        return DataShape(len(self.held), len(self.columns), n_classes, issparse(self.X))


def study_of(X: Any, y: Any, names: Any, scale: bool, rng: np.random.Generator) -> Study:
    cautions: list[str] = []
    if isinstance(X, pd.DataFrame):
        names = X.index if names is None else names
        X, y = _numbers_and_labels(X, y, cautions)
    rows = as_rows(X, Requirements("compare", gaps=True))
    enough_rows(rows.n_rows, LEAST_ROWS)
    positions, values = _sample(rows, rng)
    columns = (
        [f"column {i}" for i in range(rows.n_columns)] if rows.names is None else list(map(str, rows.names))
    )
    labels = None
    if y is not None:
        labels = pd.Series(
            _one_each("y", y, rows).ravel()[positions], name=getattr(y, "name", None) or "label"
        )
    names = positions if names is None else _one_each("names", names, rows)[positions]

    held = _held_out(values, rng)
    shown = _shown(held, rng)
    given = ArrayRows(values, Requirements(gaps=True))
    given.names = rows.names
    observed = observed_moments(given)
    if observed.missing:
        values = BayesianPCA(scale=True).fit(values[np.flatnonzero(~held)]).impute(values)
        cautions.append(_filling_caution(observed.missing, values))
    X = cast(_standardised(values, observed), rows.dtype) if scale else values
    if not scale and (units := unlike_units(columns, observed.deviations * ~observed.constant)):
        cautions.append(
            f"{units} If the columns are in different units, compare again with scaling "
            "(--scale, scale=True)."
        )
    return Study(
        X,
        labels,
        names,
        columns,
        positions,
        rows.n_rows,
        held,
        shown,
        values[shown],
        observed.missing,
        scale,
        cautions,
    )


def _numbers_and_labels(frame: pd.DataFrame, y: Any, cautions: list[str]) -> tuple[pd.DataFrame, Any]:
    if isinstance(y, str):
        frame, y = frame.drop(columns=y), frame[y]
    if words := [name for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]:
        cautions.append(f"Columns that are not numeric were left out: {', '.join(map(str, words))}.")
        frame = frame.drop(columns=words)
    return frame, y


def _sample(rows: Rows, rng: np.random.Generator) -> tuple[np.ndarray, Array]:
    """The positions and values of the rows to study: all, if they are in memory."""
    most = rows.n_rows if rows.resident else max(SHOWN_ROWS, MOST_CELLS // 4 // rows.n_columns)
    positions = sample_positions(rows.n_rows, most, rng)
    return positions, to_host(rows.whole() if rows.resident else rows.take(positions))


def _one_each(name: str, given: Any, rows: Rows) -> np.ndarray:
    if isinstance(given, str) or len(given) != rows.n_rows:
        raise ValueError(f"{name} needs one value for each of the {rows.n_rows:,} rows.")
    return np.asarray(to_host(given))


def _shown(held: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Every held-out row, and a sample of the rest."""
    rest = np.flatnonzero(~held)
    return np.union1d(np.flatnonzero(held), rest[sample_positions(len(rest), SHOWN_ROWS - held.sum(), rng)])


def _filling_caution(missing: int, values: Array) -> str:
    share = missing / np.prod(values.shape)
    caution = f"{missing:,} cells ({share:.1%}) were missing, and were filled by Bayesian PCA."
    return f"{caution} So many filled cells flatter the linear methods." if share > MANY_GAPS else caution


def _standardised(values: Array, observed: Any) -> Array:
    if issparse(values):  # centring would fill it in
        return scale_columns(values, 1 / observed.deviations)
    return (values - observed.mean) / observed.deviations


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
