import numpy as np
import pytest
from samples import close, holed

from lowdim import KSVD, DictionaryLearning, sparse_encode


def planted(seed, snr=None, n=1500):
    """The experiment of Aharon, Elad and Bruckstein: 50 atoms of 20 cells, three to a signal."""
    rng = np.random.default_rng(seed)
    D = rng.uniform(-1, 1, (50, 20))
    D /= np.linalg.norm(D, axis=1, keepdims=True)
    X = (rng.normal(size=(n, 50)) * (rng.random((n, 50)).argsort(axis=1) < 3)) @ D
    return (X if snr is None else X + rng.normal(size=X.shape) * X.std() * 10 ** (-snr / 20)), D


def recovered(D, model):
    return (np.abs(D @ model.components_.T).max(axis=1) > 0.99).sum()


@pytest.mark.parametrize("snr", [10, 20, 30, None])
def test_ksvd_recovers_planted_atoms(snr):
    found = [
        recovered(D, KSVD(50, n_nonzero=3, max_iter=80).fit(X))
        for X, D in (planted(seed, snr) for seed in range(8))
    ]
    assert np.mean(found) >= 45


@pytest.mark.parametrize(
    "model", [KSVD(50, n_nonzero=3, max_iter=80), KSVD(50, alpha=0.2, max_iter=80), DictionaryLearning(50)]
)
def test_atoms_are_learnt_through_gaps(model):
    X, D = planted(0, n=3000)
    assert recovered(D, model.fit(holed(X, 0.15))) >= 42


def test_an_atom_becomes_the_leading_singular_vector_of_its_own_rows():
    rng = np.random.default_rng(0)
    groups = [rng.normal(size=(40, 1)) * 5 * np.eye(4)[i] + 0.3 * rng.normal(size=(40, 4)) for i in (0, 1)]
    X, start = np.vstack(groups), np.eye(4)[:2] + 0.1
    users = sparse_encode(X, start, n_nonzero=1).toarray() != 0
    want = np.array([np.linalg.svd(X[users[:, k]])[2][0] for k in (0, 1)])
    close(np.abs(KSVD(2, n_nonzero=1, init=start, max_iter=1).fit(X).components_), np.abs(want), 1e-4)


def test_repeated_atoms_are_replaced():
    X = np.repeat(np.eye(4), [100, 3, 3, 3], axis=0)
    atoms = KSVD(n_nonzero=1, init=np.tile(np.eye(4)[0], (4, 1))).fit(X).components_
    close(np.abs(atoms).max(axis=0), np.ones(4))


def test_a_warm_start_goes_on_where_the_last_fit_stopped():
    X = planted(0, 20)[0]
    twice = KSVD(50, n_nonzero=3, init="dct", max_iter=3, warm_start=True).fit(X).fit(X)
    close(twice.history_, KSVD(50, n_nonzero=3, init="dct", max_iter=6).fit(X).history_, 1e-6)
    assert twice.history_[-1] < twice.history_[0]


def test_partial_fit_learns_from_a_stream():
    X, D = planted(0, 30, n=40_000)
    model = DictionaryLearning(50)
    for batch in np.split(X, 200):
        model.partial_fit(batch)
    assert recovered(D, model) >= 45 and model.history_[-20:].mean() < model.history_[:20].mean()
    close(np.linalg.norm(model.components_, axis=1), np.ones(50))
