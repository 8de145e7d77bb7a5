"""PPCA, imputation and ICA."""

import numpy as np
import pandas as pd
from sklearn import decomposition, impute
from sklearn.experimental import enable_iterative_imputer  # noqa: F401

import lowdim
from benchmarks import data
from benchmarks.harness import Case, in_float64

EM_UPDATES = 10
ICA_TOL = 1e-4  # scikit-learn's default; both sides measure the change in the same way


def holed(count):
    def make():
        X = data.fashion(count, np.float64)
        return np.where(np.random.default_rng(0).random(X.shape) < 0.2, np.nan, X), X

    return make


def our_ppca(d):
    return lowdim.PPCA(20).fit(d[0]).impute


def our_ppca_updates(d):
    """The first iteration only scores the start."""
    return lowdim.PPCA(20, max_iter=EM_UPDATES + 1, tol=0).fit(d[0]).impute


def their_ppca(d):
    from ppca_rs import Dataset, PPCAModel

    rows = Dataset(d[0])
    model = PPCAModel.init(20, rows)
    for _ in range(EM_UPDATES):
        model = model.iterate(rows)
    return lambda X: model.extrapolate(Dataset(X)).numpy()


def hidden_error(d, fill):
    given, truth = d[0][:10_000], d[1][:10_000]
    return {"RMSE on hidden cells": np.sqrt(((fill(given) - truth)[np.isnan(given)] ** 2).mean())}


def metabolites():
    return tuple(
        pd.read_csv(data.SHARED / f"tables/metabolite_{name}.csv", index_col=0).to_numpy()
        for name in ("missing", "complete")
    )


def surveys(blocks):
    """Five factors with uneven noise. 40% of the cells are hidden, scattered or as by merging two surveys."""

    def make():
        rng = np.random.default_rng(0)
        X = rng.normal(size=(10_000, 5)) @ rng.normal(size=(5, 50))
        X += rng.uniform(0.2, 1.5, 50) * rng.normal(size=X.shape)
        hidden = rng.random(X.shape) < (0 if blocks else 0.4)
        if blocks:
            hidden[:5000, :20] = hidden[5000:, 30:] = True
        return np.where(hidden, np.nan, X), X

    return make


def our_filler(d):
    return lowdim.BayesianPCA(scale=True).fit(d[0]).impute


def mixture():
    """64 sources, half Laplace and half uniform."""
    rng = np.random.default_rng(0)
    sources = np.c_[rng.laplace(size=(300_000, 32)), rng.uniform(-1, 1, (300_000, 32))]
    mixing = rng.normal(size=(64, 64))
    return sources @ mixing.T, mixing * sources.std(axis=0)


def amari(d, unmixing):
    P = np.abs(unmixing @ d[1])
    return {
        "Amari": ((P.sum(0) / P.max(0) - 1).sum() + (P.sum(1) / P.max(1) - 1).sum())
        / (2 * len(P) * (len(P) - 1))
    }


def their_fastica(dtype):
    return lambda d: (
        decomposition.FastICA(whiten_solver="eigh", tol=ICA_TOL, random_state=0)
        .fit(d[0].astype(dtype, copy=False))
        .components_
    )


def same_tolerance(dtype):
    def make():
        X, mixing = mixture()
        return X.astype(dtype), mixing

    def ours(d):
        return lowdim.ICA(tol=ICA_TOL).fit(d[0]).components_

    sides = {"lowdim": in_float64(ours) if dtype == "float64" else ours, "scikit-learn": their_fastica(dtype)}
    return Case(f"ica-fastica-{dtype}", make, sides, amari)


def our_picard(d):
    return lowdim.ICA(algorithm="picard", tol=1e-7).fit(d[0]).components_


def their_picard(d):
    from picard import picard

    whitening, rotation, _ = picard(d[0].T, tol=1e-7, random_state=0)
    return rotation @ whitening


IMPUTERS = {
    "BayesianPCA": lambda d: lowdim.BayesianPCA().fit(d[0]).impute,
    "BayesianPCA, scaled (lowdim impute)": our_filler,
    "PPCA(5)": lambda d: lowdim.PPCA(5).fit(d[0]).impute,
    "column means": lambda d: impute.SimpleImputer().fit(d[0]).transform,
    "KNNImputer": lambda d: impute.KNNImputer().fit(d[0]).transform,
    "IterativeImputer": lambda d: impute.IterativeImputer(random_state=0).fit(d[0]).transform,
}

CASES = [
    *(
        Case(
            f"ppca-{n}k",
            holed(1000 * n),
            {
                "lowdim": our_ppca,
                "lowdim, ten updates in float64": in_float64(our_ppca_updates),
                "ppca-rs": their_ppca,
            },
            hidden_error,
        )
        for n in (3, 10)
    ),
    Case("ppca-70k", holed(70_000), {"lowdim": our_ppca}, hidden_error),
    Case("impute-scattered", surveys(blocks=False), {"lowdim": our_filler}, hidden_error),
    Case("impute-blocks", surveys(blocks=True), {"lowdim": our_filler}, hidden_error),
    *([Case("impute-metabolites", metabolites, IMPUTERS, hidden_error)] if data.SHARED.exists() else []),
    Case(
        "ica-fastica",
        mixture,
        {"lowdim": lambda d: lowdim.ICA().fit(d[0]).components_}
        | {f"scikit-learn {dtype}": their_fastica(dtype) for dtype in ("float32", "float64")},
        amari,
    ),
    same_tolerance("float32"),
    same_tolerance("float64"),
    Case(
        "ica-picard",
        mixture,
        {
            "lowdim": our_picard,
            "lowdim float64": in_float64(our_picard),
            "python-picard": their_picard,
        },
        amari,
    ),
]
