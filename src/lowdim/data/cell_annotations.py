"""Labels and groups that are named among the annotations of single cells."""

import os
from pathlib import Path
from typing import Any

from lowdim.files.h5ad import is_h5ad, read_h5ad
from lowdim.files.tables.cells import is_anndata
from lowdim.files.tables.table import find_columns


def annotation(X: Any, given: Any) -> Any:
    """The column of `obs` that `given` names, if X holds cells. Otherwise `given` itself."""
    if not isinstance(given, str):
        return given
    if is_anndata(X):
        obs = X.obs
    elif isinstance(X, str | os.PathLike) and is_h5ad(Path(X)):
        obs = read_h5ad(Path(X), str(X)).obs
    else:
        return given
    return obs.iloc[:, find_columns(list(map(str, obs.columns)), [given], "obs")[0]]
