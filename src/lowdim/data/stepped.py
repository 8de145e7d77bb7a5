"""The rows that one step hands to the next, which checks them as it would any input."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lowdim.core.arrays import Array
from lowdim.data.rows import Block, Rows, T, _DerivedRows, add


def stepped(rows: Rows, work: Callable[[Array], Array], width: int, *, sparse: bool) -> Rows:
    """The rows after `work`, which gives `width` columns and may keep a `sparse` block so."""
    if rows.resident:
        return rows.derived(work, width, rows.dtype)
    after = _SteppedRows(rows, work, width, rows.dtype)
    after.sparse = sparse and rows.sparse
    return after


class _SteppedRows(_DerivedRows):
    @property
    def cells_per_row(self) -> float:
        return min(self.n_columns, self._source.cells_per_row) if self.sparse else self.n_columns

    def reduce(self, work: Callable[[Block], T], merge: Callable[[T, T], T] = add, size: int = 0) -> T:
        taken = self._taker()
        return super().reduce(lambda block: work(taken(block)), merge, size)

    def map(self, work: Callable[[Array], Array], width: int | None, size: int = 0) -> Array:
        taken = self._taker()
        return super().map(lambda X: work(taken(Block(X)).X), width, size)

    def take(self, indices: np.ndarray) -> Array:
        return Rows.take(self, indices)

    def _taker(self) -> Callable[[Block], Block]:
        """The checks alone, without the source, which cannot be sent to another process."""
        bare: Any = _SteppedRows.__new__(_SteppedRows)
        bare.dtype, bare.names, bare.requirements = self.dtype, self.names, self.requirements
        return bare._taken
