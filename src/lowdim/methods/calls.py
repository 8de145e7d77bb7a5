"""A method's own calls, such as `predict`, offered through the steps that come before it."""

from abc import abstractmethod
from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any

# These give rows in the method's input columns, which must go back through the steps. In a pair, the second
# is a departure from the first.
GIVE_ROWS = ("impute", "remove_sources", "decompose", "sample")
KEPT_BACK = ("partial_fit",)  # the steps would not learn from the new rows


class OffersCalls:
    """Mixed into a model whose last part is a method."""

    @property
    @abstractmethod
    def _method(self) -> Any: ...

    @abstractmethod
    def _into_method(self, X: Any, y: Any = None) -> Any:
        """X as the method must see it. `y` is what the call was given, if anything."""

    @abstractmethod
    def _out_of_method(self, X: Any) -> Any:
        """Rows of the method's input, in the columns and units of the model's."""

    def __getattr__(self, name: str) -> Any:
        found = None if name.startswith("_") or name in KEPT_BACK else getattr(self._method, name, None)
        if name == "classes_" and found is not None:
            return found
        if callable(found) and (name in GIVE_ROWS or _takes_rows(found)):
            return self._through_steps(name, found)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def _through_steps(self, name: str, call: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(call)
        def offered(*arguments: Any, **keywords: Any) -> Any:
            given = signature(call).bind(*arguments, **keywords)
            if "X" in given.arguments:
                given.arguments["X"] = self._into_method(given.arguments["X"], given.arguments.get("y"))
            result = call(*given.args, **given.kwargs)
            return self._as_given(result) if name in GIVE_ROWS else result

        return offered

    def _as_given(self, result: Any) -> Any:
        if not isinstance(result, tuple):
            return self._out_of_method(result)
        rows, departure = result
        restored = self._out_of_method(rows)
        return restored, self._out_of_method(rows + departure) - restored


def _takes_rows(call: Callable[..., Any]) -> bool:
    return next(iter(signature(call).parameters), None) == "X"
