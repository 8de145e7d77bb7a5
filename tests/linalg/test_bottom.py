"""The bottom eigensolvers, against closed forms and LAPACK."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import close, swiss_roll
from scipy import sparse
from scipy.spatial import cKDTree
from sklearn.exceptions import ConvergenceWarning

from lowdim.core.threads import using_threads
from lowdim.linalg import bottom
from lowdim.linalg.bottom import bottom_eigenpairs, laplacian_eigenpairs
from lowdim.linalg.envelope import BandCholesky, Envelope, PanelCholesky

pytestmark = pytest.mark.filterwarnings("error")


def path(n):
    difference = sparse.diags_array([1.0, -1.0], offsets=[0, 1], shape=(n - 1, n))
    return (difference.T @ difference).tocsr()


def laplacian(X, k=8):
    """Of a neighbour graph with uneven weights."""
    n, neighbors = len(X), cKDTree(X).query(X, k + 1)[1][:, 1:]
    entries = np.random.default_rng(0).uniform(0.1, 1, n * k)
    links = sparse.csr_array((entries, neighbors.ravel(), np.arange(0, n * k + 1, k)), (n, n))
    weights = links + links.T
    return (sparse.diags_array(weights.sum(axis=1)) - weights).tocsr()


def cloud(n, dimension, seed=0):
    return np.random.default_rng(seed).normal(size=(n, dimension))


def agrees_with_lapack(found, matrix):
    count = len(found.values)
    values, vectors = np.linalg.eigh(matrix.toarray())
    close(found.values, values[1 : count + 1], 1e-7)
    close(np.abs(found.vectors.T @ vectors[:, 1 : count + 1]), np.eye(count), 2e-3)


def test_the_bottom_of_a_path_graph_is_its_cosines():
    n = 500
    close(bottom_eigenpairs(path(n), 3).values, 2 - 2 * np.cos(np.pi * np.arange(1, 4) / n), 1e-7)


def test_multigrid_finds_the_tiny_and_double_eigenvalues_of_a_grid_in_few_steps(monkeypatch):
    monkeypatch.setattr(bottom, "MULTIGRID_STEPS", 40)
    n = 150
    found = laplacian_eigenpairs(sparse.kronsum(path(n), path(n)).tocsr(), 3, np.ones(n * n))
    close(found.values, (2 - 2 * np.cos(np.pi / n)) * np.array([1, 1, 2]))
    close(found.vectors.T @ found.vectors, np.eye(3))


@settings(max_examples=15)
@given(n=st.integers(150, 600), dimension=st.sampled_from([2, 3, 20]), count=st.integers(1, 12))
def test_a_normalised_laplacian_agrees_with_lapack(n, dimension, count):
    plain = laplacian(cloud(n, dimension, seed=n))
    roots = np.sqrt(plain.diagonal())
    matrix = (sparse.diags_array(1 / roots) @ plain @ sparse.diags_array(1 / roots)).tocsr()
    agrees_with_lapack(laplacian_eigenpairs(matrix, count, roots), matrix)


def test_a_graph_in_pieces_has_a_zero_for_each_further_piece():
    found = laplacian_eigenpairs(sparse.block_diag([path(400)] * 3, "csr"), 3, np.ones(1200))
    close(found.values, [0, 0, 2 - 2 * np.cos(np.pi / 400)], 1e-7)


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_units_of_the_matrix_do_not_matter(unit):
    matrix = unit * laplacian(cloud(400, 2))
    agrees_with_lapack(laplacian_eigenpairs(matrix, 2, np.ones(400)), matrix)
    agrees_with_lapack(bottom_eigenpairs(matrix, 2), matrix)


@settings(max_examples=15)
@given(n=st.integers(10, 500), dimension=st.sampled_from([1, 2, 10]))
def test_the_envelope_factor_solves_the_system(n, dimension):
    matrix, truth = laplacian(cloud(n, dimension, seed=n)), cloud(n, 1)[:, 0]
    for factorise in (BandCholesky, PanelCholesky):
        close(factorise(matrix, Envelope.of(matrix), 0.1).solve(matrix @ truth + 0.1 * truth), truth)


def test_a_costly_factorisation_is_avoided_where_iterating_is_quick(monkeypatch):
    monkeypatch.setattr(bottom, "SPARSE_COST", 1)
    monkeypatch.setattr(bottom, "_inverted", None)
    matrix = laplacian(cloud(700, 10))
    agrees_with_lapack(bottom_eigenpairs(matrix, 2), matrix)


def test_iterating_gives_way_to_factorising_where_eigenvalues_are_tiny(monkeypatch):
    monkeypatch.setattr(bottom, "SPARSE_COST", 2)
    n = 600
    found = bottom_eigenpairs(path(n) @ path(n), 2)
    close(found.values, (2 - 2 * np.cos(np.pi * np.arange(1, 3) / n)) ** 2, 1e-6)


def test_threads_do_not_change_a_bit():
    matrix, found = laplacian(swiss_roll(5000)[0]), []
    for threads in (1, 2):
        with using_threads(threads):
            both = laplacian_eigenpairs(matrix, 2, np.ones(5000)), bottom_eigenpairs(matrix, 2)
            found.append([pairs.vectors for pairs in both])
    assert np.array_equal(*found)


def test_running_out_of_steps_warns(monkeypatch):
    monkeypatch.setattr(bottom, "MULTIGRID_STEPS", 3)
    with pytest.warns(ConvergenceWarning, match="did not converge in 3 steps"):
        laplacian_eigenpairs(path(1000), 2, np.ones(1000))


def test_a_looser_tolerance_warns(monkeypatch):
    monkeypatch.setattr(bottom, "LANCZOS_RESTARTS", 1)
    with pytest.warns(ConvergenceWarning, match="a tolerance of only"):
        bottom_eigenpairs(laplacian(cloud(500, 30)), 2)
