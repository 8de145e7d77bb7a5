"""Multiple correspondence analysis."""

import numpy as np
import pandas as pd

import lowdim
from benchmarks.harness import Case

ANSWERS = np.array(["strongly disagree", "disagree", "neutral", "agree", "strongly agree"], object)


def survey(n_rows=200_000, n_questions=30):
    """Five-point answers that follow three traits."""
    rng = np.random.default_rng(0)
    leanings = rng.normal(size=(n_rows, 3)) @ rng.normal(size=(3, n_questions))
    codes = np.digitize(leanings + rng.normal(size=leanings.shape), [-2, -0.6, 0.6, 2])
    return pd.DataFrame(ANSWERS[codes], columns=[f"q{j}" for j in range(n_questions)])


def scored(model, frame):
    model.fit_transform(frame)
    return model


def by_prince(frame):
    import prince

    return scored(prince.MCA(5, random_state=0), frame)


def eigenvalues(frame, model):
    return {"first eigenvalue": float(model.eigenvalues_[0]), "fifth": float(model.eigenvalues_[4])}


SIDES = {"lowdim": lambda frame: scored(lowdim.MCA(5), frame), "prince": by_prince}
CASES = [
    Case("mca-strings", survey, SIDES, eigenvalues),
    Case("mca-categoricals", lambda: survey().astype("category"), SIDES, eigenvalues),
]
