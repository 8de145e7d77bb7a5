"""Choosing a PyTorch device, and keeping its products at full precision."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lowdim.core.checks import import_extra

_lock = threading.Lock()
_settings: list[list[str]] = []  # what each open `full_precision` found; the first is the caller's own


def find_device(name: Any) -> Any:
    torch = import_extra("torch", "torch", f'The device "{name}"')
    try:
        device = torch.device(name)
        torch.zeros(1, dtype=torch.float64, device=device).cpu()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        reason = str(error).splitlines()[0].split(". ")[0]
        raise ValueError(f'The device "{name}" is not available here ({reason}). Use "cpu".') from error
    return device


@contextmanager
def full_precision(device: Any) -> Iterator[None]:
    """Switch off TF32, bfloat16 and autocast, whose three digits would spoil moments and distances."""
    if device is None:
        yield
        return
    torch = sys.modules["torch"]
    backends = [torch.backends.cuda.matmul, torch.backends.mkldnn.matmul]
    with _lock:
        _settings.append([backend.fp32_precision for backend in backends])
        for backend in backends:
            backend.fp32_precision = "ieee"
    try:
        with torch.autocast(device.type, enabled=False):
            yield
    finally:
        with _lock:
            for backend, setting in zip(backends, _settings.pop(), strict=True):
                backend.fp32_precision = setting
