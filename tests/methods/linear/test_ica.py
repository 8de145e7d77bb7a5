import numpy as np
import pytest
from samples import close, table
from sklearn.exceptions import ConvergenceWarning

from lowdim import ICA


def mixture(channels=4, n=4000):
    rng = np.random.default_rng(0)
    S = np.c_[rng.laplace(size=(n, 2)), rng.uniform(-1, 1, n), np.sign(np.sin(np.arange(n) / 7))]
    return S @ rng.normal(size=(4, channels)) + 3, S


def worst_match(S, found):
    return np.abs(np.corrcoef(S.T, found.T)[: S.shape[1], S.shape[1] :]).max(axis=1).min()


@pytest.mark.parametrize("algorithm", ["fastica", "picard"])
@pytest.mark.parametrize("fun", ["logcosh", "exp", "cube"])
@pytest.mark.filterwarnings("error")
def test_sub_and_super_gaussian_sources_are_recovered(algorithm, fun):
    X, S = mixture()
    model = ICA(algorithm=algorithm, fun=fun).fit(X)
    found = model.transform(X)
    assert worst_match(S, found) > 0.99
    close(np.cov(found.T, bias=True), np.eye(4))
    close(found @ model.mixing_.T + model.mean_, X)
    close((X - model.mean_) @ model.components_.T, found)


def test_order_and_sign_depend_on_neither_seed_nor_algorithm():
    X = mixture()[0]
    for model in (ICA(random_state=1), ICA(random_state=2, algorithm="picard")):
        close(model.fit_transform(X), ICA().fit_transform(X), 1e-3)


def test_many_rows_take_the_quick_path_to_the_same_sources():
    X, S = mixture(n=300_000)
    assert worst_match(S, ICA().fit_transform(X)) > 0.9999


def test_whitening_knows_the_rank():
    X, S = mixture(channels=7)
    with pytest.warns(UserWarning, match="rank 4"):
        assert worst_match(S, ICA(6).fit_transform(X.astype(np.float32))) > 0.99


def test_a_removed_source_is_gone_and_the_others_stay():
    X = mixture()[0]
    model = ICA().fit(X)
    close(model.transform(model.remove_sources(X, [1])), model.transform(X) * [1, 0, 1, 1])


@pytest.mark.parametrize("d", [2, 5, 20])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_gaussian_sources_are_warned_of(d, seed):
    with pytest.warns(UserWarning, match="Gaussian"):
        ICA(max_iter=100).fit(np.random.default_rng(seed).normal(size=(2000, d)))


@pytest.mark.filterwarnings("ignore:Sources", "error::sklearn.exceptions.ConvergenceWarning")
def test_picard_settles_when_a_source_is_between_sub_and_super_gaussian():
    X = np.random.default_rng(276).normal(size=(100, 3))
    model = ICA(algorithm="picard", random_state=0).fit(X)
    assert model.n_iter_ < model.max_iter


@pytest.mark.filterwarnings("ignore:Sources")
def test_stopping_early_warns():
    with pytest.warns(ConvergenceWarning):
        ICA(max_iter=1).fit(mixture()[0])


@pytest.mark.parametrize("algorithm", ["fastica", "picard"])
@pytest.mark.filterwarnings("ignore:Sources")
def test_the_foetal_heartbeat_is_separated_from_the_mothers(algorithm):
    def beats_a_minute(signal):
        energy = np.convolve(signal**2 - (signal**2).mean(), np.ones(5), "same")
        echoes = np.correlate(energy, energy, "full")[len(energy) - 1 :]
        return 60 * 250 / (80 + np.argmax(echoes[80:215]))

    leads = table("tables/foetal_ecg").iloc[:, 1:].to_numpy()
    rates = [beats_a_minute(source) for source in ICA(algorithm=algorithm).fit_transform(leads).T]
    assert all(70 < beats_a_minute(lead - lead.mean()) < 90 for lead in leads.T)
    assert any(125 < rate < 145 for rate in rates) and 70 < rates[0] < 90


def test_each_channel_may_have_its_own_unit():
    X, S = mixture()
    X = X * [1e-9, 1, 1e9, 1e3]
    model = ICA().fit(X)
    assert worst_match(S, model.transform(X)) > 0.99
    close(model.inverse_transform(model.transform(X)) / X.std(axis=0), X / X.std(axis=0), 1e-6)


def test_a_tight_tolerance_on_large_data_is_met_in_float64():
    X = mixture(n=260_000)[0]
    S = ICA(tol=1e-15).fit_transform(X)
    close(S.T @ S / len(S), np.eye(4), 1e-10)
    # At the fixed point E[g(s) sᵀ] is symmetric, once each row has the sign of its source's kurtosis.
    moments = np.tanh(S).T @ S / len(S)
    signed = np.sign(np.diagonal(moments) - (1 - np.tanh(S) ** 2).mean(axis=0))[:, None] * moments
    assert np.abs(signed - signed.T).max() < 1e-9
