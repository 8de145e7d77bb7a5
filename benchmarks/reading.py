"""Reading a CSV file, wide or tall, against pandas. Processor time is given beside the clock's."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import lowdim
from benchmarks.harness import Case

FILES = {  # rows, columns, and decimals; None is all of them
    "wide": (200, 50_000, None),
    "wide-counts": (200, 50_000, 0),
    "tall": (500_000, 20, None),
    "tall-rounded": (500_000, 20, 3),
}


def written(name: str) -> Path:
    """The file, made once. Its first column is text."""
    path = Path(tempfile.gettempdir(), f"lowdim-benchmark-{name}.csv")
    if not path.exists():
        n_rows, n_columns, decimals = FILES[name]
        random = np.random.default_rng(0)
        values = random.normal(size=(n_columns, 5)) @ random.normal(size=(5, n_rows))
        values += random.normal(20, 1, values.shape)
        columns = {"name": [f"s{row}" for row in range(n_rows)]}
        columns |= {f"x{i}": x if decimals is None else x.round(decimals) for i, x in enumerate(values)}
        csv.write_csv(pa.table(columns), path.with_suffix(".part"))
        path.with_suffix(".part").rename(path)
    return path


def with_processor_time(side: Callable[[Path], Any]) -> Callable[[Path], Any]:
    def timed(path: Path) -> tuple[Any, float]:
        began = time.process_time()
        return side(path), time.process_time() - began

    return timed


def fit(data: Any) -> np.ndarray:
    return lowdim.PCA(2).fit(data).explained_variance_


def quality(path: Path, result: tuple[Any, float]) -> dict[str, float]:
    found, seconds = result
    numbers = found.iloc[:, 1:].to_numpy() if isinstance(found, pd.DataFrame) else found
    return {"processor seconds": seconds, "sum": float(numbers.sum())}


JOBS = {
    "read": {"lowdim": lowdim.read_table, "pandas": pd.read_csv},
    "read-pca": {
        "lowdim": fit,
        "pandas, then lowdim": lambda path: fit(pd.read_csv(path, index_col=0).to_numpy()),
    },
}
CASES = [
    Case(
        f"{job}-{name}",
        partial(written, name),
        {k: with_processor_time(f) for k, f in sides.items()},
        quality,
    )
    for job, sides in JOBS.items()
    for name in FILES
]
