"""Files larger than the memory used, and Dask. The files take 9 GB in the temporary folder."""

import pickle
import sys
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.decomposition import IncrementalPCA

import lowdim
from benchmarks import data
from benchmarks.harness import Case
from lowdim.data.intake import Block
from lowdim.linalg.moments import block_moments

COLUMNS, STEP = 250, 40_000
DEVIATIONS = 1 / np.arange(1, COLUMNS + 1, dtype=np.float32)


def stored(rows, kind="npy"):
    """A file of float32 rows, read once so that it is in the page cache."""
    data.CACHE.mkdir(exist_ok=True)
    if not (path := data.CACHE / f"large-{rows}.{kind}").exists():
        rng, names = np.random.default_rng(0), [f"x{i}" for i in range(COLUMNS)]
        blocks = (rng.standard_normal((STEP, COLUMNS), np.float32) * DEVIATIONS for _ in range(rows // STEP))
        with path.open("wb") as file:
            if kind == "npy":
                np.lib.format.write_array_header_1_0(
                    file, {"descr": "<f4", "fortran_order": False, "shape": (rows, COLUMNS)}
                )
                file.writelines(block.data for block in blocks)
            else:
                with pq.ParquetWriter(
                    file, pa.schema([(name, pa.float32()) for name in names]), use_dictionary=False
                ) as writer:
                    for block in blocks:
                        writer.write_table(pa.table(list(block.T.copy()), names))
    with path.open("rb") as file:
        while file.read(2**24):
            pass
    return path


def accuracy(_, model):
    if model is None:
        return {}
    variances = getattr(model, "explained_variance_", model)
    return {"first and tenth variance": f"{variances[0]:.6f}, {variances[9]:.8f}"}


def merely_read(path):
    pq.read_table(path)


def command(path):
    from lowdim.cli.main import main

    sys.argv = ["lowdim", "reduce", str(path), "-k", "10", "-o", str(path.with_name(f"reduced{path.suffix}"))]
    try:
        main()
    except SystemExit as stop:
        if stop.code:
            raise


def incremental(path):
    X, model = np.load(path, mmap_mode="r"), IncrementalPCA(10)
    for start in range(0, len(X), 10_000):
        model.partial_fit(X[start : start + 10_000])
    return model


def on_cluster():
    """A 1 GB array held by two worker processes."""
    import dask.array as da
    from distributed import Client, wait

    client = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    X = (
        da.random.default_rng(0).standard_normal(
            (1_000_000, COLUMNS), chunks=(50_000, COLUMNS), dtype=np.float32
        )
        * DEVIATIONS
    ).persist()
    wait(X)
    return X, client


def dask_ml(solver, d):
    from dask_ml.decomposition import PCA

    return PCA(10, svd_solver=solver, iterated_power=2, random_state=0).fit(d[0])


def dask_compressed(d):
    import dask.array as da

    return da.linalg.svd_compressed(d[0] - d[0].mean(axis=0), 10, n_power_iter=2, seed=0)[
        1
    ].compute() ** 2 / (len(d[0]) - 1)


def sent(d, model):
    moments = block_moments(Block(d[0].blocks[0].compute()), "matrix")
    return accuracy(d, model) | (
        {"bytes a block": len(pickle.dumps(moments))} if isinstance(model, lowdim.PCA) else {}
    )


def fit(X):
    return lowdim.PCA(10).fit(X)


CASES = [
    Case(
        "stream-4gb",
        partial(stored, 4_000_000),
        {"fit": fit, "command": command, "IncrementalPCA": incremental},
        accuracy,
    ),
    Case("stream-4gb-memory", lambda: np.load(stored(4_000_000)), {"fit": fit}, accuracy),
    Case(
        "stream-4gb-parquet",
        partial(stored, 4_000_000, "parquet"),
        {"fit": fit, "command": command, "pyarrow, reading alone": merely_read},
        accuracy,
    ),
    Case("stream-400mb", partial(stored, 400_000), {"fit": fit, "command": command}, accuracy),
    Case("stream-400mb-memory", lambda: np.load(stored(400_000)), {"fit": fit}, accuracy),
    Case(
        "stream-400mb-parquet",
        partial(stored, 400_000, "parquet"),
        {"fit": fit, "pyarrow, reading alone": merely_read},
        accuracy,
    ),
    Case(
        "dask-pca",
        on_cluster,
        {"lowdim": lambda d: fit(d[0])}
        | {f"dask-ml {solver}": partial(dask_ml, solver) for solver in ("full", "randomized")}
        | {"svd_compressed": dask_compressed},
        sent,
    ),
]
