"""Spectral embedding. Both sides find 10 neighbours of each row, and two eigenvectors of that graph."""

from scipy.stats import spearmanr
from sklearn import manifold

from benchmarks import data
from benchmarks.harness import Case
from benchmarks.manifold import faithful, ours, roll


def theirs(solver):
    # scikit-learn counts each row among its own neighbours.
    model = manifold.SpectralEmbedding(n_neighbors=11, eigen_solver=solver, random_state=0, n_jobs=2)
    return lambda d: model.fit_transform(d[0])


def along_the_roll(d, Z):
    return {"rank correlation": abs(spearmanr(Z[:, 0], d[1][:, 0])[0])}


SIDES = {"lowdim": ours("SpectralEmbedding"), "scikit-learn": theirs("arpack")}
CASES = [
    Case("spectral-roll-50k", roll(50_000), SIDES, along_the_roll),
    Case(
        "spectral-fashion-10k",
        lambda: (data.fashion(10_000), data.fashion_labels(10_000)),
        SIDES | {"scikit-learn LOBPCG": theirs("lobpcg")},
        faithful,
    ),
]
