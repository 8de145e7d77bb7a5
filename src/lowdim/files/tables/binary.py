"""Tables whose files say what is a number: Parquet, .npy, sparse .npz and Matrix Market."""

import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import scipy.io
from numpy.lib.format import open_memmap
from scipy.sparse import csr_array, issparse, load_npz

from lowdim.core.arrays import cast, dense
from lowdim.core.blocks import RESIDENT_BYTES, spans
from lowdim.core.checks import listing, require_memory
from lowdim.core.precision import dtype_of
from lowdim.files.tables.numbers import Numerals
from lowdim.files.tables.options import MAX_COLUMNS, ReadOptions
from lowdim.files.tables.table import PIECE_CELLS, Piece, Table, distinct_names

PARQUET_KINDS = (".parquet", ".pq")
NOT_DATA = [".", "_", "README", "readme", "LICENSE"]  # how other files in a Parquet folder begin
READ_BUFFER = 2**18  # bytes for each Parquet column, so that a huge row group is not read whole


class _SelfDescribing(Table):
    def _choose(self, candidates: Sequence[int], options: ReadOptions) -> None:
        self._numerals, self.notes = Numerals(options.na), []
        forced, as_typed = self.find(options.numeric), set(self.find(options.text))
        if words := set(forced) - set(candidates):
            raise ValueError(f'{self.source}: column "{self.names[min(words)]}" does not hold numbers.')
        self.numeric = [index for index in (sorted(set(forced)) or candidates) if index not in as_typed]
        if not self.n_rows:
            raise ValueError(f"{self.source} has no rows of data.")


class ParquetTable(_SelfDescribing):
    """One file, or a folder of them in the order of their numbers."""

    def __init__(self, path: Path, source: str, options: ReadOptions) -> None:
        self.source = source
        try:
            dataset = ds.dataset(path, format="parquet", partitioning="hive", ignore_prefixes=NOT_DATA)
            parts = sorted(dataset.get_fragments(), key=lambda part: _natural(part.path))
            schemas = [dataset.schema, *(part.physical_schema for part in parts)]
            self._schema = (
                pa.unify_schemas(schemas, promote_options="permissive") if parts[1:] else schemas[0]
            )
            self._files = [
                (str(Path(p.path).resolve()), ds.get_partition_keys(p.partition_expression)) for p in parts
            ]
            self._groups = [[group.num_rows for group in part.row_groups] for part in parts]
        except pa.ArrowTypeError as error:
            raise ValueError(f"The files of {source} disagree about a column ({error}).") from error
        except pa.ArrowInvalid as error:
            raise ValueError(
                f"{source} is not Parquet, or is damaged ({str(error).splitlines()[0]})."
            ) from error
        self.n_rows = sum(map(sum, self._groups))
        if len(self._schema) > MAX_COLUMNS:
            raise ValueError(
                f"{source} has {len(self._schema):,} columns, past the limit of {MAX_COLUMNS:,}."
            )
        self.names = distinct_names(self._schema.names)
        index = (self._schema.pandas_metadata or {}).get("index_columns", [])
        labels = {name for name in index if isinstance(name, str)}
        labels |= {key for _, keys in self._files for key in keys}
        numeric = [i for i, f in enumerate(self._schema) if _holds_numbers(f) and f.name not in labels]
        self._choose(numeric, options)
        self.small = self.n_rows * len(self.names) * 8 <= RESIDENT_BYTES

    def _batches(self, file: int, groups: list[int] | None, size: int, done: int) -> Iterator[Piece]:
        path, keys = self._files[file]
        with pq.ParquetFile(path, buffer_size=READ_BUFFER, pre_buffer=False) as reader:
            names = reader.schema_arrow.names
            if absent := [name for name in self._schema.names if name not in names and name not in keys]:
                raise ValueError(f'{path} lacks the column "{absent[0]}", which another file has.')
            for batch in reader.iter_batches(size, groups, use_threads=False):
                cells = batch.columns
                if names != self._schema.names:
                    columns = dict(zip(names, cells, strict=True))
                    columns |= {name: pa.repeat(value, len(batch)) for name, value in keys.items()}
                    cells = [columns[name] for name in self._schema.names]
                if not batch.schema.equals(self._schema):
                    cells = [c.cast(t, safe=False) for c, t in zip(cells, self._schema.types, strict=True)]
                yield Piece(done + 1 + np.arange(len(batch)), cells)
                done += len(batch)

    def pieces(self) -> Iterator[Piece]:
        done = 0
        for file, groups in enumerate(self._groups):
            yield from self._batches(file, None, max(16, PIECE_CELLS // len(self.names)), done)
            done += sum(groups)

    def _group(self, file: int, group: int, done: int) -> Piece:
        return next(self._batches(file, [group], self._groups[file][group], done))

    def loaders(self) -> list[tuple[int, Callable[[], Piece]]]:
        found: list[tuple[int, Callable[[], Piece]]] = []
        done = 0
        for file, groups in enumerate(self._groups):
            for group, count in enumerate(groups):
                found += [(count, partial(self._group, file, group, done))] if count else []
                done += count
        return found

    def dtype(self, columns: Sequence[int]) -> np.dtype:
        types = self._schema.types
        return dtype_of(*(np.dtype(kind.to_pandas_dtype()) for kind in {types[index] for index in columns}))

    def numbers(self, piece: Piece, columns: Sequence[int]) -> np.ndarray:
        values = np.empty((len(columns), len(piece.places)), self.dtype(columns))
        for at, index in enumerate(columns):
            values[at] = piece.cells[index].cast(pa.from_numpy_dtype(values.dtype), safe=False)
        return self.refuse_infinite(self._numerals.without_sentinels(values).T, piece, columns)


class MatrixTable(_SelfDescribing):
    """An array with no names. A large .npy file is mapped afresh for each piece, so its pages are let go."""

    named = False

    def __init__(self, path: Path, source: str, options: ReadOptions, kind: str) -> None:
        self.source, self._path = source, path.resolve()
        try:
            matrix = _MATRIX_READERS[kind](path)
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise ValueError(f"{source} cannot be read as a {kind} matrix: {error}") from error
        if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
            raise ValueError(
                f"{source} holds {matrix.dtype} of shape {matrix.shape}; "
                "rows by columns of numbers are needed."
            )
        require_memory(
            100.0 * matrix.shape[1], f"Naming {matrix.shape[1]:,} columns", "Check the file's shape."
        )
        self.n_rows, self._dtype = matrix.shape[0], dtype_of(matrix)
        self.small = kind != ".npy" or matrix.nbytes <= RESIDENT_BYTES
        self._matrix = (matrix if issparse(matrix) else np.array(matrix)) if self.small else None
        self.names = [f"column{position + 1}" for position in range(matrix.shape[1])]
        self._choose(range(matrix.shape[1]), options)

    def _piece(self, span: slice) -> Piece:
        matrix = np.load(self._path, mmap_mode="r") if self._matrix is None else self._matrix
        return Piece(np.arange(span.start, span.stop) + 1, matrix if self.small else np.asarray(matrix[span]))

    def loaders(self) -> list[tuple[int, Callable[[], Piece]]]:
        count = self.n_rows or 0
        size = count if self.small else max(1, 2 * PIECE_CELLS // len(self.names))
        return [(span.stop - span.start, partial(self._piece, span)) for span in spans(count, size)]

    def pieces(self) -> Iterator[Piece]:
        return (load() for _, load in self.loaders())

    def dtype(self, columns: Sequence[int]) -> np.dtype:
        return self._dtype

    def numbers(self, piece: Piece, columns: Sequence[int]) -> Any:
        whole = len(columns) == len(self.names) and list(columns) == self.numeric
        values = piece.cells if whole else piece.cells[:, list(columns)]
        return values if issparse(values) else self._numerals.without_sentinels(cast(values, self._dtype))

    def column(self, piece: Piece, index: int) -> pa.Array:
        cells = dense(piece.cells[:, [index]])[:, 0]
        return pa.array(cells.astype(cells.dtype.newbyteorder("=")), from_pandas=True)


def _holds_numbers(field: pa.Field) -> bool:
    kind = field.type
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def _natural(name: str) -> list[Any]:
    return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _read_npz(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        require_memory(2.0 * sum(member.file_size for member in archive.infolist()), "Unpacking it", "")
        arrays = [name.removesuffix(".npy") for name in archive.namelist()]
    if "format" not in arrays:
        if len(arrays) != 1:
            raise ValueError(
                f"it holds {len(arrays)} arrays ({listing(arrays)}). Save the one to use as .npy."
            )
        with np.load(path) as dense_arrays:
            return dense_arrays[arrays[0]]
    matrix = load_npz(path)
    require_memory(8.0 * matrix.shape[0], f"A matrix of {matrix.shape[0]:,} rows", "")
    if matrix.format in ("csr", "csc"):
        matrix.check_format()
    return csr_array(matrix)


def _read_market(path: Path) -> Any:
    n_rows, _, entries, *_ = scipy.io.mminfo(path)
    require_memory(32.0 * entries + 8.0 * n_rows, f"A matrix of {n_rows:,} rows and {entries:,} entries", "")
    matrix = scipy.io.mmread(path, spmatrix=False)
    return csr_array(matrix) if issparse(matrix) else matrix


_MATRIX_READERS = {".npy": lambda path: open_memmap(path, "r"), ".npz": _read_npz, ".mtx": _read_market}
MATRIX_KINDS = tuple(_MATRIX_READERS)
