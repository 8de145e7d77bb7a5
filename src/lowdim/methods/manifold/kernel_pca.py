"""Kernel PCA (Schölkopf, Smola and Müller 1998): PCA in the feature space of a kernel.

At scale, every row is described by its kernel values at the landmarks, k(x) K^(−1/2) (Nyström's
method; Williams and Seeger 2001), and ordinary PCA is done on those features, over all the rows.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import lapack

from lowdim.core.arrays import Array, cast, like, to_host
from lowdim.core.checks import generator, require_memory, whole_number
from lowdim.core.precision import dtype_of
from lowdim.data.rows import Rows
from lowdim.linalg.eigen import above_rounding, signs, top_eigenpairs
from lowdim.linalg.moments import moments_of
from lowdim.linalg.projection import Projection
from lowdim.methods.base import saved
from lowdim.methods.manifold.base import ManifoldMethod
from lowdim.methods.traits import Traits
from lowdim.neighbors.kernels import CENTRED, Kernel
from lowdim.neighbors.landmarks import LandmarkMap, choose_landmarks, landmark_map

EXACT_ROWS = 4000
LANDMARKS = 1000
FAINT, FAINT_SINGLE = 1e-9, 1e-5  # a landmark that adds less than this share of the kernel adds rounding
SINGLE_PRECISION = 1e-3  # float32 kernel values serve for eigenvalues above this share of the largest


class KernelPCA(ManifoldMethod):
    """Kernel principal component analysis.

    Parameters
    ----------
    n_components : int
    kernel : "rbf", "poly", "sigmoid", "cosine", "linear", "precomputed" or a function of two rows
    gamma : float or None
        By default, for "rbf", one over the mean squared distance between rows; else 1 / n_features.
    degree, coef0 : float
        The polynomial kernel is (gamma x·y + coef0)^degree, and the sigmoid tanh(gamma x·y + coef0).
    n_landmarks : "auto", int or None
        "auto" is exact up to 4,000 rows and takes 1,000 landmarks beyond. None is always exact.
    random_state, n_jobs

    Attributes
    ----------
    eigenvalues_ : (n_components,)
        Of the centred kernel matrix of all the training rows.
    gamma_, n_components_
    n_landmarks_ : int or None
        None if the solution is exact.

    Examples
    --------
    >>> from lowdim import KernelPCA
    >>> KernelPCA(1, kernel="linear").fit([[0], [1], [2]]).eigenvalues_.round(6)
    array([2.])
    """

    _traits = Traits(compared=True)
    _saved = ManifoldMethod._saved | saved(
        "eigenvalues_", "gamma_", kernel="_kernel", single="_single", mean_weights="_mean_weights", map="_map"
    )

    def __init__(
        self,
        n_components: int = 2,
        *,
        kernel: Any = "rbf",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        n_landmarks: int | str | None = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_landmarks = n_landmarks
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def _precomputed(self) -> bool:
        return bool(self.kernel == "precomputed")

    @property
    def _work_per_row(self) -> int:
        return len(self._kernel.anchors)

    def _fit(self, rows: Rows) -> None:
        count = self.n_components_ = whole_number("n_components", self.n_components)
        rows = self._square(rows, distances=False)
        chosen = choose_landmarks(
            self.n_landmarks, rows.n_rows, count, EXACT_ROWS, LANDMARKS, generator(self.random_state)
        )
        exact = len(chosen) == rows.n_rows
        require_memory(
            (24.0 if exact else 64.0) * len(chosen) ** 2,
            f"The kernel of {len(chosen):,} rows",
            "Set n_landmarks lower.",
        )
        landmarks = rows.take(chosen)
        kernel = Kernel.of(self.kernel, to_host(landmarks), chosen, self.gamma, self.degree, self.coef0)
        self._kernel = kernel
        self._single = not exact and rows.dtype == np.float32 and self.kernel in CENTRED
        self._mean_weights = np.full(len(chosen), 1 / len(chosen))  # give the mean in feature space
        matrix = self._kernel(cast(landmarks, float))
        found = landmark_map(matrix, count) if exact else self._nystrom(rows, to_host(matrix))
        if self._single and found.eigenvalues[-1] <= SINGLE_PRECISION * found.eigenvalues[0]:
            self._single, self._kernel = False, kernel
            found = self._nystrom(rows, to_host(matrix))
        self._map = found.projection
        self.eigenvalues_, self.gamma_ = found.eigenvalues * self._kernel.size**2, self._kernel.gamma
        coordinates = found.coordinates * self._kernel.size
        self._remember(
            to_host(landmarks), coordinates, None if exact else len(chosen), local=self.kernel != "linear"
        )

    def _nystrom(self, rows: Rows, matrix: np.ndarray) -> LandmarkMap:
        needed, whitening = _whitening(matrix, FAINT_SINGLE if self._single else FAINT)
        self._kernel = replace(self._kernel, anchors=self._kernel.anchors.subset(needed))
        side, count = len(needed), self.n_components_
        values = rows.lazily(self._frozen(self._values), side, np.float32 if self._single else float)
        moments = moments_of(values, "matrix")
        eigenvalues, forward = np.zeros(count), np.zeros((side, count))
        if whitening.size:
            axes = top_eigenpairs(whitening.T @ moments.scatter @ whitening, count)
            filled = above_rounding(axes.values, side, largest=max(axes.values[0], np.abs(matrix).max()))
            eigenvalues[: len(filled)] = axes.values * filled
            forward[:, : len(filled)] = whitening @ axes.vectors * filled
        coordinates = (matrix[:, needed] - moments.mean) @ forward
        self._mean_weights = whitening @ (whitening.T @ moments.mean)
        flips = signs(coordinates)
        return LandmarkMap(
            eigenvalues, coordinates * flips, Projection(moments.mean, forward * flips, np.zeros((0, 0)))
        )

    def _values(self, X: Array) -> Array:
        return self._kernel(X if self._single else cast(X, float))

    def _place(self, X: Array) -> Array:
        return cast(self._map.scores(self._values(X)) * self._kernel.size, dtype_of(X))

    def _restore(self, Z: Array) -> Array:
        start = super()._restore(cast(Z, float))
        if self._kernel.name != "rbf":
            return cast(start, dtype_of(Z))
        weights = to_host(Z, float) @ self._map.forward.T + self._mean_weights
        return like(self._kernel.closest_rows(to_host(start), weights), Z)


def _whitening(matrix: np.ndarray, faint: float) -> tuple[np.ndarray, np.ndarray]:
    """The landmarks that are needed, and T with Tᵀ K T = I among them.

    Pivoted Cholesky leaves out landmarks that the others explain, which in few dimensions is most of them.
    """
    floor = faint * np.abs(matrix).max()
    factor, pivots, rank, _ = lapack.dpstrf(matrix, tol=floor, lower=True)
    factor = np.tril(factor)[:, :rank]
    if rank and np.abs(np.diagonal(matrix)[pivots - 1] - (factor**2).sum(axis=1)).max() <= 2 * floor:
        return pivots[:rank] - 1, lapack.dtrtri(factor[:rank], lower=True)[0].T
    pairs = top_eigenpairs(matrix)  # the kernel is indefinite, and its positive part is used
    kept = pairs.values > floor
    return np.arange(len(matrix)), pairs.vectors[:, kept] / np.sqrt(pairs.values[kept])
