"""AnnData objects and .h5ad files: their cells read, and results added where Scanpy looks for them."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse

from lowdim.core.blocks import RESIDENT_BYTES
from lowdim.core.checks import import_extra, listing, require_memory
from lowdim.files.atomic import replacing
from lowdim.files.tables.cells import Cells, in_memory

INDEX_BYTES = 4  # beside each value of a sparse matrix


def is_h5ad(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".h5ad"


def import_anndata() -> Any:
    return import_extra("anndata", "anndata", "An .h5ad file")


@contextmanager
def _opened(path: Path, mode: str = "r") -> Iterator[Any]:
    import_anndata()
    import h5py  # comes with anndata

    with h5py.File(path, mode) as file:
        yield file


def _matrix_in(file: Any) -> Any:
    """X, not yet read. A sparse one is a group of arrays."""
    X = file["X"]
    return X if hasattr(X, "shape") else import_anndata().io.sparse_dataset(X)


@dataclass(frozen=True)
class _FileRows:
    """A file's X, opened afresh for each slice so that another process can read it too."""

    path: Path
    shape: tuple[int, int]
    dtype: np.dtype

    def __getitem__(self, span: slice) -> Any:
        with _opened(self.path) as file:
            return _matrix_in(file)[span]


def _stored(X: Any) -> int | None:
    """How many values a matrix on disk holds, if it is sparse."""
    return X.group["data"].shape[0] if hasattr(X, "group") else None


def _loaded(X: Any, source: str) -> Any:
    """A matrix on disk, read whole; None if it is large and can be read by rows."""
    stored = _stored(X)
    size = X.size * X.dtype.itemsize if stored is None else stored * (X.dtype.itemsize + INDEX_BYTES)
    if size > RESIDENT_BYTES and (stored is None or X.format == "csr"):
        return None
    require_memory(2.0 * size, f"Reading {source}", "Save X by rows (X.tocsr()), and it will be streamed.")
    return in_memory(X[:] if stored is None else X.to_memory())


def _no_matrix(source: str, layers: Any) -> ValueError:
    advice = f" Put one of its layers there: {listing(list(layers))}." if len(layers) else ""
    return ValueError(f"{source} has no X, the matrix of cells by genes.{advice}")


def cells_of(adata: Any, source: str) -> Cells:
    """An AnnData object: in memory, a view, or backed by a file."""
    X = adata.X
    if X is None:
        raise _no_matrix(source, adata.layers)
    loaded = in_memory(X) if issparse(X) or isinstance(X, np.ndarray) else _loaded(X, source)
    if loaded is None:
        return Cells(X, adata.obs, adata.var, on_disk=True, stored=_stored(X))
    return Cells(loaded, adata.obs, adata.var)


def read_h5ad(path: Path, source: str) -> Cells:
    """Only X, obs and var are read. Layers and graphs may be far larger."""
    read, path = import_anndata().io.read_elem, path.resolve()
    try:
        with _opened(path) as file:
            if not all(name in file and "encoding-type" in file[name].attrs for name in ("obs", "var")):
                raise ValueError(
                    f"{source} is not an AnnData file, or is from before anndata 0.7. "
                    "If it is old, read it with anndata and write it again."
                )
            if "X" not in file:
                raise _no_matrix(source, file.get("layers", ()))
            X, obs, var = _matrix_in(file), read(file["obs"]), read(file["var"])
            if (loaded := _loaded(X, source)) is not None:
                return Cells(loaded, obs, var, file=path)
            return Cells(_FileRows(path, X.shape, X.dtype), obs, var, True, _stored(X), path)
    except OSError as error:
        raise ValueError(f"{source} cannot be read as an .h5ad file: {error}") from error


def write_h5ad(cells: Cells, results: dict[str, Any], path: Path, then: Callable[[], None]) -> list[str]:
    """The cells with `results`, whose keys are such as "obsm/X_pca". Returns those that replaced others.

    The file appears only if all of it and `then` succeed.
    """
    anndata = import_anndata()
    with replacing(path) as scratch:
        if cells.file is not None:
            shutil.copyfile(cells.file, scratch)  # keeps all that it had, and reads none of it
        else:
            with anndata.settings.override(allow_write_nullable_strings=True):
                anndata.AnnData(cells.X, cells.obs, cells.var).write_h5ad(scratch)
        with _opened(scratch, "r+") as file:
            replaced = [place for place in results if "/" in place and place in file]
            for place, value in results.items():
                group, _, name = place.partition("/")
                if not name:  # a whole table, such as obs
                    with anndata.settings.override(allow_write_nullable_strings=True):
                        anndata.io.write_elem(file, group, value)
                    continue
                if group not in file:
                    anndata.io.write_elem(file, group, {})
                anndata.io.write_elem(file[group], name, value)
        then()
    return replaced
