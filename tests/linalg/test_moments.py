import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from samples import close
from scipy import sparse

from lowdim.data.rows import ArrayRows
from lowdim.linalg.class_moments import block_class_moments
from lowdim.linalg.moments import block_moments


@given(
    seed=st.integers(0, 99),
    size=st.integers(1, 70),
    offset=st.sampled_from([0, 1e4, 1e8]),
    form=st.sampled_from(["diagonal", "matrix", "root"]),
    weighted=st.booleans(),
    kind=st.sampled_from([np.asarray, sparse.csr_array]),
)
def test_merged_blocks_give_the_moments_of_the_whole(seed, size, offset, form, weighted, kind):
    rng = np.random.default_rng(seed)
    X, w = np.sort(rng.normal(size=(60, 4)), axis=0) + offset, rng.integers(0, 4, 60).astype(float)
    found = ArrayRows(kind(X), weight=w if weighted else None).reduce(
        lambda b: block_moments(b, form), size=size
    )
    repeated = np.repeat(X - offset, w.astype(int) if weighted else 1, axis=0)
    want = np.cov(repeated.T) * (len(repeated) - 1)
    scatter = found.scatter.T @ found.scatter if form == "root" else found.scatter
    close(scatter, np.diag(want) if form == "diagonal" else want, 1e-7)
    close(found.mean, repeated.mean(axis=0) + offset, 1e-12)


@given(seed=st.integers(0, 99), size=st.integers(1, 70))
def test_class_moments_are_exact_for_far_apart_classes(seed, size):
    rng = np.random.default_rng(seed)
    y = np.sort(rng.integers(0, 3, 60))
    X = (rng.normal(size=(60, 3)) + 1e4 * y[:, None]).astype(np.float32)
    found = ArrayRows(X, y=y).reduce(lambda b: block_class_moments(b, "matrix", np.float32), size=size)
    residuals = np.vstack([X[y == c] - X[y == c].mean(axis=0, dtype=float) for c in range(3)])
    close(found.within, residuals.T @ residuals, 1e-5)
