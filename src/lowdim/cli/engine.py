"""Where a command computes: here, on a PyTorch device, or on a Dask cluster."""

import logging
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from lowdim.cli.source import Selection
from lowdim.core.arrays import dense
from lowdim.core.checks import import_extra
from lowdim.core.devices import find_device
from lowdim.core.progress import progress
from lowdim.core.threads import thread_count, using_threads
from lowdim.data.rows import ArrayRows, Block, Requirements, Rows
from lowdim.data.table_rows import block_of, rows_of_table
from lowdim.files.tables.table import Piece, distinct_names
from lowdim.files.writing import Output

CONNECT_SECONDS = 4
WORKER_SECONDS = 15


@dataclass(frozen=True)
class Engine:
    device: Any = None
    client: Any = None

    def rows(self, selection: Selection) -> Rows:
        """The data to fit on."""
        if self.client is None:
            rows = rows_of_table(selection.table, selection.used, selection.label)
        else:
            rows = self._spread(selection)
        return rows.requiring(Requirements(device=self.device))

    def _spread(self, selection: Selection) -> Rows:
        """Workers read their own parts of Parquet and .npy files; text is parsed here and sent out."""
        import dask

        from lowdim.data.dask_rows import DaskRows

        table, used, label = selection.table, selection.used, selection.label
        if loaders := table.loaders():
            reader = dask.delayed(_Reader(selection, [load for _, load in loaders]), traverse=False)
            parts = [(count, dask.delayed(_read)(reader, i)) for i, (count, _) in enumerate(loaders)]
        else:
            blocks = (block_of(table, piece, used, label) for piece in table.pieces())
            parts = [(len(block.X), dask.delayed(self.client.scatter(block, hash=False))) for block in blocks]
        return DaskRows.of_blocks(parts, selection.table.feature_names(used), len(used), table.dtype(used))

    def results(self, selection: Selection, work: Callable[[Rows], Any]) -> Iterator[tuple[Piece, Any]]:
        """Each piece of the table, in order, with what `work` makes of its data."""
        table = selection.table
        job = None if self.client is None else self.client.scatter([work], broadcast=True, hash=False)[0]
        pending: deque[tuple[Piece, Any]] = deque()
        start = 0
        for piece in progress(table.pieces(), "Writing"):
            block = Block(table.numbers(piece, selection.used), start)
            start += len(piece.places)
            if job is None:
                yield piece, _applied(work, block, self.device)
                continue
            pending.append(
                (piece, self.client.submit(_applied, job, self.client.scatter(block, hash=False), None, 1))
            )
            if len(pending) > 2 * len(self.client.nthreads()):
                piece, future = pending.popleft()
                yield piece, future.result()
        for piece, future in pending:
            yield piece, future.result()

    def outputs(
        self, selection: Selection, work: Callable[[Rows], Any], names: list[str]
    ) -> Iterator[Output]:
        """The columns that pass through, then the results."""
        passed = selection.passed
        header = distinct_names([*selection.named(passed), *names])
        for piece, result in self.results(selection, work):
            columns = [selection.table.column(piece, index) for index in passed]
            columns += [pa.array(column) for column in np.ascontiguousarray(dense(result).T)]
            yield Output(pa.table(columns, header), list(range(len(passed), len(header))))


@dataclass(frozen=True, eq=False)
class _Reader:
    selection: Selection
    loaders: list[Callable[[], Piece]]


def _read(reader: _Reader, index: int) -> Block:
    selection = reader.selection
    return block_of(selection.table, reader.loaders[index](), selection.used, selection.label)


def _applied(work: Callable[[Rows], Any], block: Block, device: Any, threads: int | None = None) -> Any:
    with using_threads(threads):
        return work(ArrayRows(block.X, Requirements(device=device), start=block.start))


@contextmanager
def engine_of(arguments: dict[str, Any]) -> Iterator[Engine]:
    device, address, workers = (arguments.get(name) for name in ("device", "scheduler", "workers"))
    if sum(choice is not None for choice in (device, address, workers)) > 1:
        raise ValueError("Give only one of --device, --scheduler and --workers.")
    if address is None and workers is None:
        yield Engine(None if device is None else find_device(device))
        return
    distributed = import_extra("distributed", "dask", "A cluster")
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        if workers is not None:
            cluster = distributed.LocalCluster(
                n_workers=workers,
                threads_per_worker=max(1, thread_count() // workers),
                host="127.0.0.1",
                dashboard_address=None,
                silence_logs=logging.CRITICAL,
            )
            address = stack.enter_context(cluster)
        try:
            client = stack.enter_context(distributed.Client(address, timeout=CONNECT_SECONDS))
        except OSError as error:
            raise ValueError(
                f"No Dask scheduler answers at {address}. Check the address, or use --workers N."
            ) from error
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError as error:
            raise ValueError(
                f"The scheduler at {address} has no workers. Start one with: dask worker {address}"
            ) from error
        yield Engine(client=client)
