"""Numba kernels: free of the GIL, so that our threads can run them, and cached on disk."""

from collections.abc import Callable
from typing import Any

import numba

# Sums may be reordered, which lets loops use SIMD; infinities and NaN keep their meaning.
FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Callable[..., Any]) -> Any:
    options = {"nogil": True, "fastmath": FAST_MATH, "error_model": "numpy"}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # neither the install folder nor the home folder can be written
        return numba.njit(function, **options)
