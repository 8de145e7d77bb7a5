"""Small jobs, whose time is nearly all overhead: placing one row, and the command on a small table."""

import compileall
import subprocess
import sys

import numpy as np
from sklearn import datasets, decomposition, discriminant_analysis

import lowdim
from benchmarks import data
from benchmarks.harness import Case

CALLS = 1000  # so the seconds of a case are milliseconds for one row
PAIRS = {
    "pca": (lowdim.PCA(50), decomposition.PCA(50)),
    "svd": (lowdim.TruncatedSVD(50), decomposition.TruncatedSVD(50)),
    "lda": (lowdim.LDA(), discriminant_analysis.LinearDiscriminantAnalysis()),
    "ica": (lowdim.ICA(20), decomposition.FastICA(20)),
    "ppca": (lowdim.PPCA(50), decomposition.PCA(50)),
    "factors": (lowdim.FactorAnalysis(10), decomposition.FactorAnalysis(10, max_iter=5)),
}


def vectors():
    rng = np.random.default_rng(0)
    X = rng.laplace(size=(2000, 60)) @ rng.normal(size=(60, 384)) + rng.normal(size=(2000, 384))
    return X.astype(np.float32), rng.integers(10, size=len(X))


def place_one_by_one(given):
    model, X = given
    for row in range(CALLS):
        model.transform(X[row : row + 1])


def one_row(name):
    models = dict(zip(("lowdim", "scikit-learn"), PAIRS[name], strict=True))
    sides = dict.fromkeys(models, place_one_by_one)
    return Case(f"one-row-{name}", vectors, sides, ready=lambda side, d: (models[side].fit(*d), d[0]))


def iris_file():
    compileall.compile_dir(lowdim.__path__[0], quiet=1)  # as pip does, and has done for scikit-learn
    data.CACHE.mkdir(exist_ok=True)
    datasets.load_iris(as_frame=True).data.to_csv(path := data.CACHE / "iris.csv", index=False)
    return path


def python(*arguments):
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


CASES = [
    *map(one_row, PAIRS),
    Case(
        "start-up",
        iris_file,
        {
            "import sklearn.base": lambda _: python("-c", "import sklearn.base"),
            "lowdim reduce": lambda path: python("-m", "lowdim", "reduce", path),
        },
    ),
]
