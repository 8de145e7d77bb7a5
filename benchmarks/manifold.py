"""Kernel PCA, MDS, Isomap and LLE."""

import numpy as np
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist
from sklearn import decomposition, manifold
from sklearn.kernel_approximation import Nystroem
from sklearn.neighbors import KNeighborsClassifier

import lowdim
from benchmarks import data
from benchmarks.harness import Case, in_float64

FIVE = ["KernelPCA", "ClassicalMDS", "MDS", "Isomap", "LLE"]
MDS_STEPS = 50  # fewer than either side needs to converge


def roll(count):
    return lambda: data.swiss_roll(count)


def ours(name, *arguments, **settings):
    return lambda d: getattr(lowdim, name)(*arguments, **settings).fit_transform(d[0])


def unrolled(d, Z):
    """Procrustes disparity from the true coordinates, and the share of them that no affine map recovers."""
    truth, Z = d[1] - d[1].mean(axis=0), Z - Z.mean(axis=0)
    affine = ((truth - Z @ np.linalg.lstsq(Z, truth)[0]).var(axis=0) / truth.var(axis=0)).mean()
    return {"Procrustes": procrustes(truth, Z)[2], "affine": affine}


def their_isomap(d):
    return manifold.Isomap(n_neighbors=10, n_jobs=2).fit_transform(d[0])


def their_lle(d):
    return manifold.LocallyLinearEmbedding(n_neighbors=12, random_state=0, n_jobs=2).fit_transform(d[0])


def tapkee_isomap(d):
    import tapkee

    return tapkee.embed(
        d[0].T, method="l-isomap", num_neighbors=10, target_dimension=2, landmark_ratio=200 / len(d[0])
    )


def kernel_data():
    X = data.fashion(10_000)
    return X, 1 / (2 * X.var(axis=0).sum())


def their_kernel_pca(d):
    return decomposition.KernelPCA(
        10, kernel="rbf", gamma=d[1], eigen_solver="arpack", random_state=0
    ).fit_transform(d[0])


def their_nystroem(d):
    features = Nystroem("rbf", gamma=d[1], n_components=1000, random_state=0).fit_transform(d[0])
    return decomposition.PCA(10, random_state=0).fit_transform(features)


def eigenvalue_error(d, Z):
    exact = data.cached("kernel-eigenvalues", lambda: (their_kernel_pca(d).astype(float) ** 2).sum(axis=0))
    return {"eigenvalue error": np.abs((Z.astype(float) ** 2).sum(axis=0) / exact - 1).max()}


def stress(d, Z):
    wanted, found = pdist(d[0][:3000]), pdist(Z[:3000])
    return {"stress": np.sqrt(((wanted - found) ** 2).sum() / (wanted**2).sum())}


def their_mds(init):
    return lambda d: manifold.MDS(2, n_init=1, init=init, random_state=0, n_jobs=2).fit_transform(d[0])


def fixed_steps(model):
    def side(d):
        Z = model.fit_transform(d[0])
        if model.n_iter_ != MDS_STEPS:
            raise RuntimeError(f"It took {model.n_iter_} steps, not {MDS_STEPS}.")
        return Z

    return side


def faithful(d, Z):
    X, y, half = d[0], d[1], len(Z) // 2
    accuracy = KNeighborsClassifier(10).fit(Z[:half], y[:half]).score(Z[half:], y[half:])
    return {
        "trustworthiness": manifold.trustworthiness(X[:3000], Z[:3000], n_neighbors=10),
        "label accuracy": accuracy,
    }


def labelled(count):
    return lambda: (data.fashion(count), data.fashion_labels(count))


def uneven_sheets():
    """Wavy sheets scanned in lines, with points five times as close along a line as across."""
    sheets = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        u, v = (grid.ravel() for grid in np.meshgrid(np.arange(100.0), 5 * np.arange(15.0)))
        u, v = u + rng.normal(0, 0.3, u.size), v + rng.normal(0, 0.05, v.size)
        sheets.append(
            (
                np.c_[40 * np.sin(u / 40), v, 40 * np.cos(u / 40)] + rng.normal(0, 0.05, (u.size, 3)),
                np.c_[u, v],
            )
        )
    return sheets


def on_sheets(**settings):
    return lambda sheets: [lowdim.LLE(n_neighbors=8, **settings).fit_transform(X) for X, _ in sheets]


CASES = [
    Case(
        "isomap-10k",
        roll(10_000),
        {
            "lowdim, 200 landmarks": ours("Isomap"),
            "lowdim exact": ours("Isomap", n_landmarks=None),
            "scikit-learn": their_isomap,
        },
        unrolled,
    ),
    Case(
        "isomap-5k",
        roll(5000),
        {"lowdim exact": ours("Isomap", n_landmarks=None), "scikit-learn": their_isomap},
        unrolled,
    ),
    Case(
        "isomap-20k",
        roll(20_000),
        {
            "lowdim": ours("Isomap", n_landmarks=200),
            "lowdim float64": in_float64(ours("Isomap", n_landmarks=200)),
            "tapkee": tapkee_isomap,
        },
        unrolled,
    ),
    Case(
        "lle-50k",
        roll(50_000),
        {
            "lowdim, 10,000 landmarks": ours("LLE"),
            "lowdim exact": ours("LLE", n_landmarks=None),
            "scikit-learn": their_lle,
        },
        unrolled,
    ),
    Case(
        "kernel-pca",
        kernel_data,
        {
            "lowdim, 1,000 landmarks": ours("KernelPCA", 10),
            "scikit-learn Nystroem and PCA": their_nystroem,
            "lowdim exact": ours("KernelPCA", 10, n_landmarks=None),
            "scikit-learn exact": their_kernel_pca,
        },
        eigenvalue_error,
    ),
    Case(
        "mds-3k",
        labelled(3000),
        {"lowdim": ours("MDS")}
        | {f"scikit-learn {init}": their_mds(init) for init in ("random", "classical_mds")},
        stress,
    ),
    Case(
        "mds-3k-steps",  # the same start, steps and type
        lambda: (data.fashion(3000, np.float64),),
        {
            "lowdim": in_float64(fixed_steps(lowdim.MDS(max_iter=MDS_STEPS, tol=0))),
            "scikit-learn": fixed_steps(
                manifold.MDS(2, n_init=1, init="classical_mds", max_iter=MDS_STEPS, eps=0, n_jobs=2)
            ),
        },
        stress,
    ),
    Case("roll-100k", roll(100_000), {name: ours(name) for name in FIVE}, unrolled),
    Case("roll-1m", roll(1_000_000), {name: ours(name) for name in FIVE}, unrolled),
    Case("fashion-70k", labelled(70_000), {name: ours(name) for name in FIVE}, faithful),
    *(
        Case(
            f"landmarks-{name}",
            labelled(12_000 if name == "LLE" else 6000),
            {"auto": ours(name), "exact": ours(name, n_landmarks=None)},
            lambda d, Z, name=name: faithful(d, Z) | (stress(d, Z) if name == "MDS" else {}),
        )
        for name in FIVE
        if name != "ClassicalMDS"
    ),
    Case(
        "spread",
        uneven_sheets,
        {kind: on_sheets(neighbors=kind) for kind in ("nearest", "spread")},
        lambda sheets, found: {
            "median affine": np.median(
                [unrolled(*pair)["affine"] for pair in zip(sheets, found, strict=True)]
            )
        },
    ),
]
