"""The steps from a table to a model, called from Python."""

import numpy as np
import pandas as pd
from samples import close, curved, holed

import lowdim
from lowdim.files.tables.options import ReadOptions
from lowdim.workflow.engine import Engine
from lowdim.workflow.fitting import fitted
from lowdim.workflow.selection import select
from lowdim.workflow.source import open_source


def test_a_table_with_gaps_is_fitted_and_nothing_is_printed(tmp_path, capfd):
    X, notes = holed(curved()[0], 0.05), []
    pd.DataFrame(X, columns=list("abcde")).assign(blank=np.nan).to_parquet(tmp_path / "t.parquet")
    with open_source(str(tmp_path / "t.parquet"), ReadOptions()) as source:
        selection = select(source.table())
        model = fitted(lowdim.PCA(2), Engine().rows(selection), scale=True, say=notes.append)
    close(model.components_, lowdim.PPCA(2, scale=True).fit(X).components_)
    assert "Note: Empty, and so not used: blank." in selection.description()
    assert len(notes) == 1 and "PPCA" in notes[0] and capfd.readouterr() == ("", "")
