"""PCA and LDA."""

import numpy as np
from sklearn import decomposition, discriminant_analysis

import lowdim
from benchmarks import data
from benchmarks.harness import Case


def variance_error(name):
    def exact(X):
        X = X.toarray() if hasattr(X, "toarray") else X.astype(float)
        X -= X.mean(axis=0)
        return np.linalg.eigvalsh(X.T @ X if len(X) > X.shape[1] else X @ X.T)[::-1] / (len(X) - 1)

    def quality(X, model):
        if not hasattr(model, "explained_variance_"):
            return {}
        truth = data.cached(f"variances-{name}", lambda: exact(X))[:50]
        return {"variance error": np.abs(model.explained_variance_ / truth - 1).max()}

    return quality


def pca_case(name, make, **others):
    sides = {
        "lowdim": lambda X: lowdim.PCA(50).fit(X),
        "scikit-learn": lambda X: decomposition.PCA(50).fit(X),
    }
    return Case(f"pca-{name}", make, sides | others, variance_error(name))


def their_lda(solver):
    return lambda d: discriminant_analysis.LinearDiscriminantAnalysis(solver=solver).fit(*d)


# On wide data both defaults iterate, each to its own accuracy. These sides do not stop early.
EXACT = {
    "lowdim exact": lambda X: lowdim.PCA(50, solver="covariance").fit(X),
    "scikit-learn exact": lambda X: decomposition.PCA(50, svd_solver="covariance_eigh").fit(X),
    "scikit-learn ARPACK": lambda X: decomposition.PCA(50, svd_solver="arpack", random_state=0).fit(X),
}
CONVERGED = {"lowdim, tol 1e-8": lambda X: lowdim.PCA(50, tol=1e-8).fit(X)}

CASES = [
    pca_case("fashion", data.fashion, product=lambda X: X.T @ X),
    pca_case("offset", lambda: data.fashion() + 1000),
    pca_case("decaying", data.decaying, **EXACT),
    pca_case("decaying64", lambda: data.decaying().astype(float), **EXACT),
    pca_case("sparse", data.counts, **CONVERGED),  # ARPACK is their default for sparse data
    Case(
        "lda-fashion",
        lambda: (data.fashion(), data.fashion_labels()),
        {"lowdim": lambda d: lowdim.LDA().fit(*d)}
        | {f"scikit-learn {s}": their_lda(s) for s in ("eigen", "svd")},
        lambda d, model: {"accuracy": model.score(*d)},
    ),
]
