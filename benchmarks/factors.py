"""Factor analysis."""

from scipy.stats import multivariate_normal
from sklearn import decomposition

import lowdim
from benchmarks import data
from benchmarks.harness import Case


def log_likelihood(X, model):
    """Of a row, on average, worked out by SciPy from each side's mean and covariance."""
    density = multivariate_normal(model.mean_.astype(float), model.get_covariance())
    return {"log-likelihood": f"{density.logpdf(X).mean():.4f}", "iterations": model.n_iter_}


# Theirs stops once a step gains under 0.01 in all, which its randomised SVD can bring about early.
CASES = [
    Case(
        "factor-analysis",
        lambda: data.fashion(20_000),
        {
            "lowdim": lambda X: lowdim.FactorAnalysis(20).fit(X),
            "scikit-learn": lambda X: decomposition.FactorAnalysis(20).fit(X),
        },
        log_likelihood,
    )
]
