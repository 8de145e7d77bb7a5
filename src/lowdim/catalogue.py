"""The list of estimators. The package, model files, the command and the contract tests all read it."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Method:
    name: str
    module: str

    def estimator(self) -> Any:
        """The class, imported now."""
        return getattr(import_module(f"lowdim.{self.module}"), self.name)


METHODS = {
    "pca": Method("PCA", "linear.pca"),
    "svd": Method("TruncatedSVD", "linear.svd"),
    "lda": Method("LDA", "linear.lda"),
    "ica": Method("ICA", "linear.ica"),
    "ppca": Method("PPCA", "latent.ppca"),
    "bayesian-pca": Method("BayesianPCA", "latent.bayesian_pca"),
    "kernel-pca": Method("KernelPCA", "manifold.kernel_pca"),
    "classical-mds": Method("ClassicalMDS", "manifold.classical_mds"),
    "mds": Method("MDS", "manifold.mds"),
    "isomap": Method("Isomap", "manifold.isomap"),
    "lle": Method("LLE", "manifold.lle"),
    "autoencoder": Method("Autoencoder", "neural.autoencoder"),
    "ksvd": Method("KSVD", "sparse.ksvd"),
    "dictionary-learning": Method("DictionaryLearning", "sparse.dictionary_learning"),
}


# Not a method, but what the command saves when it fills gaps or scales columns for one.
PREPARED = Method("Prepared", "prepared")


def method_key(text: str) -> str:
    """The key in METHODS for a key or class name, in any case and with or without hyphens."""
    wanted = text.lower().replace("-", "").replace("_", "")
    for key, method in METHODS.items():
        if wanted in (key.replace("-", ""), method.name.lower()):
            return key
    raise ValueError(f'There is no method "{text}". Choose from: {", ".join(METHODS)}.')
