import numpy as np
import pytest
from samples import close, curved, holed, low_rank
from scipy.sparse import csr_array
from sklearn.datasets import load_iris, load_wine

import lowdim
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


def tables():
    rng = np.random.default_rng(0)
    return {
        "offset": 288 + 5 * low_rank(150, 12, 2, 0.2),
        "offset noise in float32": (1e4 + rng.normal(size=(150, 8))).astype(np.float32),
        "iris": load_iris().data,
        "unlike units": load_wine().data,
        "heavy tails": rng.standard_t(1.5, (150, 6)),
        "two columns": rng.normal(size=(150, 2)) + np.array([50, 9]),
        "mostly zeros": rng.random((150, 15)) * (rng.random((150, 15)) < 0.2),
    }


def column_losses(model, X):
    return ((model.transform(X) @ model.components_ - X) ** 2).mean(axis=0) / X.var(axis=0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", [KSVD, DictionaryLearning])
@pytest.mark.parametrize("kind", tables())
def test_the_defaults_keep_an_ordinary_table(method, kind):
    X = tables()[kind]
    losses = column_losses(method().fit(csr_array(X) if kind == "mostly zeros" else X), X)
    assert np.average(losses, weights=X.var(axis=0)) < 0.2 and np.median(losses) < 0.2


def test_an_offset_costs_one_atom_of_a_code():
    X = 5 * low_rank(150, 12, 2, 0.2)
    near, far = (DictionaryLearning(max_iter=60).fit_transform(X + offset).nnz for offset in (0, 1e5))
    assert far / len(X) < near / len(X) + 1.5


def test_a_far_cluster_does_not_set_the_penalty():
    X = curved()[0]
    assert column_losses(DictionaryLearning(max_iter=30).fit(np.r_[X, X + 500]), X)[0] < 0.1


def test_the_chosen_sparsity_is_saved_and_gives_the_same_codes(tmp_path):
    X = tables()["offset noise in float32"]
    model = KSVD().fit(X)
    lowdim.save(model, tmp_path / "model")
    want = sparse_encode(X, model.components_, n_nonzero=model.n_nonzero_)
    assert 1 < model.n_nonzero_ < X.shape[1]
    close(lowdim.load(tmp_path / "model").transform(X), want, 0)


@pytest.mark.parametrize(
    ("model", "advice"),
    [
        (KSVD(3), "more atoms than n_components=3"),
        (DictionaryLearning(3, max_iter=5), "more atoms than n_components=3"),
        (KSVD(n_nonzero=1), "larger n_nonzero"),
        (DictionaryLearning(alpha=50, max_iter=5), "alpha under 50"),
    ],
)
def test_a_fit_that_loses_much_says_what_to_try(model, advice):
    with pytest.warns(UserWarning, match=rf"lose \d+% of the variance.*{advice}"):
        model.fit(np.random.default_rng(0).normal(size=(300, 20)))
