import numpy as np
import pytest
from samples import close, curved, holed, low_rank
from scipy.linalg import subspace_angles
from sklearn.datasets import load_iris

import lowdim
from lowdim import PCA, Autoencoder


def error(model, X, given=None):
    return (
        ((model.inverse_transform(model.transform(X if given is None else given)) - X) ** 2)
        .sum(axis=1)
        .mean()
    )


def helix(n, seed=0):
    t = np.random.default_rng(seed).uniform(0, 4, n)
    return np.c_[np.cos(t), np.sin(t), t / 2, np.cos(2 * t) / 2]


def test_the_linear_network_learns_the_pca_subspace_from_a_random_start():
    X = low_rank(2000, 8, 2, 0.2) + 4
    model = Autoencoder(2, hidden=(), init="random", learning_rate=0.02, max_iter=100).fit(X)
    decoder = model.inverse_transform(np.eye(2)) - model.inverse_transform(np.zeros((1, 2)))
    assert subspace_angles(decoder.T, PCA(2).fit(X).components_.T).max() < 0.03


def test_defaults_beat_pca_on_a_small_table():
    X = load_iris().data
    assert error(Autoencoder(1).fit(X), X) < error(PCA(1).fit(X), X)


@pytest.mark.parametrize("seed", range(3))
def test_it_is_never_worse_than_pca(seed):
    X = np.random.default_rng(seed).normal(size=(40, 6))
    assert error(Autoencoder(2, max_iter=5, learning_rate=0.1).fit(X), X) <= error(PCA(2).fit(X), X) * (
        1 + 1e-6
    )


@pytest.mark.filterwarnings("error:The autoencoder gained")
def test_a_curve_is_learnt_through_gaps():
    model, new = Autoencoder(1).fit(holed(helix(800), 0.1)), helix(200, seed=1)
    assert error(model, new) < 0.1 * error(PCA(1).fit(new), new)


def test_input_noise_teaches_denoising():
    X, new = helix(800), helix(300, seed=1)
    noisy = new + 0.2 * np.random.default_rng(2).normal(size=new.shape)
    errors = [error(Autoencoder(3, noise=noise, max_iter=200).fit(X), new, noisy) for noise in (0, 0.3)]
    assert errors[1] < 0.7 * errors[0]


def test_a_warm_start_goes_on_and_leaves_the_global_seed_alone():
    import torch

    state, X = torch.get_rng_state(), helix(300)
    model = Autoencoder(1, max_iter=8, warm_start=True).fit(X)
    first = error(model, X)
    assert error(model.fit(X), X) < first and len(model.history_) == model.n_iter_ == 16
    assert (torch.get_rng_state() == state).all()


def test_it_stops_early_on_noise():
    assert (
        Autoencoder(1, hidden=(128, 128), max_iter=300)
        .fit(np.random.default_rng(0).normal(size=(100, 30)))
        .n_iter_
        < 300
    )


def test_divergence_is_an_error_that_says_what_to_do():
    with pytest.raises(ValueError, match="Lower learning_rate"):
        Autoencoder(learning_rate=1e4).fit(curved()[0])


def test_a_saved_model_works_without_pytorch(python, tmp_path):
    X = holed(curved()[0], 0.05)
    model = Autoencoder(max_iter=20).fit(X)
    lowdim.save(model, tmp_path / "model")
    np.save(tmp_path / "X", X)
    script = """
import sys
class Absent:
    def find_spec(self, name, path=None, target=None):
        if name.split(".")[0] == "torch":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
import numpy as np, lowdim
model, X = lowdim.load("model"), np.load("X.npy")
np.save("back", model.inverse_transform(model.transform(X)))
print(lowdim.compare(X, methods=["pca", "autoencoder"]).table["note"]["Autoencoder"])
model.fit(X)
"""
    done = python("-c", script, check=False)
    close(np.load(tmp_path / "back.npy"), model.inverse_transform(model.transform(X)), 1e-12)
    assert 'pip install ".[torch]"' in done.stderr and 'pip install ".[torch]"' in done.stdout


@pytest.mark.parametrize("init", ["pca", "random"])
def test_it_says_when_it_gained_nothing_over_pca(init):
    with pytest.warns(UserWarning, match=r"nothing over PCA\(2\).*60 held-out rows.*Use PCA"):
        Autoencoder(2, init=init, max_iter=15).fit(low_rank(500, 10, 2, 0.3))


@pytest.mark.filterwarnings("error")
def test_a_tiny_fit_stops_once_it_overfits_and_says_nothing():
    X = np.random.default_rng(0).random((30, 3))
    assert Autoencoder(2).fit(X).n_iter_ < 200
    assert Autoencoder(3).fit(X).n_iter_ == 1


@pytest.mark.parametrize("hidden", [(), (5, 3)])
@pytest.mark.parametrize("gaps", [False, True])
def test_the_gradients_are_those_of_automatic_differentiation(hidden, gaps):
    import torch

    from lowdim.methods.neural.network import Half
    from lowdim.methods.neural.training import Dataset, backpropagate

    rng = np.random.default_rng(0)

    def drawn(like):
        return torch.tensor(rng.normal(size=like.shape))

    shapes = [Half.starting_at(np.zeros(shape), hidden, rng) for shape in ((4, 2), (2, 6))]
    halves, gradients = ([half.converted(drawn) for half in shapes] for _ in range(2))
    inputs, targets = drawn(np.zeros((9, 4))), drawn(np.zeros((9, 6)))
    observed = torch.tensor(rng.random((9, 6)) > 0.3 * gaps)
    data = Dataset(inputs, targets * observed, observed if gaps else None, np.arange(0), np.arange(9))
    backpropagate(halves, data, torch.arange(9), inputs, gradients)

    def plain(half, X):
        layer = X
        for weight, bias in zip(half.weights[:-1], half.biases, strict=False):
            layer = torch.nn.functional.gelu(layer @ weight + bias)
        return X @ half.skip + layer @ half.weights[-1] + half.biases[-1]

    arrays = [array.requires_grad_() for half in halves for array in half.arrays()]
    loss = ((plain(halves[1], plain(halves[0], inputs)) - targets) * observed).square().mean()
    found = [array for half in gradients for array in half.arrays()]
    for got, want in zip(found, torch.autograd.grad(loss, arrays), strict=True):
        close(got.numpy(), want.numpy(), 1e-10)
