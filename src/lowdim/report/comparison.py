"""`compare`: which method suits the data, and how many dimensions it has."""

import os
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lowdim.core.checks import generator, one_of, whole_number
from lowdim.core.progress import progress
from lowdim.core.threads import using_threads
from lowdim.report import findings as wording
from lowdim.report.dimension import Dimension, dimension_of
from lowdim.report.measures import MEASURES
from lowdim.report.recipes import Origin
from lowdim.report.study import Study, study_of
from lowdim.report.trials import Trial, candidates, run_trial


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """The result of `compare`. It prints as a table, and shows as one in a notebook.

    Attributes
    ----------
    table : DataFrame
        A row for each method. A method that failed has NaN for its scores, and the reason as its note.
    dimension
        `verdict` (None for pure noise), and the estimates `twonn`, `mle`, `variance_90` and `bayesian`.
    findings, cautions : list of str
    """

    table: pd.DataFrame
    dimension: Dimension
    findings: list[str]
    cautions: list[str]
    _study: Study
    _trials: list[Trial]
    _pca: Any
    _origin: Origin

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The full page: one file that works offline. It is also written to `path`, if given."""
        from lowdim.files.atomic import replacing
        from lowdim.report.page import page

        text = page(self)
        if path is not None:
            with replacing(path) as scratch:
                scratch.write_text(text, encoding="utf-8")
        return text

    def _repr_html_(self) -> str:
        from lowdim.report.page import summary

        return summary(self)

    def __rich__(self) -> Any:
        from lowdim.report.terminal import renderable

        return renderable(self)

    def __repr__(self) -> str:
        from lowdim.report.terminal import plain

        return plain(self)


def compare(
    X: Any,
    y: Any = None,
    methods: Any = None,
    n_components: int = 2,
    *,
    scale: bool = False,
    names: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Comparison:
    """Fit several methods, and score each on rows that were held out from its fit.

    Parameters
    ----------
    X : (n_samples, n_features)
        Gaps are filled by Bayesian PCA first.
    y : (n_samples,), or the name of a column of the data frame X
        Labels, for LDA, the label accuracy and the colours.
    methods : list or dict, or None for those that suit the data
        Each is a name such as "isomap", any library's estimator, or a finished embedding of the same
        rows. A dict gives them names to show.
    n_components : int
    scale : bool
        Give every column the same spread first.
    names : (n_samples,)
        Row names, for the page. By default, a data frame's index.
    random_state, n_jobs

    Examples
    --------
    >>> from sklearn.datasets import make_swiss_roll
    >>> from lowdim import compare
    >>> result = compare(make_swiss_roll(1500, random_state=0)[0], methods=["pca", "isomap"])
    >>> result.dimension.verdict, result.table["neighbors_kept"].idxmax()
    (2, 'Isomap')
    """
    count, rng = whole_number("n_components", n_components), generator(random_state)
    with using_threads(n_jobs):
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            study = study_of(X, y, names, one_of("scale", scale, (False, True)), rng)
        chosen = candidates(methods, study, count, random_state)
        training, shown = study.X[np.flatnonzero(~study.held)], study.X[study.shown]
        dimension, pca = dimension_of(shown, study.geometry, rng)
        trials = [
            run_trial(name, chosen[name], study, training, shown)
            for name in progress(chosen, "Methods", len(chosen))
        ]
    return Comparison(
        _table(trials),
        dimension,
        wording.findings(dimension, trials, study),
        wording.cautions(dimension, trials, study, count),
        study,
        trials,
        pca,
        Origin(),
    )


def _table(trials: list[Trial]) -> pd.DataFrame:
    measures = [
        key for key in MEASURES if key != "label_accuracy" or any(key in trial.scores for trial in trials)
    ]
    rows = [
        {key: float(trial.scores.get(key, np.nan)) for key in measures}
        | {"seconds": trial.seconds, "held_out": trial.held_out, "note": " ".join(trial.notes)}
        for trial in trials
    ]
    return pd.DataFrame(rows, index=pd.Index([trial.name for trial in trials], name="method"))
