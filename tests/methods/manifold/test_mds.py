import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import aligned, close, curved, table
from scipy.optimize import minimize
from scipy.spatial import procrustes
from scipy.spatial.distance import cdist, pdist, squareform

from lowdim import MDS, PCA, ClassicalMDS


def test_eurodist_eigenvalues_are_those_of_r():
    with pytest.warns(UserWarning, match="not Euclidean"):
        model = ClassicalMDS(metric="precomputed").fit(table("distances/eurodist", index_col=0))
    close(model.eigenvalues_, [19538377.0895, 11856555.3340], 1e-10)
    close(model.negative_eigenvalues_[0], -2251844.3317, 1e-10)


@pytest.mark.parametrize("n_landmarks", [None, 10])
def test_classical_scaling_of_euclidean_distances_is_pca(n_landmarks):
    X, new = curved()[0], curved(20, seed=1)[0]
    model = ClassicalMDS(5, metric="precomputed", n_landmarks=n_landmarks).fit(cdist(X, X))
    close(pdist(model.transform(cdist(new, X))), pdist(new), 1e-7)
    assert len(model.negative_eigenvalues_) == 0
    close(aligned(ClassicalMDS().fit_transform(X), PCA(2).fit_transform(X)), PCA(2).fit_transform(X))


@pytest.mark.parametrize(
    ("name", "ordinal", "published"),
    [
        ("ekman", False, 0.0172132),
        ("ekman", True, 0.0005337),
        ("morse", False, 0.0899492),
        ("morse", True, 0.0326557),
    ],
)
def test_stress_reaches_de_leeuws_figures(name, ordinal, published):
    D = table(f"distances/{name}", index_col=0).to_numpy()
    model = MDS(metric="precomputed", ordinal=ordinal).fit(1 - D if name == "ekman" else D)
    assert model.stress_**2 == pytest.approx(published, rel=0.02 if ordinal else 0.005)
    assert (np.diff(model.history_) <= 1e-12).all()


def test_swiss_ordinal_stress_reaches_the_minimum():
    swiss = table("tables/swiss", index_col=0).iloc[:, 1:]
    assert MDS(ordinal=True).fit(swiss).stress_ == pytest.approx(0.02319, rel=0.02)


@given(seed=st.integers(0, 99), k=st.integers(1, 4), weighted=st.booleans())
def test_reported_stress_is_that_of_the_embedding(seed, k, weighted):
    rng = np.random.default_rng(seed)
    X, w = rng.normal(size=(25, 6)), rng.random(300) if weighted else np.ones(300)
    model = MDS(k).fit(X, weights=squareform(w) if weighted else None)
    errors, sizes = squareform(w * (pdist(X) - pdist(model.embedding_)) ** 2), squareform(w * pdist(X) ** 2)
    close(model.stress_, np.sqrt(errors.sum() / sizes.sum()))
    close(model.point_stress_, np.sqrt(errors.sum(axis=1) / sizes.sum(axis=1)))


def test_missing_and_unweighted_distances_are_restored():
    rng = np.random.default_rng(0)
    X = rng.random((40, 2))
    lost = rng.random(780) < 0.3
    model = MDS(metric="precomputed").fit(squareform(np.where(lost, np.nan, pdist(X))))
    close(pdist(model.embedding_), pdist(X), 1e-4)
    spoilt = MDS(metric="precomputed").fit(
        squareform(np.where(lost, 9, pdist(X))), weights=squareform(1.0 - lost)
    )
    close(pdist(spoilt.embedding_), pdist(X), 1e-4)
    to_new = cdist([[0.3, 0.6]], X)
    close(cdist(model.transform(np.where(np.arange(40) % 3, to_new, np.nan)), model.embedding_), to_new, 1e-4)


def test_ordinal_scaling_undoes_a_monotone_distortion_for_new_rows_too():
    X = np.random.default_rng(0).random((80, 2))
    model = MDS(metric="precomputed", ordinal=True).fit(cdist(X[:60], X[:60]) ** 3)
    assert procrustes(X, model.transform(cdist(X, X[:60]) ** 3))[2] < 1e-3


def test_a_new_row_lands_where_its_own_stress_is_least():
    X, new = curved()[0], curved(5, seed=1)[0]
    model = MDS().fit(X)
    for row, place in zip(cdist(new, X), model.transform(new), strict=True):
        best = minimize(
            lambda y, row=row: ((cdist([y], model.embedding_) - row) ** 2).sum(), [0.0, 0.0], tol=1e-12
        )
        close(place, best.x, 1e-5)


def test_landmarks_cost_little_stress():
    X = curved(1200)[0]
    exact, rough = MDS().fit(X), MDS(n_landmarks=200).fit(X)
    assert (
        np.linalg.norm(pdist(X) - pdist(rough.embedding_)) / np.linalg.norm(pdist(X)) < 1.05 * exact.stress_
    )


@pytest.mark.parametrize(
    ("D", "cause"),
    [
        ([[0, 1, 2], [1, 0, 1]], "square"),
        ([[0, 1, 2], [1, 0, 1], [3, 1, 0]], "row 0, column 2 is 2"),
        ([[0, -1], [-1, 0]], "row 0, column 1 is -1"),
        ([[1, 0.5], [0.5, 1]], "similarities"),
        ([[0, 1, np.nan], [1, 0, np.nan], [np.nan, np.nan, 0]], "row 2"),
    ],
)
def test_a_bad_matrix_is_refused_with_its_cell(D, cause):
    with pytest.raises(ValueError, match=cause):
        MDS(1, metric="precomputed").fit(D)


def largest_jump(model, X, nudged, **given):
    """In spreads of the map."""
    Z = model.fit_transform(X, **given)
    return np.linalg.norm(model.transform(nudged) - Z, axis=1).max() / np.sqrt(Z.var(axis=0).sum())


def tied_counts():
    """Many equal distances, and some copies and near copies of rows."""
    X = np.random.default_rng(0).poisson(1, (200, 15)).astype(float)
    return np.vstack([X, X[:5], X[5:10] + 1e-9])


@pytest.mark.parametrize("ordinal", [False, True])
@pytest.mark.parametrize("n_landmarks", [None, 60])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_nudged_training_row_lands_beside_itself(ordinal, n_landmarks, dtype, monkeypatch):
    monkeypatch.setattr("lowdim.core.precision.LARGE_WORK", 0 if dtype == np.float32 else np.inf)
    X = tied_counts()
    nudged = X + 1e-6 * np.random.default_rng(1).normal(size=X.shape)
    model = MDS(ordinal=ordinal, n_landmarks=n_landmarks)
    assert largest_jump(model, X.astype(dtype), nudged.astype(dtype)) < 2e-3


@pytest.mark.parametrize("ordinal", [False, True])
def test_placing_is_continuous_with_weights_and_missing_distances(ordinal):
    X, rng = tied_counts()[:205], np.random.default_rng(1)
    nudged, pairs = X + 1e-6 * rng.normal(size=X.shape), rng.random(len(pdist(X)))
    assert largest_jump(MDS(ordinal=ordinal), X, nudged, weights=squareform(pairs)) < 2e-3
    gaps = squareform(np.where(pairs < 0.3, np.nan, 0))[:200, :200]
    D, nudged_D = (cdist(rows[:200], X[:200]) + gaps for rows in (X, nudged))
    assert largest_jump(MDS(ordinal=ordinal, metric="precomputed"), D, nudged_D) < 2e-3


@given(seed=st.integers(0, 99), reach=st.sampled_from([1e-3, 0.1, 10]))
def test_new_rows_of_planar_data_are_placed_exactly(seed, reach):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(20, 2))
    new, model = X + reach * rng.normal(size=X.shape), MDS().fit(X)
    close(cdist(model.transform(new), model.embedding_), cdist(new, X), 1e-6)


def test_a_zero_distance_without_weight_does_not_join_two_rows():
    X = np.random.default_rng(0).random((30, 2))
    known = squareform(np.arange(435) % 5 > 0)
    model = MDS(metric="precomputed").fit(cdist(X, X) * known, weights=known)
    close(pdist(model.embedding_), pdist(X), 1e-4)
