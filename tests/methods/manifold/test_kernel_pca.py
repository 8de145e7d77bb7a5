import numpy as np
import pytest
from samples import aligned, close, curved, reference
from sklearn import decomposition
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from lowdim import PCA, KernelPCA

X, NEW = curved()[0], curved(30, seed=1)[0]


@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid", "cosine", "linear"])
def test_agrees_with_scikit_learn(kernel):
    ours, theirs = (kind(3, kernel=kernel, gamma=0.1).fit(X) for kind in (KernelPCA, decomposition.KernelPCA))
    close(ours.eigenvalues_, theirs.eigenvalues_)
    close(aligned(ours.transform(NEW), theirs.transform(NEW)), theirs.transform(NEW))


@pytest.mark.parametrize("n_landmarks", [None, 50])
def test_callable_and_precomputed_kernels_equal_the_built_in(n_landmarks):
    want = KernelPCA(gamma=0.3, n_landmarks=n_landmarks).fit(X).transform(NEW)
    by_function = KernelPCA(kernel=lambda a, b: np.exp(-0.3 * ((a - b) ** 2).sum()), n_landmarks=n_landmarks)
    close(by_function.fit(X).transform(NEW), want, 1e-6)
    model = KernelPCA(kernel="precomputed", n_landmarks=n_landmarks).fit(rbf_kernel(X, gamma=0.3))
    close(model.transform(rbf_kernel(NEW, X, gamma=0.3)), want, 1e-6)
    with pytest.raises(ValueError, match="precomputed"):
        model.inverse_transform(want)


def test_nystrom_approaches_the_exact_solution_and_says_that_it_was_used():
    rows = curved(1500)[0]
    exact, rough = KernelPCA(4).fit(rows), KernelPCA(4, n_landmarks=150).fit(rows)
    assert (exact.n_landmarks_, rough.n_landmarks_) == (None, 150)
    rough = KernelPCA(4, n_landmarks=150, gamma=exact.gamma_).fit(rows)
    close(rough.eigenvalues_, exact.eigenvalues_, 1e-3)
    close(aligned(rough.transform(NEW), exact.transform(NEW)), exact.transform(NEW), 1e-2)


def test_the_linear_kernel_goes_back_as_pca_does():
    model, pca = KernelPCA(2, kernel="linear").fit(X), PCA(2).fit(X)
    close(model.inverse_transform(model.transform(NEW)), pca.inverse_transform(pca.transform(NEW)), 1e-4)


@pytest.mark.parametrize("n_landmarks", [None, 150])
def test_preimages_denoise_a_circle(n_landmarks):
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 600)
    noisy = np.c_[np.cos(angles), np.sin(angles)] + 0.1 * rng.normal(size=(600, 2))
    model = KernelPCA(8, gamma=4, n_landmarks=n_landmarks).fit(noisy)
    cleaned = model.inverse_transform(model.transform(noisy))
    assert np.linalg.norm(cleaned, axis=1).std() < 0.5 * np.linalg.norm(noisy, axis=1).std()


def test_usps_error_rates_reach_the_published_ones():
    usps = np.load(reference("images/usps.npz"))
    train, test, errors = usps["X_train"] / 1000, usps["X_test"] / 1000, {}
    for degree in (1, 4):
        model = KernelPCA(128, kernel="poly", degree=degree, coef0=0).fit(train[:3000])
        Z = model.transform(train)
        machine = SVC(kernel="linear").fit(Z / Z.std(), usps["y_train"])
        errors[degree] = 100 * (1 - machine.score(model.transform(test) / Z.std(), usps["y_test"]))
    assert errors[1] <= 8.6 + 0.5 and errors[4] <= 6.1 + 0.5 and errors[4] < errors[1]


def test_landmarks_in_float32_keep_small_eigenvalues():
    rows = (curved(1500)[0] * [1, 1, 1, 1e-3, 1e-3]).astype(np.float32)
    single, double = (KernelPCA(8, gamma=1e-3, n_landmarks=200).fit(rows.astype(t)) for t in "fd")
    close(single.eigenvalues_ / double.eigenvalues_, np.ones(8), 1e-2)
