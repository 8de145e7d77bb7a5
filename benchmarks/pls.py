"""Partial least squares."""

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics import r2_score

import lowdim
from benchmarks import data
from benchmarks.harness import Case

COUNT = 20


def fashion():
    return data.fashion(30_000), np.eye(10)[data.fashion_labels(30_000)]


def spectra(n=300, d=20_000):
    """Mixtures of smooth peaks, and the amount of the first."""
    rng = np.random.default_rng(0)
    peaks = np.exp(-(((np.linspace(0, 1, d) - rng.random((30, 1))) / 0.03) ** 2))
    amounts = rng.random((n, len(peaks)))
    return amounts @ peaks + 0.01 * rng.normal(size=(n, d)), amounts[:, :1]


def ikpls(algorithm):
    def fit(given):
        from ikpls.numpy import PLS

        model = PLS(algorithm=algorithm, scale_X=False, scale_Y=False)
        model.fit(*given, COUNT)
        return lambda X: model.predict(X, n_components=COUNT)

    return fit


def quality(given, predict):
    return {"R²": r2_score(given[1], predict(given[0]))}


SIDES = {
    "lowdim": lambda given: lowdim.PLS(COUNT).fit(*given).predict,
    "scikit-learn": lambda given: PLSRegression(COUNT, scale=False).fit(*given).predict,
    "ikpls, by products": ikpls(1),
}

CASES = [
    Case("pls-fashion", fashion, SIDES | {"ikpls, by XᵀX": ikpls(2)}, quality),
    Case("pls-spectra", spectra, SIDES, quality),
]
