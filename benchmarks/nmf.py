"""Non-negative matrix factorisation."""

import numpy as np
from scipy.sparse import issparse
from sklearn import decomposition

import lowdim
from benchmarks import data
from benchmarks.harness import Case


def factors(model, X):
    return model.fit_transform(X), model.components_, model.n_iter_


def loss(X, result):
    """Worked out here from each side's factors: the divergence for counts, or else the relative error."""
    W, H = (np.asarray(factor, float) for factor in result[:2])
    if not issparse(X):
        return {"error": float(np.linalg.norm(X - W @ H) / np.linalg.norm(X)), "iterations": result[2]}
    cells = X.tocoo()
    fitted = np.einsum("ij,ij->i", W[cells.row], H.T[cells.col]).clip(np.finfo(np.float32).eps)
    divergence = cells.data @ np.log(cells.data / fitted) - cells.data.sum() + W.sum(axis=0) @ H.sum(axis=1)
    return {"divergence": f"{divergence:,.0f}", "iterations": result[2]}


CASES = [
    Case(
        "nmf",
        lambda: data.fashion(30_000),
        {
            "lowdim": lambda X: factors(lowdim.NMF(20), X),
            "scikit-learn": lambda X: factors(decomposition.NMF(20, random_state=0), X),
        },
        loss,
    ),
    Case(
        "nmf-counts",
        data.counts,
        {
            "lowdim": lambda X: factors(lowdim.NMF(10, beta_loss=1), X),
            "scikit-learn": lambda X: factors(
                decomposition.NMF(10, beta_loss=1, solver="mu", random_state=0), X
            ),
        },
        loss,
    ),
]
