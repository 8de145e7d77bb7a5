"""Kernel PCA (Schölkopf, Smola and Müller 1998): PCA in the feature space of a kernel.

At scale, every row is described by its kernel values at the landmarks, k(x) K^(−1/2) (Nyström's
method; Williams and Seeger 2001), and ordinary PCA is done on those features, over all the rows.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import lapack

from lowdim.core.arrays import Array, cast, like, nonzero_or_one, to_host
from lowdim.core.checks import generator, require_memory, whole_number
from lowdim.core.precision import DOUBLE, SINGLE, dtype_of, exact_type
from lowdim.data.rows import Rows
from lowdim.linalg.eigen import above_rounding, signs, top_eigenpairs
from lowdim.linalg.moments import moments_of
from lowdim.linalg.projection import Projection
from lowdim.methods.base import saved
from lowdim.methods.manifold.base import ManifoldMethod
from lowdim.methods.traits import DataShape, Traits
from lowdim.neighbors.kernels import CENTRED, Kernel
from lowdim.neighbors.landmarks import LandmarkMap, choose_landmarks, landmark_map

EXACT_ROWS = 4000
LANDMARKS = 1000
FAINT, FAINT_SINGLE = 1e-9, 1e-5  # a landmark that adds less than this share of the kernel adds rounding


class KernelPCA(ManifoldMethod):
    """Kernel principal component analysis.

    Parameters
    ----------
    n_components : int, default=2
        The number of coordinates for each row.
    kernel : {"rbf", "poly", "sigmoid", "cosine", "linear", "precomputed"} or callable, default="rbf"
        The similarity of two rows. A callable takes two rows and gives a number.
    gamma : float or None, default=None
        The kernel's coefficient. None takes, for "rbf", one over the mean squared distance between rows,
        and otherwise 1 / n_features.
    degree : float, default=3
        The polynomial kernel is (gamma x·y + coef0)^degree.
    coef0 : float, default=1
        The constant in the polynomial kernel, and in the sigmoid tanh(gamma x·y + coef0).
    n_landmarks : "auto", int or None, default="auto"
        The rows that span the feature space. "auto" is exact up to 4,000 rows and takes 1,000 landmarks
        beyond. None is always exact.
    random_state : int, Generator or None, default=0
        Seeds the choice of landmarks and samples. None gives another result on each run.
    n_jobs : int or None, default=None
        The number of threads. None uses every CPU.

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        Of the centred kernel matrix of all the training rows.
    gamma_ : float
        The coefficient used.
    n_landmarks_ : int or None
        The number of landmarks; None if the solution is exact.
    n_components_ : int
        The number of coordinates.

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

    @classmethod
    def _alternatives_to_compare(cls, shape: DataShape) -> list[dict[str, Any]]:
        """Kernels twice and half as wide as the usual one."""
        return [{"gamma": float(f"{factor / (2 * shape.variance):.2g}")} for factor in (1 / 4, 4)]

    @property
    def _precomputed(self) -> bool:
        return bool(self.kernel == "precomputed")

    @property
    def _work_per_row(self) -> int:
        return len(self._kernel.anchors)

    def _fit(self, rows: Rows, **given: Any) -> None:
        count = self.n_components_ = whole_number("n_components", self.n_components)
        rows = self._square(rows, distances=False)
        rng = generator(self.random_state)
        chosen = choose_landmarks(self.n_landmarks, rows.n_rows, count, EXACT_ROWS, LANDMARKS, rng)
        exact = len(chosen) == rows.n_rows
        needed = (24.0 if exact else 64.0) * len(chosen) ** 2
        require_memory(needed, f"The kernel of {len(chosen):,} rows", "Set n_landmarks lower.")
        landmarks = rows.take(chosen)
        kernel = Kernel.of(self.kernel, to_host(landmarks), chosen, self.gamma, self.degree, self.coef0)
        matrix = kernel(cast(landmarks, float))
        if exact:
            self._kernel, self._single = kernel, False
            self._mean_weights = np.full(len(chosen), 1 / len(chosen))  # give the mean in feature space
            found = landmark_map(matrix, count)
        else:
            found = self._nystrom(
                rows, kernel, to_host(matrix), rows.dtype if self.kernel in CENTRED else DOUBLE
            )
        self._map = found.projection
        self.eigenvalues_, self.gamma_ = found.eigenvalues * kernel.size**2, kernel.gamma
        coordinates, n_landmarks = found.coordinates * kernel.size, None if exact else len(chosen)
        self._remember(to_host(landmarks), coordinates, n_landmarks, local=self.kernel != "linear")

    def _nystrom(self, rows: Rows, kernel: Kernel, matrix: np.ndarray, dtype: np.dtype) -> LandmarkMap:
        self._single = dtype == SINGLE
        needed, whitening = _whitening(matrix, FAINT_SINGLE if self._single else FAINT)
        self._kernel = replace(kernel, anchors=kernel.anchors.subset(needed))
        side, count = len(needed), self.n_components_
        values = rows.lazily(self._frozen(self._values), side, dtype)
        moments = moments_of(values, "matrix")
        eigenvalues, forward = np.zeros(count), np.zeros((side, count))
        if whitening.size:
            axes = top_eigenpairs(whitening.T @ moments.scatter @ whitening, count)
            filled = above_rounding(axes.values, side, largest=max(axes.values[0], np.abs(matrix).max()))
            eigenvalues[: len(filled)] = axes.values * filled
            forward[:, : len(filled)] = whitening @ axes.vectors * filled
        if exact_type(dtype, eigenvalues[-1] / nonzero_or_one(eigenvalues[0]), digits=4) != dtype:
            return self._nystrom(rows, kernel, matrix, DOUBLE)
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
