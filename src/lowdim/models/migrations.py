"""From an older format's JSON to the next one's. A step, once released, never changes."""

import re
from collections.abc import Callable
from typing import Any

FORMAT = 2
PRIVATE_1 = re.findall(
    r"\w+",
    """_all _anchors _axes _centres _certain _coordinates _curve _dtype _fourth _geodesics _halves _kernel
    _known _linear _map _mean_weights _model _preimage _projection _reading _scale _search _seen _single
    _sklearn_output_config _standardising _state _unit _Y""",
)

Step = Callable[[str, Any], Any]  # from a node's kind and content to its new content


def migrated(model: Any, version: int) -> Any:
    """The JSON of a model in format `version`, as the current format would have it."""
    for older in range(version, FORMAT):
        model = _rewritten(model, STEPS[older])
    return model


def _rewritten(node: Any, step: Step) -> Any:
    """Every estimator and part in the tree, innermost first, as `step` rewrites it."""
    if isinstance(node, list):
        return [_rewritten(item, step) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _rewritten(content, step) for key, content in node.items()}
    return {
        key: step(key, content) if isinstance(content, list) else content for key, content in node.items()
    }


def _from_format_1(kind: str, content: Any) -> Any:
    """Format 1 held an estimator's private attributes with the rest, under their Python names."""
    if kind == "part" and content[0] == "Shortlist":
        return ["InvertedFile", content[1]]
    if kind == "part" and content[0] == "NeighborSearch":
        return [content[0], {"anchors": content[1]["anchors"], "index": content[1]["shortlist"]}]
    if kind != "estimator":
        return content
    name, held = content
    settings = {key: value for key, value in held.items() if key not in PRIVATE_1}
    return [name, settings, {key[1:]: value for key, value in held.items() if key in PRIVATE_1}]


STEPS: dict[int, Step] = {1: _from_format_1}
