"""A few plain rows take a short way through `transform`, with the same result and the same refusals."""

import numpy as np
import pandas as pd
import pytest
from estimators import every, make
from samples import close, curved

from lowdim import PCA

pytestmark = pytest.mark.filterwarnings("ignore")


@every()
def test_a_row_lands_where_it_does_when_given_as_a_list(name):
    X, y = curved()
    if not (model := make(name))._places_directly:
        pytest.skip("it has no short way")
    model.fit(X + 1000, y)
    row = (X[:1] + 1000).astype(np.float32)
    close(model.transform(row.astype(float)), model.transform(row.tolist()), 1e-12)
    close(model.transform(row), model.transform(row.tolist()), 1e-5)
    assert model.transform(row).dtype == np.float32


def test_one_bad_row_is_refused():
    frame = pd.DataFrame(curved()[0], columns=list("abcde"))
    model = PCA(2).fit(frame)
    with pytest.raises(ValueError, match='"c" has a missing value'):
        model.transform(frame[:1].assign(c=np.nan))
    with pytest.raises(ValueError, match='no column "e"'):
        model.transform(frame[:1].rename(columns={"e": "f"}))
    with pytest.warns(UserWarning, match="feature names"):
        model.transform(frame[:1].to_numpy())
    with pytest.raises(ValueError, match="expecting 5"):
        PCA(2).fit(frame.to_numpy()).transform(np.ones((1, 1)))
