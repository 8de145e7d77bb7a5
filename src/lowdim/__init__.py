"""Dimensionality reduction behind one interface.

The names in ``__all__`` are the public interface. Each loads on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lowdim import images, metrics, plot
    from lowdim.io.model_file import load, save
    from lowdim.io.reading import read_table
    from lowdim.latent.bayesian_pca import BayesianPCA
    from lowdim.latent.ppca import PPCA
    from lowdim.linear.ica import ICA
    from lowdim.linear.lda import LDA
    from lowdim.linear.pca import PCA
    from lowdim.linear.svd import TruncatedSVD
    from lowdim.manifold.classical_mds import ClassicalMDS
    from lowdim.manifold.isomap import Isomap
    from lowdim.manifold.kernel_pca import KernelPCA
    from lowdim.manifold.lle import LLE
    from lowdim.manifold.mds import MDS
    from lowdim.neural.autoencoder import Autoencoder
    from lowdim.report.comparison import compare
    from lowdim.sparse.dictionary_learning import DictionaryLearning
    from lowdim.sparse.encode import sparse_encode
    from lowdim.sparse.ksvd import KSVD

__version__ = "0.1.0"

__all__ = [
    "ICA",
    "KSVD",
    "LDA",
    "LLE",
    "MDS",
    "PCA",
    "PPCA",
    "Autoencoder",
    "BayesianPCA",
    "ClassicalMDS",
    "DictionaryLearning",
    "Isomap",
    "KernelPCA",
    "TruncatedSVD",
    "compare",
    "images",
    "load",
    "metrics",
    "plot",
    "read_table",
    "save",
    "sparse_encode",
]

_HOMES = {
    "compare": "report.comparison",
    "load": "io.model_file",
    "read_table": "io.reading",
    "save": "io.model_file",
    "sparse_encode": "sparse.encode",
}


def __getattr__(name: str) -> Any:
    from lowdim.catalogue import METHODS

    homes = _HOMES | {method.name: method.module for method in METHODS.values()}
    if name in homes:
        return getattr(import_module(f"lowdim.{homes[name]}"), name)
    if name in __all__:
        return import_module(f"lowdim.{name}")
    raise AttributeError(f"module 'lowdim' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
