"""Every estimator as the contract tests use it. A method joins by being in the catalogue."""

import pytest

from lowdim.methods.catalogue import METHODS

# Only what keeps the tests quick, or suits five columns.
SETTINGS = {
    "autoencoder": {"max_iter": 25},
    "ksvd": {"n_components": 6, "n_nonzero": 2, "max_iter": 4},
    "dictionary-learning": {"n_components": 6, "max_iter": 4},
}
LANDMARKS = [key for key in ("kernel-pca", "classical-mds", "mds", "isomap", "lle") if key in METHODS]
NAMES = [*METHODS, *(f"{key}+landmarks" for key in LANDMARKS)]


def make(name, **changes):
    key, _, landmarks = name.partition("+")
    settings = {"n_components": 2} | SETTINGS.get(key, {}) | ({"n_landmarks": 60} if landmarks else {})
    return METHODS[key].estimator()(**settings | changes)


def every(**exempt):
    """All the estimators, less those exempt for the reason given. In a name, _ stands for -."""
    reasons = {key.replace("_", "-"): reason for key, reason in exempt.items()}
    kept = [n for n in NAMES if n.partition("+")[0] not in reasons and n.partition("+")[2] not in reasons]
    return pytest.mark.parametrize("name", kept)
