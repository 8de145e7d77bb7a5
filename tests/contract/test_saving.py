"""Saved models. Those in tests/models were written by a release, and must open in every later one."""

import numpy as np
import pandas as pd
import pytest
from estimators import every, make
from samples import ROOT, close, curved

import lowdim

pytestmark = pytest.mark.filterwarnings("ignore")

MODELS = ROOT / "tests" / "models"


@every()
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_loaded_model_is_the_same_model(name, dtype, tmp_path):
    X, y = curved()
    frame = pd.DataFrame(X.astype(dtype), columns=list("abcdé"))
    model = make(name)
    model.fit(frame, y if model._traits.target == "columns" else np.array(list("xyz"))[y])
    lowdim.save(model, tmp_path / "m")
    loaded = lowdim.load(tmp_path / "m")
    assert type(loaded) is type(model) and loaded.get_params() == model.get_params()
    assert vars(loaded).keys() == vars(model).keys()
    Z = model.transform(frame + dtype(0.01))
    close(loaded.transform(frame + dtype(0.01)), Z, 0)
    close(loaded.inverse_transform(Z), model.inverse_transform(Z), 0)


def test_an_attribute_that_the_user_added_is_kept(tmp_path):
    model = lowdim.PCA(2).fit(curved()[0])
    model.batch, model._scratch = "March", object()
    lowdim.save(model, tmp_path / "m")
    assert lowdim.load(tmp_path / "m").batch == "March"


def test_a_private_attribute_can_be_renamed_without_changing_the_format(monkeypatch):
    path = MODELS / "format-1" / "svd.lowdim"
    monkeypatch.setattr(lowdim.TruncatedSVD, "_saved", lowdim.TruncatedSVD._saved | {"projection": "_other"})
    assert lowdim.load(path)._other.forward.shape == (5, 2)


@every()
def test_every_method_has_a_released_model(name):
    assert list(MODELS.glob(f"format-*/{name}.lowdim")), "run: python tests/record_models.py"


@pytest.mark.parametrize(
    "path", sorted(MODELS.glob("*/*.lowdim")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_a_released_model_gives_what_it_gave(path):
    model, then = lowdim.load(path), np.load(path.with_suffix(".npz"))
    close(model.transform(then["rows"]), then["placed"], 1e-5)
    close(model.inverse_transform(then["placed"]), then["restored"], 1e-5)
