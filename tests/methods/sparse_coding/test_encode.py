import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import close, holed
from scipy import sparse
from sklearn.linear_model import orthogonal_mp

from lowdim import sparse_encode


def problem(seed, n=30, cells=12, atoms=25):
    rng = np.random.default_rng(seed)
    D = rng.normal(size=(atoms, cells))
    return rng.normal(size=(n, cells)), D / np.linalg.norm(D, axis=1, keepdims=True)


@given(seed=st.integers(0, 999), count=st.integers(1, 8))
def test_omp_agrees_with_scikit_learn_for_atoms_of_any_length(seed, count):
    X, D = problem(seed)
    lengths = np.geomspace(1e-6, 1e6, len(D))
    codes = sparse_encode(X, D * lengths[:, None], n_nonzero=count)
    assert isinstance(codes, sparse.csr_array)
    close(codes.toarray() * lengths, orthogonal_mp(D.T, X.T, n_nonzero_coefs=count).T)


def test_the_order_recursive_rule_takes_the_atom_that_lowers_the_error_most():
    X, D = problem(0)
    for x, code in zip(X, sparse_encode(X, D, "ormp", n_nonzero=4).toarray(), strict=True):
        chosen = []
        for _ in range(4):
            errors = {
                j: np.linalg.lstsq(D[[*chosen, j]].T, x)[1][0] for j in range(len(D)) if j not in chosen
            }
            chosen.append(min(errors, key=errors.get))
        assert set(chosen) == set(np.flatnonzero(code))


@pytest.mark.parametrize("positive", [False, True])
def test_omp_stops_as_soon_as_the_error_is_reached(positive):
    X, D = problem(0, atoms=80)
    codes = sparse_encode(X, D, max_error=1.5, positive=positive)
    assert (np.linalg.norm(X - codes @ D, axis=1) <= 1.5).all() and (not positive or codes.min() >= 0)
    for x, count in zip(X, np.diff(codes.indptr), strict=True):
        if count > 1:
            assert np.linalg.norm(x - sparse_encode([x], D, n_nonzero=count - 1, positive=positive) @ D) > 1.5


@pytest.mark.parametrize("method", ["omp", "ormp"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_repeated_and_empty_atoms_do_no_harm(method, dtype):
    X, D = problem(0, atoms=5)
    X[0] = 0
    padded = np.vstack([D, -3 * D, 0 * D, D[:1] + D[1:2]])
    codes = sparse_encode(X.astype(dtype), padded, method, n_nonzero=10)
    close(codes @ padded, X @ np.linalg.pinv(D) @ D, 1e-4)
    assert np.diff(codes.indptr).max() == 5 and codes.dtype == dtype


@pytest.mark.parametrize("method", ["omp", "ormp", "lasso", "fista"])
def test_a_gap_is_as_if_the_cell_were_not_there(method):
    X, D = problem(0, n=8)
    X = holed(X, 0.3)
    options = {"n_nonzero": 3} if "mp" in method else {"alpha": 0.2, "tol": 1e-12}
    for x, code in zip(X, sparse_encode(X, D, method, **options).toarray(), strict=True):
        seen = ~np.isnan(x)
        close(code, sparse_encode([x[seen]], D[:, seen], method, **options).toarray()[0], 1e-6)


@given(
    seed=st.integers(0, 999),
    alpha=st.sampled_from([1e-3, 0.05, 0.5]),
    positive=st.booleans(),
    repeats=st.booleans(),
)
def test_lasso_meets_the_optimality_conditions_and_fista_agrees(seed, alpha, positive, repeats):
    X, D = problem(seed, n=10)
    D = D * np.linspace(0.5, 2, len(D))[:, None]
    D = np.vstack([D, D[:9], -D[:3], (D[0] + D[1])[None] / 2]) if repeats else D
    codes = sparse_encode(X, D, "lasso", alpha=alpha, positive=positive).toarray()
    pulls = (X - codes @ D) @ D.T
    assert (pulls if positive else np.abs(pulls)).max() <= alpha + 1e-9 and (not positive or codes.min() >= 0)
    close(pulls[codes != 0], alpha * np.sign(codes[codes != 0]), 1e-6)

    def objective(C):
        return ((X - C @ D) ** 2).sum(axis=1) / 2 + alpha * np.abs(C).sum(axis=1)

    quick = sparse_encode(X, D, "fista", alpha=alpha, positive=positive, max_iter=50_000).toarray()
    np.testing.assert_allclose(objective(quick), objective(codes), rtol=1e-4)


@pytest.mark.parametrize("method", ["lasso", "fista"])
@pytest.mark.parametrize("unit", [1e-13, 1e13])
def test_l1_codes_follow_the_units_in_float32(method, unit):
    X, D = problem(0)
    want = sparse_encode(X, D, "lasso", alpha=0.5)
    close(
        sparse_encode((X * unit).astype(np.float32), D, method, alpha=0.5 * unit, tol=1e-6) / unit, want, 1e-3
    )


def test_memory_follows_the_non_zeros():
    X, D = problem(0, n=40_000, atoms=1000)
    sparse_encode(X[:1], D, n_nonzero=2)
    tracemalloc.start()
    sparse_encode(X, D, n_nonzero=2, n_jobs=2)
    assert tracemalloc.get_traced_memory()[1] < 0.15 * 8 * 40_000 * 1000
    tracemalloc.stop()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "lasso"}, "alpha"),
        ({"alpha": 1}, "lasso"),
        ({"method": "lars"}, "one of"),
        ({"n_nonzero": 0}, "n_nonzero"),
    ],
)
def test_senseless_options_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        sparse_encode(*problem(0), **options)


def test_a_tiny_penalty_is_resolved_in_float32():
    X, D = (part.astype(np.float32) for part in problem(0))
    single, double = (sparse_encode(X.astype(t), D.astype(t), method="lasso", alpha=1e-6) for t in "fd")
    assert single.dtype == np.float32
    close(single, double, 1e-4)


def test_fista_counts_its_steps_in_the_warning():
    with pytest.warns(UserWarning, match="in 20 iterations"):
        sparse_encode(*problem(0), method="fista", alpha=0.01, max_iter=20)
