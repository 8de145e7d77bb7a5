"""A method that takes no negative value gets the same samples, moved clear of zero."""

import pytest
from estimators import amounts, takes_only_amounts
from samples import curved


def curved_amounts(*arguments, **options):
    X, y = curved(*arguments, **options)
    return amounts(X), y


@pytest.fixture(autouse=True)
def samples_that_suit_the_method(request, monkeypatch):
    parameters = request.node.callspec.params if hasattr(request.node, "callspec") else {}
    if "name" not in parameters or not takes_only_amounts(parameters["name"]):
        return
    held = vars(request.module)
    for key in held.keys() & {"X", "NEW"}:
        monkeypatch.setitem(held, key, amounts(held[key]))
    monkeypatch.setitem(held, "curved", curved_amounts)
    for kind, (X, y) in held.get("AWKWARD", {}).items():
        monkeypatch.setitem(held["AWKWARD"], kind, (amounts(X), y))
