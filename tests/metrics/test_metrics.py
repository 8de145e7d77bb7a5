import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import close, low_rank, swiss_roll
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from sklearn import manifold
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from lowdim import MDS, metrics

X = low_rank(150, 6, 3, 0.5)
Y = X[:, :2]
MEASURES = [
    metrics.trustworthiness,
    metrics.continuity,
    metrics.stress,
    metrics.rank_correlation,
    lambda *a, **k: metrics.rnx_curve(*a, **k).area,
]


@given(k=st.integers(1, 74), metric=st.sampled_from(["euclidean", "cosine", "manhattan"]))
def test_trustworthiness_and_continuity_agree_with_scikit_learn(k, metric):
    close(
        metrics.trustworthiness(X, Y, k, metric=metric),
        manifold.trustworthiness(X, Y, n_neighbors=k, metric=metric),
        1e-12,
    )
    close(metrics.continuity(X, Y, k), manifold.trustworthiness(Y, X, n_neighbors=k), 1e-12)


def test_rnx_follows_its_definition():
    near = [np.argsort(cdist(A, A))[:, 1:] for A in (X, Y)]
    sizes = np.arange(1, 149)
    kept = np.array(
        [np.mean([len(set(a[:k]) & set(b[:k])) for a, b in zip(*near, strict=True)]) / k for k in sizes]
    )
    want, curve = (149 * kept - sizes) / (149 - sizes), metrics.rnx_curve(X, Y)
    close(curve.values, want)
    close(metrics.neighbors_kept(X, Y), kept[9])
    close(curve.area, (want / sizes).sum() / (1 / sizes).sum())


def test_distance_measures_follow_their_definitions():
    model = MDS().fit(X)
    close(metrics.stress(X, model.embedding_, rescale=False), model.stress_)
    close(metrics.stress(X, 7 * model.embedding_), model.stress_, 1e-5)
    close(metrics.rank_correlation(X, Y), spearmanr(pdist(X), pdist(Y))[0], 1e-7)
    close(metrics.reconstruction_error([[1, np.nan], [0, 2]], np.zeros((2, 2))).per_row, [1, 4])


def test_label_accuracy_is_leave_one_out():
    labels = X[:, 3] > 0
    close(
        metrics.label_accuracy(Y, labels),
        cross_val_score(KNeighborsClassifier(5), Y, labels, cv=LeaveOneOut()).mean(),
    )


@pytest.mark.parametrize(("measure", "perfect"), list(zip(MEASURES, [1, 1, 0, 1, 1], strict=True)))
def test_a_moved_copy_is_perfect_despite_ties(measure, perfect):
    grid = np.random.default_rng(0).integers(0, 5, (120, 2))
    assert measure(grid * 0.1 + 3, grid * 1e-13) == pytest.approx(perfect, abs=1e-6)


def test_a_collapsed_embedding_gains_nothing_from_sorted_rows():
    line, point = np.arange(400.0)[:, None], np.zeros((400, 2))
    assert metrics.trustworthiness(line, point) == pytest.approx(0.5, abs=0.02)
    assert metrics.rnx_curve(line, point).area == pytest.approx(0, abs=0.02)
    assert metrics.label_accuracy(point, line < 200) < 0.55


@pytest.mark.parametrize("measure", MEASURES)
def test_precomputed_distances_and_offset_float32_give_the_same(measure):
    close(measure(cdist(X, X), Y, metric="precomputed"), measure(X, Y), 1e-7)
    wide = (np.tile(X, 20) + 1e4).astype(np.float32)
    close(measure(wide, Y), measure(wide.astype(float) - 1e4, Y), 1e-4)


@pytest.mark.parametrize("measure", MEASURES)
def test_the_standard_error_is_the_spread_over_samples(measure):
    rows = low_rank(500, 6, 3, 0.5)
    scores = [measure(rows, rows[:, :2], n_samples=80, random_state=seed) for seed in range(60)]
    assert np.mean([score.standard_error for score in scores]) == pytest.approx(np.std(scores), rel=0.3)
    assert measure(rows, rows[:, :2]).standard_error == 0 and len(scores[0].per_row) == 80


@pytest.mark.parametrize("method", ["twonn", "mle"])
def test_intrinsic_dimension_is_found(method):
    roll, cube = swiss_roll(3000)[0], np.random.default_rng(0).random((3000, 4)) @ np.eye(4, 30)
    grid = np.argwhere(np.ones((40, 40, 1)))
    assert metrics.intrinsic_dimension(np.r_[roll, roll] * 1e-13, method) == pytest.approx(2, abs=0.15)
    assert metrics.intrinsic_dimension(cube, method) == pytest.approx(4, abs=0.45)
    assert metrics.intrinsic_dimension(grid, method) == pytest.approx(2, abs=0.7)


def test_rows_with_no_label_neither_vote_nor_are_scored():
    labels = np.where(np.arange(len(Y)) % 3 == 0, np.nan, X[:, 2] > 0)
    known = ~np.isnan(labels)
    assert metrics.label_accuracy(Y, labels) == pytest.approx(metrics.label_accuracy(Y[known], labels[known]))
