"""What K-SVD and dictionary learning share once the atoms are found."""

from functools import partial
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.utils.validation import check_is_fitted

from lowdim.core.arrays import Array, dense, like, to_host
from lowdim.core.checks import enough_rows, whole_number
from lowdim.core.precision import dtype_of
from lowdim.data.rows import Rows
from lowdim.methods.base import Reducer, saved
from lowdim.methods.sparse.encode import BLOCK_CELLS, Coder, Coding
from lowdim.methods.traits import Traits

STREAMED_CELLS = 2**24  # of data that is not in memory, the sample that is learnt from


class DictionaryMethod(Reducer):
    _traits = Traits(gaps=True, sparse=False, finds_own_size=True)
    _saved = Reducer._saved | saved("components_", "history_", "n_iter_")

    n_components: int | None
    components_: np.ndarray

    def _coding(self) -> Coding:
        raise NotImplementedError

    def _signals(self, rows: Rows, rng: np.random.Generator) -> np.ndarray:
        if self.n_components is not None:
            whole_number("n_components", self.n_components)
        enough_rows(rows.n_rows, 1)
        return to_host(
            rows.whole() if rows.resident else rows.sample(max(1000, STREAMED_CELLS // rows.n_columns), rng)
        )

    def transform(self, X: Any) -> Any:
        """Sparse codes, as a CSR array; dense if data frames are asked for, or X is a tensor or in Dask."""
        check_is_fitted(self)
        rows = self._rows(X, reset=False)
        with self._working(rows):
            coder = Coder.of(self.components_, self._coding(), rows.dtype)
            codes = rows.map(
                partial(_codes, coder), len(coder.atoms), rows.block_rows(len(coder.atoms), BLOCK_CELLS)
            )
        container = getattr(self, "_sklearn_output_config", {}).get(
            "transform", get_config()["transform_output"]
        )
        return codes if container == "default" else dense(codes)

    def _place(self, X: Array) -> Array:
        return _codes(Coder.of(self.components_, self._coding(), dtype_of(X)), X)

    def _restore(self, Z: Array) -> Array:
        return Z @ like(self.components_, Z)


def _codes(coder: Coder, X: Array) -> Array:
    return like(coder(X), X)
