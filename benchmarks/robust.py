"""Robust PCA: pursuit of a planted matrix, and pictures of which a quarter are noise."""

import numpy as np
from scipy.linalg import subspace_angles

import lowdim
from benchmarks import data
from benchmarks.harness import Case


def planted():
    """A table with a tenth of its cells corrupted, and the matrix of rank 20 under it."""
    rng = np.random.default_rng(0)
    low_rank = rng.normal(size=(2000, 20)) @ rng.normal(size=(20, 1000))
    wrong = rng.random(low_rank.shape) < 0.1
    return low_rank + wrong * rng.uniform(-50, 50, low_rank.shape), low_rank


def by_lowdim(tables):
    return lowdim.RobustPCA(outliers="cells").fit(tables[0]).decompose(tables[0])[0]


def by_pyrpca(tables):
    from pyrpca import rpca_pcp_ialm

    return rpca_pcp_ialm(tables[0], max(tables[0].shape) ** -0.5, verbose=False)[0]


def relative_error(tables, found):
    return {"error": f"{np.linalg.norm(found - tables[1]) / np.linalg.norm(tables[1]):.1e}"}


def spoilt_pictures():
    X = np.array(data.fashion(30_000))
    X[::4] = X.max() * (np.random.default_rng(0).random(X[::4].shape, np.float32) < 0.5)
    return X


def angle_to_clean(X, model):
    clean = lowdim.PCA(4).fit(np.delete(X, np.s_[::4], axis=0))
    return {"degrees": f"{np.degrees(subspace_angles(model.components_.T, clean.components_.T).max()):.1f}"}


CASES = [
    Case("robust-cells", planted, {"lowdim": by_lowdim, "pyrpca": by_pyrpca}, relative_error),
    Case(
        "robust-rows",
        spoilt_pictures,
        {"lowdim": lambda X: lowdim.RobustPCA(4).fit(X), "lowdim's PCA": lambda X: lowdim.PCA(4).fit(X)},
        angle_to_clean,
    ),
]
