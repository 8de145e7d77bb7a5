"""A Dask cluster for a table file: connecting to it, and handing it the table's pieces."""

import logging
import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from lowdim.core.checks import import_extra
from lowdim.core.threads import thread_count, using_threads
from lowdim.data.intake import Block
from lowdim.data.rows import Rows
from lowdim.data.table_rows import block_of
from lowdim.files.tables.table import Piece, Table

CONNECT_SECONDS = 4  # a scheduler that is running answers at once
WORKER_SECONDS = 15  # its workers may still be starting
PIECES_AHEAD = 2  # for each worker, so that none waits while a result is written


def spread_rows(client: Any, table: Table, columns: list[int], label: int | None) -> Rows:
    """Workers read their own parts of Parquet and .npy files; text is parsed here and sent out."""
    from dask import delayed

    from lowdim.data.dask_rows import DaskRows

    if loaders := table.loaders():
        reader = delayed(partial(_read, table, loaders, columns, label), traverse=False)  # sent once
        parts = [(count, delayed(operator.call)(reader, i)) for i, (count, _) in enumerate(loaders)]
    else:
        blocks = (block_of(table, piece, columns, label) for piece in table.pieces())
        parts = [(len(block.X), delayed(client.scatter(block, hash=False))) for block in blocks]
    return DaskRows.of_blocks(parts, table.feature_names(columns), len(columns), table.dtype(columns))


def _read(table: Table, loaders: list[Any], columns: list[int], label: int | None, index: int) -> Block:
    _, load = loaders[index]
    return block_of(table, load(), columns, label)


def map_in_order(
    client: Any, work: Callable[[Rows], Any], pieces: Iterable[tuple[Piece, Rows]]
) -> Iterator[tuple[Piece, Any]]:
    """Each piece with what a worker makes of its rows. Only a few pieces are held at a time."""
    job = client.scatter([work], broadcast=True, hash=False)[0]
    pending: deque[tuple[Piece, Any]] = deque()
    for piece, rows in pieces:
        pending.append((piece, client.submit(_on_one_thread, job, client.scatter(rows, hash=False))))
        if len(pending) > PIECES_AHEAD * len(client.nthreads()):
            oldest, future = pending.popleft()
            yield oldest, future.result()
    for piece, future in pending:
        yield piece, future.result()


def _on_one_thread(work: Callable[[Rows], Any], rows: Rows) -> Any:
    with using_threads(1):  # Dask runs the pieces side by side
        return work(rows)


@contextmanager
def connect(address: str | None, workers: int | None) -> Iterator[Any]:
    """A client of the scheduler at `address`, or of a new local cluster of `workers` processes."""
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
        yield client
