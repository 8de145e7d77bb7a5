"""Every public class, method and function has a numpydoc docstring, with its defaults and an example."""

import inspect
import re

import pytest
from numpydoc.docscrape import NumpyDocString
from numpydoc.validate import validate

import lowdim

# The summary starts on the first line; an extended summary and "See Also" are optional.
WAIVED = {"GL01", "GL02", "ES01", "SA01"}


def ours(member):
    return getattr(inspect.unwrap(member), "__module__", "").startswith("lowdim")


def public():
    for module in (lowdim, lowdim.metrics, lowdim.plot, lowdim.images):
        for name in module.__all__:
            if inspect.ismodule(member := getattr(module, name)):
                continue
            yield f"{module.__name__}.{name}", member
            methods = inspect.getmembers(member, inspect.isfunction) if inspect.isclass(member) else []
            for key, method in methods:
                if ours(method) and not key.startswith("_"):
                    yield f"{module.__name__}.{name}.{key}", method


PUBLIC = dict(public())


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_is_valid(name):
    assert [error for error in validate(name)["errors"] if error[0] not in WAIVED] == []


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_gives_the_true_defaults(name):
    documented = NumpyDocString(inspect.getdoc(PUBLIC[name]))["Parameters"]
    kinds = {key: entry.type for entry in documented for key in entry.name.split(", ")}
    for key, parameter in inspect.signature(PUBLIC[name]).parameters.items():
        if parameter.default is not parameter.empty:
            stated = re.search(r"default=(.+)$", kinds[key])
            assert stated and eval(stated[1]) == parameter.default, key
