"""Cholesky factorisation of a sparse matrix within its envelope (George and Liu 1981, chapter 4).

Reordered by reverse Cuthill–McKee, each row's entries lie near the diagonal, and the factor fills only the
gap between. It is worked out in dense panels of rows, so it runs at the speed of BLAS, its cost is known
beforehand, and Ctrl-C is heard between any two products.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky, cholesky_banded
from scipy.linalg.blas import dtrsm, dtrsv
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from lowdim.core.progress import progress

PANEL_ROWS = 96  # fewer leave BLAS idle; more fill a narrow envelope with zeros
BRIEF_OPERATIONS = 1e10  # under a second's work, which may go to LAPACK in one call, deaf to Ctrl-C


@dataclass(frozen=True)
class Envelope:
    """An order of the rows, and the first column that each panel of them reaches."""

    order: np.ndarray
    firsts: np.ndarray

    @classmethod
    def of(cls, matrix: csr_array) -> "Envelope":
        order = reverse_cuthill_mckee(matrix, symmetric_mode=True)
        place = np.argsort(order).astype(matrix.indices.dtype)
        reach, filled = place.copy(), np.diff(matrix.indptr) > 0
        reach[filled] = np.minimum.reduceat(place[matrix.indices], matrix.indptr[:-1][filled])
        reach = np.minimum(reach, place)[order]
        return cls(order, np.minimum.reduceat(reach, np.arange(0, len(order), PANEL_ROWS)))

    @property
    def _widths(self) -> np.ndarray:
        return PANEL_ROWS * np.arange(1.0, len(self.firsts) + 1) - self.firsts

    @property
    def is_narrow(self) -> bool:
        """Whether the whole band, as wide as the widest panel, is factorised in a moment."""
        return bool(len(self.order) * self._widths.max() ** 2 <= BRIEF_OPERATIONS)

    @property
    def n_bytes(self) -> float:
        return 8 * PANEL_ROWS * float(self._widths.sum())

    @property
    def operations(self) -> float:
        return PANEL_ROWS * float((self._widths**2).sum())


class BandCholesky:
    """The factor of `matrix` + `shift`·I by LAPACK, which is quicker than panels on a narrow envelope."""

    def __init__(self, matrix: csr_array, envelope: Envelope, shift: float) -> None:
        self._order, self._place = envelope.order, np.argsort(envelope.order)
        entries = matrix.tocoo()
        column = self._place[entries.col]
        below = self._place[entries.row] - column
        lower = below >= 0
        band = np.zeros((below.max() + 1, len(self._order)), order="F")
        band[below[lower], column[lower]] = entries.data[lower]
        band[0] += shift
        self._factor = cholesky_banded(band, lower=True, overwrite_ab=True, check_finite=False)

    def solve(self, vector: np.ndarray) -> np.ndarray:
        return cho_solve_banded((self._factor, True), vector[self._order], check_finite=False)[self._place]


@dataclass(frozen=True)
class Panel:
    """Rows of the factor: the part from column `first` up to the diagonal block, and that block."""

    first: int
    rows: slice
    left: np.ndarray
    diagonal: np.ndarray


class PanelCholesky:
    """The factor of `matrix` + `shift`·I."""

    def __init__(self, matrix: csr_array, envelope: Envelope, shift: float) -> None:
        self._order, self._place = envelope.order, np.argsort(envelope.order)
        self._panels: list[Panel] = []
        ordered = matrix[self._order]
        for index in progress(range(len(envelope.firsts)), "Factorising", len(envelope.firsts)):
            rows = slice(index * PANEL_ROWS, min((index + 1) * PANEL_ROWS, len(self._order)))
            first = int(envelope.firsts[index])
            entries = self._entries(ordered, first, rows)
            self._panels.append(self._eliminated(entries, first, rows, shift))

    def _entries(self, ordered: csr_array, first: int, rows: slice) -> np.ndarray:
        """These rows, dense, from column `first` to the end of their diagonal block."""
        starts = ordered.indptr[rows.start : rows.stop + 1]
        own = slice(starts[0], starts[-1])
        row = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        column = self._place[ordered.indices[own]]
        inside = column < rows.stop
        entries = np.zeros((len(starts) - 1, rows.stop - first), order="F")
        entries[row[inside], column[inside] - first] = ordered.data[own][inside]
        return entries

    def _eliminated(self, entries: np.ndarray, first: int, rows: slice, shift: float) -> Panel:
        left, diagonal = np.hsplit(entries, [rows.start - first])
        for above in self._panels[first // PANEL_ROWS :]:
            skipped = max(0, first - above.rows.start)  # rows of the panel above that this one does not reach
            start = above.rows.start + skipped
            block = left[:, start - first : above.rows.stop - first]
            if not skipped:
                shared = max(first, above.first)
                block -= (above.left[:, shared - above.first :] @ left[:, shared - first : start - first].T).T
            block[:] = dtrsm(1.0, above.diagonal[skipped:, skipped:], block, side=1, lower=1, trans_a=1)
        diagonal -= left @ left.T
        diagonal[np.diag_indices_from(diagonal)] += shift
        diagonal[:] = cholesky(diagonal, lower=True, check_finite=False)
        return Panel(first, rows, left, diagonal)

    def solve(self, vector: np.ndarray) -> np.ndarray:
        x = vector[self._order]
        for panel in self._panels:
            known = panel.left @ x[panel.first : panel.rows.start]
            x[panel.rows] = dtrsv(panel.diagonal, x[panel.rows] - known, lower=1)
        for panel in reversed(self._panels):
            x[panel.rows] = dtrsv(panel.diagonal, x[panel.rows], lower=1, trans=1)
            x[panel.first : panel.rows.start] -= x[panel.rows] @ panel.left
        return x[self._place]
