"""Inputs with known answers, and the reference data."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"


def reference(name):
    """A file of the reference data, which is not ours to redistribute."""
    path = SHARED / "data" / name
    if not path.exists():
        pytest.skip(f"the reference data ({name}) is not beside the checkout")
    return path


def table(name, **options):
    return pd.read_csv(reference(f"{name}.csv"), **options)


def close(got, want, tol=1e-8):
    """Equal shapes, and an error within `tol` of the largest wanted value."""
    got, want = (np.asarray(a.toarray() if hasattr(a, "toarray") else a, float) for a in (got, want))
    assert got.shape == want.shape
    assert np.abs(got - want).max() <= tol * np.abs(want).max()


def aligned(got, want):
    """`got` with the signs of the columns of `want`."""
    return got * np.sign((got * want).sum(axis=0))


def with_spectrum(n, d, deviations, seed=0):
    """Centred rows whose principal standard deviations are exactly these."""
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(n, len(deviations)))
    left = np.linalg.qr(scores - scores.mean(axis=0))[0]
    return left * deviations @ np.linalg.qr(rng.normal(size=(d, len(deviations))))[0].T * np.sqrt(n - 1)


def low_rank(n, d, rank, noise, seed=0):
    rng = np.random.default_rng(seed + 1000)
    return with_spectrum(n, d, np.linspace(3, 1.5, rank), seed) + noise * rng.normal(size=(n, d))


def holed(X, share, seed=0):
    return np.where(np.random.default_rng(seed + 2000).random(X.shape) < share, np.nan, X)


def blobs(sizes, d, spread, seed=0):
    y = np.repeat(np.arange(len(sizes)), sizes)
    centres = spread * np.random.default_rng(99).normal(size=(len(sizes), d))
    return centres[y] + np.random.default_rng(seed).normal(size=(len(y), d)), y


def swiss_roll(count, seed=0):
    """Points on the roll, and their true coordinates."""
    rng = np.random.default_rng(seed)
    t, height = 1.5 * np.pi * (1 + 2 * rng.random(count)), 21 * rng.random(count)
    return np.c_[t * np.cos(t), height, t * np.sin(t)], np.c_[
        (t * np.hypot(1, t) + np.arcsinh(t)) / 2, height
    ]


def explained(truth, found):
    """R² of each true column, regressed on the found ones."""
    truth, found = truth - truth.mean(axis=0), found - found.mean(axis=0)
    residual = truth - found @ np.linalg.lstsq(found, truth)[0]
    return 1 - residual.var(axis=0) / truth.var(axis=0)


def curved(n=120, seed=0):
    """A bent, noisy sheet in five columns with three classes: fair input for every method."""
    rng = np.random.default_rng(seed)
    u, v = rng.uniform(-2, 2, n), rng.uniform(-1, 1, n)
    X = np.c_[u, v, 0.2 * u**2, 0.2 * u * v, 0.3 * u + 0.2 * v] + 0.03 * rng.laplace(size=(n, 5))
    return X, (u > 0).astype(int) + (v > 0)
