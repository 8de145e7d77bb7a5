"""The dataclasses that may appear in a model file. Their names and fields are part of the format."""

from typing import TypeVar

C = TypeVar("C", bound=type)

STORED: dict[str, type] = {}


def stored(kind: C) -> C:
    STORED[kind.__name__] = kind
    return kind
