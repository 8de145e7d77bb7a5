"""The benchmarks' inputs. Fashion-MNIST (Xiao, Rasul and Vollgraf 2017) is Debian's dataset-fashion-mnist."""

import gzip
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import sparse

FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
SHARED = Path(__file__).parents[2] / "shared" / "data"
CACHE = Path(tempfile.gettempdir()) / "lowdim-benchmarks"


def cached(name: str, make: Callable[[], np.ndarray]) -> np.ndarray:
    CACHE.mkdir(exist_ok=True)
    if not (path := CACHE / f"{name}.npy").exists():
        np.save(path, make())
    return np.load(path)


def _idx(kind: str, header: int) -> np.ndarray:
    if not FASHION.exists():
        raise SystemExit("Install Debian's dataset-fashion-mnist, or point FASHION_MNIST at its four files.")
    parts = [
        gzip.decompress((FASHION / f"{part}-{kind}-ubyte.gz").read_bytes())[header:]
        for part in ("train", "t10k")
    ]
    return np.frombuffer(b"".join(parts), np.uint8)


def fashion(count: int = 70_000, dtype: type = np.float32) -> np.ndarray:
    """Pictures as rows in [0, 1]; the first 60,000 are the training set."""
    return cached("fashion", lambda: _idx("images-idx3", 16)).reshape(-1, 784)[:count] / dtype(255)


def fashion_labels(count: int = 70_000) -> np.ndarray:
    return _idx("labels-idx1", 8)[:count].astype(int)


def decaying(n: int = 10_000, d: int = 5_000) -> np.ndarray:
    """Gaussian rows whose i-th principal deviation is 1 / i, in a random basis."""

    def make() -> np.ndarray:
        rng = np.random.default_rng(0)
        basis = np.linalg.qr(rng.standard_normal((d, d), np.float32))[0]
        return (rng.standard_normal((n, d), np.float32) / np.arange(1, d + 1, dtype=np.float32)) @ basis

    return cached(f"decaying-{n}-{d}", make)


def counts() -> sparse.csr_array:
    """The PBMC counts if they are at hand, and otherwise simulated counts of that shape."""
    if (path := SHARED / "sparse" / "pbmc_counts.npz").exists():
        return sparse.csr_array(sparse.load_npz(path)).astype(float)
    rng = np.random.default_rng(0)
    rates = rng.gamma(1, 1, (1000, 20)) @ rng.gamma(0.5, 0.1, (20, 33_694)) * rng.lognormal(-5, 2.3, 33_694)
    return sparse.csr_array(rng.poisson(rates)).astype(float)


def swiss_roll(count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Points on the roll, and their true coordinates: arc length and height."""
    rng = np.random.default_rng(seed)
    t, height = 1.5 * np.pi * (1 + 2 * rng.random(count)), 21 * rng.random(count)
    return np.c_[t * np.cos(t), height, t * np.sin(t)], np.c_[
        (t * np.hypot(1, t) + np.arcsinh(t)) / 2, height
    ]
