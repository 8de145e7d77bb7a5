import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from samples import close

from lowdim.linalg.eigen import signs, top_eigenpairs
from lowdim.linalg.lanczos import top_of_operator


@given(
    side=st.integers(12, 90),
    count=st.integers(1, 5),
    power=st.sampled_from([0, 0.2, 2]),
    rank=st.integers(1, 90),
)
def test_block_krylov_finds_a_known_spectrum(side, count, power, rank):
    values = np.arange(1.0, side + 1) ** -power * (np.arange(side) < rank)
    start = np.random.default_rng(0).normal(size=(side, min(side, count + 4)))
    found = top_of_operator(lambda V: values[:, None] * V, start, count, 1e-10, lambda top: 1e-9 * top)
    close(found.values, values[:count], 1e-7)
    close(found.vectors.T @ found.vectors, np.eye(count))


def test_tied_eigenvalues_all_come_back():
    close(top_eigenpairs(np.eye(100) - 1 / 100, 3).values, np.ones(3))


def test_rounding_cannot_flip_a_sign():
    assert signs(np.array([[0.7, 0.7], [-0.7 - 1e-9, -0.7 + 1e-9]])).tolist() == [1, 1]
