"""Degenerate data gives an answer or a clear refusal, and never a silent NaN."""

import importlib.util

import numpy as np
import pandas as pd
import pytest
from estimators import every, make
from samples import SHARED, close, curved

import lowdim
from lowdim.core.arrays import dense

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")

X, Y = curved()
TAKES_GAPS = dict.fromkeys(
    ["ppca", "bayesian_pca", "autoencoder", "ksvd", "dictionary_learning"], "it fits gaps"
)
AWKWARD = {
    "repeated rows": (np.vstack([X] * 3), np.tile(Y, 3)),
    "constant columns": (np.c_[X, np.full(len(X), 0.1), np.zeros(len(X))], Y),
    "repeated columns": (np.c_[X, X, X[:, :1] + X[:, 1:2]], Y),
    "ties": (np.round(X), Y),
    "wide": (np.tanh(X[:20] @ np.random.default_rng(0).normal(size=(5, 200))), Y[:20]),
    "in pieces": (np.vstack([X, X + 50]), np.tile(Y, 2)),
    "one outlier": (np.vstack([X, np.full(5, 1e6)]), np.r_[Y, 0]),
}


@every()
@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_data_gives_finite_results(name, kind):
    data, y = AWKWARD[kind]
    model = make(name)
    Z = dense(model.fit_transform(data, y))
    assert np.isfinite(Z).all() and np.ptp(Z[:, 0]) > 0
    assert np.isfinite(model.inverse_transform(Z)).all()
    if kind == "repeated rows":
        close(Z[: len(X)], Z[-len(X) :], 1e-7)


@every()
def test_identical_rows_are_refused_or_placed_together(name):
    try:
        Z = dense(make(name).fit_transform(np.full((30, 5), 0.3), np.arange(30) % 3))
    except ValueError as error:
        assert not isinstance(error, np.linalg.LinAlgError)
        assert any(word in str(error) for word in ("constant", "distinct"))
    else:
        assert np.abs(Z - Z[0]).max() < 1e-12


@every(lda="it keeps what separates the classes, not what varies")
def test_the_way_back_beats_the_mean(name):
    model, new = make(name).fit(X, Y), curved(seed=1)[0]
    error = ((model.inverse_transform(model.transform(new)) - new) ** 2).sum()
    assert error < 0.3 * ((new - new.mean(axis=0)) ** 2).sum()


@every(**TAKES_GAPS)
def test_a_gap_is_refused_with_its_cell_and_the_way_out(name):
    frame = pd.DataFrame(X, columns=list("abcde"), copy=True)
    frame.loc[17, "c"] = np.nan
    with pytest.raises(ValueError, match=r'"c".*row 17.*PPCA'):
        make(name).fit(frame, Y)


@every()
def test_a_failed_fit_names_the_cell_and_loses_nothing(name):
    model = make(name).fit(X, Y)
    before, bad = model.transform(X), X[:, :4].copy()
    bad[40, 3] = -np.inf
    with pytest.raises(ValueError, match=r"Column 3 .*infinite.*row 40"):
        model.fit(bad, Y)
    close(model.transform(X), before, 0)


@every()
@pytest.mark.parametrize("count", [0, -1, 2.5, "two"])
def test_a_senseless_dimension_is_refused(name, count):
    with pytest.raises(ValueError, match="n_components"):
        make(name, n_components=count).fit(X, Y)


@pytest.mark.parametrize("name", ["kernel-pca", "mds", "isomap"])
def test_a_job_too_large_is_refused_with_its_size(name):
    with pytest.raises(ValueError, match=r"needs [\d,.]+ GB.*landmarks"):
        make(name, n_landmarks=None).fit(np.random.default_rng(0).random((400_000, 2)))


def test_the_shared_hard_inputs_pass():
    if not (path := SHARED / "cases" / "hard_inputs.py").exists():
        pytest.skip("the hard inputs are not beside the checkout")
    spec = importlib.util.spec_from_file_location("hard_inputs", path)
    cases = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(cases)
    assert cases.main(lib=lowdim) == 0
