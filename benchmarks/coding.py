"""Sparse coding, dictionaries and denoising. Patches come from scikit-learn's two photographs."""

import math
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from PIL import Image
from sklearn import decomposition, linear_model
from sklearn.datasets import load_sample_images
from sklearn.feature_extraction.image import extract_patches_2d

import lowdim
from benchmarks import data
from benchmarks.harness import Case, in_float64
from lowdim.methods.sparse.atoms import dct

ALPHA = 0.15
GAP = 2.76e-5  # the duality gap at which FISTA stops: its tol times the mean objective
BATCH = 512


def patches(dtype):
    """100,000 centred patches of unit length, and 256 atoms learnt from them by SPAMS."""

    def make():
        greys = [image.mean(axis=2) for image in load_sample_images().images]
        X = np.vstack(
            [extract_patches_2d(grey, (8, 8), max_patches=55_000, random_state=0) for grey in greys]
        ).reshape(-1, 64)
        X -= X.mean(axis=1, keepdims=True)
        X = np.random.default_rng(0).permutation(X[X.std(axis=1) > 0])[:100_000]
        return X / np.linalg.norm(X, axis=1, keepdims=True)

    X = data.cached("patches", make)
    return X.astype(dtype), np.ascontiguousarray(data.cached("atoms", lambda: their_dictionary((X,))), dtype)


def their_dictionary(d, batches=200, **start):
    import spams

    settings = {"K": 256, "lambda1": ALPHA, "iter": batches, "batchsize": BATCH, "numThreads": 2}
    return spams.trainDL(d[0].T, verbose=False, **settings, **start).T


def their_pass_from_dct(d):
    return their_dictionary(d, math.ceil(len(d[0]) / BATCH), D=dct(256, 64).astype(d[0].dtype).T)


def our_dictionary(**settings):
    return lambda d: lowdim.DictionaryLearning(256, alpha=ALPHA, **settings).fit(d[0]).components_


def our_fista(d):
    return lowdim.sparse_encode(*d, "fista", alpha=ALPHA)


def their_descent_to_our_gap(d):
    """What their sparse_encode does, which has no setting for the tolerance."""
    X, atoms = d
    model = linear_model.Lasso(ALPHA / X.shape[1], fit_intercept=False, precompute=atoms @ atoms.T, tol=GAP)
    fitted = Parallel(2)(delayed(model.fit)(atoms.T, half.T) for half in np.array_split(X, 2))
    return np.vstack([half.coef_ for half in fitted])


def their_omp(d):
    import spams

    return spams.omp(d[0].T, d[1].T, L=8, eps=0.0, lambda1=0.0, numThreads=2).T


def their_lasso(d):
    import spams

    return spams.lasso(d[0].T, D=d[1].T, lambda1=ALPHA, numThreads=2).T


def their_ksvd(d):
    from ksvd import ApproximateKSVD

    model = ApproximateKSVD(256, max_iter=1, transform_n_nonzero_coefs=8)
    model._initialize = lambda X: dct(256, 64).astype(X.dtype)  # the same start as ours
    return model.fit(d[0]).components_


def residual(d, codes):
    return {"squared residual": ((d[0] - codes @ d[1]).astype(float) ** 2).sum(axis=1).mean()}


def objective(d, codes):
    penalty = ALPHA * abs(codes).astype(float).sum() / len(d[0])
    return {"objective": f"{residual(d, codes)['squared residual'] / 2 + penalty:.7f}"}


def cases_for(dtype):
    make = partial(patches, dtype)
    yield Case(
        f"omp-{dtype}",
        make,
        {m: partial(lambda m, d: lowdim.sparse_encode(*d, m, n_nonzero=8), m) for m in ("omp", "ormp")}
        | {"SPAMS": their_omp},
        residual,
    )
    yield Case(
        f"lasso-{dtype}",
        make,
        {"lowdim": lambda d: lowdim.sparse_encode(*d, "lasso", alpha=ALPHA), "SPAMS": their_lasso},
        objective,
    )
    yield Case(
        f"fista-{dtype}",
        make,
        {
            "lowdim": our_fista,
            **({"lowdim float64": in_float64(our_fista)} if dtype == "float64" else {}),
            "scikit-learn, same gap": their_descent_to_our_gap,
            "scikit-learn": lambda d: decomposition.sparse_encode(
                *d, algorithm="lasso_cd", alpha=ALPHA, n_jobs=2
            ),
        },
        objective,
    )
    yield Case(
        f"dictionary-{dtype}",
        make,
        {
            "lowdim, one pass": our_dictionary(max_iter=1),
            "lowdim, default": our_dictionary(),
            "SPAMS": their_dictionary,
            "lowdim, one pass from DCT": our_dictionary(max_iter=1, init="dct"),
            "SPAMS, one pass from DCT": their_pass_from_dct,
        },
        lambda d, atoms: objective((d[0], atoms), lowdim.sparse_encode(d[0], atoms, "lasso", alpha=ALPHA)),
    )
    yield Case(
        f"ksvd-{dtype}",
        make,
        {
            "lowdim": lambda d: lowdim.KSVD(256, n_nonzero=8, init="dct", max_iter=1).fit(d[0]).components_,
            "ksvd": their_ksvd,
        },
        lambda d, atoms: residual((d[0], atoms), lowdim.sparse_encode(d[0], atoms, n_nonzero=8)),
    )


def noisy(name, sigma):
    clean = np.asarray(Image.open(data.SHARED / "images" / f"{name}.png"), float)
    return clean + sigma * np.random.default_rng(0).normal(size=clean.shape), clean


CASES = [case for dtype in ("float32", "float64") for case in cases_for(dtype)]
CASES += [
    Case(
        f"denoise-{name}-{sigma}",
        partial(noisy, name, sigma),
        {"lowdim": partial(lambda sigma, d: lowdim.images.denoise(d[0], sigma), sigma)},
        lambda d, image: {"PSNR": f"{20 * np.log10(255 / np.sqrt(((image - d[1]) ** 2).mean())):.2f}"},
    )
    for name in ("barbara", "boat", "house")
    for sigma in (25, 50)
    if data.SHARED.exists()
]
