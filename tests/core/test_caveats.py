import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import lowdim
from lowdim.core.caveats import warn
from lowdim.core.threads import in_order

FLAT = np.c_[np.arange(9.0), np.ones(9)]


@pytest.mark.parametrize(
    "call",
    [
        lambda: lowdim.PCA(scale=True).fit(FLAT),
        lambda: make_pipeline(lowdim.PCA(scale=True), lowdim.PCA()).fit_transform(FLAT),
        lambda: lowdim.Isomap(1).fit_transform(FLAT),
        lambda: list(in_order(warn, "from other threads")),
    ],
)
def test_a_warning_points_at_the_callers_line(call):
    with pytest.warns(UserWarning) as caught:
        call()
    assert {(w.filename, w.lineno) for w in caught} == {(__file__, call.__code__.co_firstlineno)}
