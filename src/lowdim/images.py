"""Restoring pictures with a dictionary learnt from their own patches.

A picture is an array of (height, width), or (height, width, channels) for grey, grey with alpha,
RGB or RGBA. The result has the same shape, type and value range, and any alpha is untouched.
"""

from typing import Any

import numpy as np

from lowdim.core.threads import using_threads
from lowdim.methods.sparse import restoration

__all__ = ["denoise", "inpaint"]


def denoise(
    image: Any, sigma: float | None = None, *, random_state: Any = 0, n_jobs: int | None = None
) -> np.ndarray:
    """Remove Gaussian noise of standard deviation `sigma`, in the picture's own values; None estimates it."""
    with using_threads(n_jobs):
        return restoration.denoised(image, sigma, random_state).image


def inpaint(image: Any, missing: Any, *, random_state: Any = 0, n_jobs: int | None = None) -> np.ndarray:
    """Fill the pixels where `missing` is true, and any that are NaN. The others are untouched."""
    with using_threads(n_jobs):
        return restoration.inpainted(image, missing, random_state).image
