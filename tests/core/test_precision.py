import numpy as np
import pytest
from samples import close
from scipy.spatial.distance import pdist

import lowdim
from lowdim.core.precision import DOUBLE, SINGLE, approximate_type, exact_type


def test_exact_work_is_never_narrower_than_the_data():
    assert exact_type(DOUBLE, 1.0) == DOUBLE
    assert (exact_type(SINGLE, 1e-2), exact_type(SINGLE, 1e-6)) == (SINGLE, DOUBLE)


def test_only_large_work_with_a_loose_tolerance_is_narrowed():
    assert approximate_type(1e7, 1e-2) == SINGLE
    assert approximate_type(1e7, 1e-8) == approximate_type(1e3, 1e-2) == DOUBLE


@pytest.mark.parametrize(("rows", "tol"), [(600, 1e-6), (1100, 1e-9)])
def test_mds_keeps_float64_where_the_rule_says_so(rows, tol):
    X = np.random.default_rng(0).normal(size=(rows, 2))
    close(pdist(lowdim.MDS(tol=tol).fit_transform(X)), pdist(X), 1e-10)


def test_isomap_keeps_float64_on_a_few_landmarks():
    line = np.random.default_rng(0).random((300, 1))
    Z = lowdim.Isomap(1, n_neighbors=20, n_landmarks=10).fit_transform(line * [3, 4])
    close(pdist(Z), 5 * pdist(line), 1e-10)
