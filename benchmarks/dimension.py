"""How often the verdict on the dimension is exact, and how long it takes.

`python -m benchmarks.dimension [DRAWS [FIRST_SEED]]` prints the share of exact verdicts for each kind of
data of known dimension, beside scikit-learn's PCA("mle"). A draw that it refuses (more columns than rows,
sparse, or with missing values) counts as a miss, and the last line leaves such draws out for both. It
cannot answer 0, so on pure noise its least answer, 1, counts as exact. The fresh kinds are scored apart.
"""

import sys
import warnings

import numpy as np
from sklearn import decomposition

import lowdim
from benchmarks import data, known_curved, known_fresh, known_linear
from benchmarks.harness import Case

KINDS = known_linear.KINDS | known_curved.KINDS
DRAWS = 3

CASES = [
    Case(
        "dimension-fashion",
        data.fashion,
        {"PCA(50)": lambda X: lowdim.PCA(50).fit(X), "estimate_dimension": lowdim.estimate_dimension},
        lambda X, found: {"verdict": found.verdict} if hasattr(found, "verdict") else {},
    )
]


def minka(X):
    """scikit-learn's count, or None if it refuses the data."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return decomposition.PCA("mle").fit(X).n_components_
    except (ValueError, TypeError):
        return None


def outcome(make, seed):
    """Whether our verdict is exact, whether scikit-learn's is, and whether it gave one."""
    X, truth = make(np.random.default_rng(seed))
    theirs = minka(X)
    return (lowdim.estimate_dimension(X).verdict or 0) == truth, theirs == max(truth, 1), theirs is not None


def line(name, outcomes):
    ours, theirs, answered = np.mean(outcomes, axis=0)
    peer = f"{theirs:.0%}" if answered else "refused"
    print(f"| {name} | {len(outcomes)} | {ours:.0%} | {peer} |", flush=True)


def main(draws=DRAWS, first_seed=0):
    print('| Kind | Draws | lowdim | scikit-learn "mle" |\n|---|---|---|---|')
    outcomes = {}
    for name, make in (KINDS | known_fresh.KINDS).items():
        outcomes[name] = [outcome(make, seed) for seed in range(first_seed, first_seed + draws)]
        line(name, outcomes[name])
    families = {
        "flat": known_linear.KINDS,
        "curved": known_curved.KINDS,
        "flat and curved": KINDS,
        "fresh": known_fresh.KINDS,
    }
    for title, names in families.items():
        line(f"**{title}: {len(names)} kinds**", [one for name in names for one in outcomes[name]])
    line("**those that scikit-learn takes**", [one for some in outcomes.values() for one in some if one[2]])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
