"""Canonical correlation analysis: the left half of each picture against its right half."""

import numpy as np

import lowdim
from benchmarks import data
from benchmarks.harness import Case


def halves(X):
    pictures = X.reshape(-1, 28, 28)
    return pictures[:, :, :14].reshape(len(X), -1), pictures[:, :, 14:].reshape(len(X), -1)


def error(X, model):
    """Against the singular values of Qxᵀ Qy, from QR factorisations in float64 (Björck and Golub 1973)."""
    if not hasattr(model, "correlations_"):
        return {}
    left, right = (np.linalg.qr(half - half.mean(axis=0, dtype=float))[0] for half in halves(X))
    exact = np.linalg.svd(left.T @ right, compute_uv=False)[: model.n_components_]
    return {"first": f"{exact[0]:.4f}", "largest error": f"{np.abs(model.correlations_ - exact).max():.0e}"}


def case(name, dtype):
    return Case(
        name,
        lambda: data.fashion(30_000, dtype),
        {
            "lowdim": lambda pair: lowdim.CCA().fit(*pair),
            "lowdim, 10 pairs": lambda pair: lowdim.CCA(10).fit(*pair),
            "one XᵀX": lambda X: X.T @ X,
        },
        error,
        lambda side, X: halves(X) if side.startswith("lowdim") else X,
    )


CASES = [case("cca", np.float32), case("cca-float64", np.float64)]
