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
    """Remove Gaussian noise from a picture.

    Parameters
    ----------
    image : array-like of shape (height, width) or (height, width, channels)
        Grey, grey with alpha, RGB or RGBA, in any range of values.
    sigma : float or None, default=None
        The standard deviation of the noise, in the picture's own values. None estimates it.
    random_state : int, Generator, RandomState or None, default=0
        The seed for the patches that the dictionary is learnt from.
    n_jobs : int or None, default=None
        The number of threads. None uses every core.

    Returns
    -------
    ndarray
        The picture, with the same shape, type and range of values. Any alpha channel is untouched.

    Examples
    --------
    >>> import numpy as np
    >>> from lowdim import images
    >>> noisy = np.random.default_rng(0).normal(100, 10, (32, 32))
    >>> bool(images.denoise(noisy, 10).std() < 3)
    True
    """
    with using_threads(n_jobs):
        return restoration.denoised(image, sigma, random_state).image


def inpaint(image: Any, missing: Any, *, random_state: Any = 0, n_jobs: int | None = None) -> np.ndarray:
    """Fill the missing pixels of a picture, and leave the others as they are.

    Parameters
    ----------
    image : array-like of shape (height, width) or (height, width, channels)
        Grey, grey with alpha, RGB or RGBA, in any range of values.
    missing : array-like of shape (height, width), or that of `image`
        True where a pixel is to be filled. Pixels that are NaN are filled too.
    random_state : int, Generator, RandomState or None, default=0
        The seed for the patches that the dictionary is learnt from.
    n_jobs : int or None, default=None
        The number of threads. None uses every core.

    Returns
    -------
    ndarray
        The picture, with the same shape, type and range of values. Any alpha channel is untouched.

    Examples
    --------
    >>> import numpy as np
    >>> from lowdim import images
    >>> scratched = np.full((16, 16), 200, np.uint8)
    >>> scratched[5] = 0
    >>> int(images.inpaint(scratched, scratched == 0).min())
    200
    """
    with using_threads(n_jobs):
        return restoration.inpainted(image, missing, random_state).image
