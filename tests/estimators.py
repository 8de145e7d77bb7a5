"""Every estimator as the contract tests use it. A method joins by being in the catalogue."""

import pytest

from lowdim.methods.catalogue import METHODS

# Only what keeps the tests quick, or suits five columns.
SETTINGS = {
    "autoencoder": {"max_iter": 25},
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
