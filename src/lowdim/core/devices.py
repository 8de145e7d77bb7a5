"""Choosing a PyTorch device, knowing its limits, and keeping its products at full precision."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from lowdim.core.checks import import_extra

HELD_SHARE = 0.25  # of a device's free memory that the data may take; the rest is for the work on it
ASSUMED_FREE_BYTES = 2**32  # on a device that does not say; the smallest cards have this much

# PyTorch's precision settings. "none" inherits from the back end's "all", and that from "generic".
PARENT_SETTINGS = (("generic", "all"), ("cuda", "all"), ("mkldnn", "all"))
PRODUCT_SETTINGS = (("cuda", "matmul"), ("mkldnn", "matmul"))

Settings = dict[tuple[str, str], str]

_lock = threading.Lock()
_found: list[Settings] = []  # what each open `full_precision` found; the first is the caller's own


def find_device(name: Any) -> Any:
    torch = import_extra("torch", "torch", f'The device "{name}"')
    try:
        device = torch.device(name)
        with device_limits(device):
            torch.zeros(1, dtype=torch.float64, device=device).cpu()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        reason = str(error).splitlines()[0].split(". ")[0]
        raise ValueError(f'The device "{name}" is not available here ({reason}). Use "cpu".') from error
    return device


def is_card(device: Any) -> bool:
    """Whether the device has memory of its own, apart from the host's."""
    return device is not None and device.type != "cpu"


def room_on(device: Any, shape: tuple[int, int], dtype: np.dtype) -> Any:
    """An empty tensor on a card, or None if it would not leave room to work."""
    torch = sys.modules["torch"]
    memory_of = getattr(getattr(torch, device.type, None), "mem_get_info", None)
    free = memory_of(device)[0] if memory_of else ASSUMED_FREE_BYTES
    if shape[0] * shape[1] * dtype.itemsize > HELD_SHARE * free:
        return None
    try:
        return torch.empty(shape, dtype=getattr(torch, dtype.name), device=device)
    except RuntimeError as error:
        if _is_out_of_memory(error):
            return None
        raise


def _is_out_of_memory(error: Exception) -> bool:
    # Only CUDA's allocator has a class for it.
    return isinstance(error, sys.modules["torch"].OutOfMemoryError) or "out of memory" in str(error)


def _has_float64(device: Any) -> bool:
    torch = sys.modules["torch"]
    try:
        torch.empty(0, dtype=torch.float64, device=device)
    except TypeError:
        return False
    return True


@contextmanager
def device_limits(device: Any) -> Iterator[None]:
    """Word a device's lack of memory or of float64 as a ValueError with the way out."""
    try:
        yield
    except (RuntimeError, TypeError) as error:
        if device is None:
            raise
        way_out = "work on the CPU: pass X.cpu(), or leave out the device (--device at the command)"
        if _is_out_of_memory(error):
            raise ValueError(
                f'The device "{device}" ran out of memory. Use fewer rows, components or landmarks, '
                f"or {way_out}."
            ) from error
        if "float64" in str(error) and not _has_float64(device):
            raise ValueError(
                f'The device "{device}" has no float64, which this work needs. Instead, {way_out}.'
            ) from error
        raise


def _apply(settings: Settings) -> None:
    # The public attributes cannot set mkldnn's "all".
    for key, precision in settings.items():
        sys.modules["torch"]._C._set_fp32_precision_setter(*key, precision)


def _own_settings() -> Settings:
    """The products' settings as they were made. PyTorch shows that only while their parents are "none"."""
    read = sys.modules["torch"]._C._get_fp32_precision_getter
    parents = {}
    for key in PARENT_SETTINGS:
        parents[key] = read(*key)
        _apply({key: "none"})
    own = {key: read(*key) for key in PRODUCT_SETTINGS}
    _apply(parents)
    return own


@contextmanager
def full_precision(device: Any) -> Iterator[None]:
    """Work on a device without TF32, bfloat16 and autocast, whose three digits would spoil moments."""
    if device is None:
        yield
        return
    with _lock:
        _found.append(_own_settings())
        _apply(dict.fromkeys(PRODUCT_SETTINGS, "ieee"))
    try:
        with device_limits(device), sys.modules["torch"].autocast(device.type, enabled=False):
            yield
    finally:
        with _lock:
            _apply(_found.pop())
