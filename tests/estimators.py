"""Every estimator as the contract tests use it. A method joins by being in the catalogue."""

import numpy as np
import pytest
from samples import close
from scipy.spatial.distance import pdist

from lowdim.methods.catalogue import METHODS

# Only what keeps the tests quick, or suits five columns.
SETTINGS = {
    "autoencoder": {"max_iter": 25},
    "cca": {"n_components": 1},  # the one column of y has one partner
    "tsne": {"perplexity": 9, "max_iter": 150},
    "umap": {"max_iter": 100},
    "ksvd": {"n_components": 6, "n_nonzero": 2, "max_iter": 4},
    "dictionary-learning": {"n_components": 6, "max_iter": 4},
}
LANDMARKS = [key for key, method in METHODS.items() if "n_landmarks" in method.estimator()().get_params()]
NAMES = [*METHODS, *(f"{key}+landmarks" for key in LANDMARKS)]


def make(name, **changes):
    key, _, landmarks = name.partition("+")
    settings = {"n_components": 2} | SETTINGS.get(key, {}) | ({"n_landmarks": 60} if landmarks else {})
    return METHODS[key].estimator()(**settings | changes)


def every(**exempt):
    """All the estimators. An exempt one is skipped with the reason given. In a name, _ stands for -."""
    reasons = {key.replace("_", "-"): reason for key, reason in exempt.items()}
    if unknown := set(reasons) - {*METHODS, "landmarks"}:
        raise ValueError(f"There is no method {min(unknown)} to exempt.")

    def case(name):
        skips = [pytest.mark.skip(reason=reasons[part]) for part in name.split("+") if part in reasons]
        return pytest.param(name, marks=skips)

    return pytest.mark.parametrize("name", list(map(case, NAMES)))


def alike(name, got, want, tol):
    """For results from inputs that differ by float32's rounding, which t-SNE and UMAP magnify."""
    if name not in ("tsne", "umap"):
        return close(got, want, tol)
    got, want = pdist(np.asarray(got, float)), pdist(want)
    assert np.corrcoef(got, want)[0, 1] > 0.95 and 0.8 < got.mean() / want.mean() < 1.25


def takes_only_amounts(name):
    key = name.partition("+")[0]
    return key in METHODS and METHODS[key].estimator()._traits.non_negative


def amounts(X):
    """The samples, with no negative value."""
    return X if X.min() >= 0 else X + 3


def suited(name, X):
    return amounts(X) if takes_only_amounts(name) else X
