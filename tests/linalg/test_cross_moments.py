from functools import reduce

import numpy as np
import pytest
from scipy.sparse import csr_array

from lowdim.data.intake import Block
from lowdim.linalg.cross_moments import CrossMoments, block_cross_moments


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("offset", [0, 1e4])
@pytest.mark.parametrize("weighted", [False, True])
def test_merged_blocks_give_the_covariance_under_any_offset(form, dtype, offset, weighted):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(90, 4)) + offset).astype(dtype)
    Y = X[:, :2] + rng.normal(size=(90, 2)) + 1e4 * offset
    weights = np.r_[np.zeros(30), rng.integers(0, 3, 60)] if weighted else None
    block = Block(form(X), 0, Y, weights)
    parts = [block_cross_moments(block[start : start + 30], dtype) for start in (0, 30, 60)]
    found = reduce(CrossMoments.__add__, parts)
    scatter = np.block([[found.xx, found.xy], [found.xy.T, found.yy]])
    assert scatter / found.weight == pytest.approx(np.cov(X.T, Y.T, aweights=weights, bias=True), abs=1e-5)
    assert found.y_mean == pytest.approx(np.average(Y, axis=0, weights=weights), rel=1e-12)
