"""The quality measures, and the whole comparison."""

import time

from sklearn import manifold

import lowdim
from benchmarks import data
from benchmarks.harness import Case


def trust_case(name, make):
    def pair():
        X = make()
        return X, lowdim.PCA(2).fit_transform(X)

    sides = {
        "lowdim": lambda d: lowdim.metrics.trustworthiness(*d),
        "scikit-learn": lambda d: manifold.trustworthiness(*d),
    }
    return Case(f"trust-{name}", pair, sides, lambda d, score: {"trustworthiness": f"{score:.7f}"})


def compared(d):
    began = time.perf_counter()
    result = lowdim.compare(*d)
    fitting, total = result.table["seconds"].sum(), time.perf_counter() - began
    return {
        "fitting seconds": fitting,
        "scoring and dimension seconds": total - fitting,
        "page MB": len(result.to_html().encode()) / 1e6,
    }


CASES = [
    trust_case("fashion", lambda: data.fashion(10_000)),
    trust_case("roll", lambda: data.swiss_roll(10_000)[0]),
    Case(
        "compare-fashion",
        lambda: (data.fashion(), data.fashion_labels()),
        {"lowdim": compared},
        lambda d, figures: figures,
    ),
]
