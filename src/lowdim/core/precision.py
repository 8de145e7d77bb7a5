"""The one rule for choosing between float32 and float64.

Exact work is done in the data's type. Large approximate work, which stops at a tolerance or goes through
landmarks, is done in float32 whatever the data's type, because that is twice as fast. Either goes to
float64 where float32 cannot resolve the answer. Sums over blocks are always in float64.
"""

from functools import lru_cache
from typing import Any

import numpy as np

SINGLE, DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
DIGITS = {SINGLE: 7, DOUBLE: 13}  # that survive a long sum of products
LARGE_WORK = 10**6  # cells; on fewer, float32 saves no time worth having
SINGLE_RANGE = 1e15  # float32 squares of values beyond this, or its inverse, leave the type's range
SAFE_OFFSET = 4.0  # spreads from the origin; cancellation then costs about one digit


def dtype_of(*arrays: Any) -> np.dtype:
    """The data's type: float32 if every array, column or type given is a narrow float, else float64."""
    for x in arrays:
        if not _is_narrow(getattr(x, "dtype", x)):
            return DOUBLE
    return SINGLE


@lru_cache(maxsize=64)  # NumPy takes longer to name a type than to place a row
def _is_narrow(dtype: Any) -> bool:
    return str(dtype).removeprefix("torch.").lower() in ("float32", "float16", "bfloat16", ">f4")


def resolution(dtype: Any, digits: int = 3) -> float:
    """The least share of the largest quantity in a sum that `dtype` still gives to so many digits."""
    return 10.0 ** (digits - DIGITS[np.dtype(dtype)])


def exact_type(data_type: Any, share: float, digits: int = 3) -> np.dtype:
    """The type for exact work whose smallest quantity is this `share` of its largest."""
    return SINGLE if data_type == SINGLE and share >= resolution(SINGLE, digits) else DOUBLE


def approximate_type(cells: float, share: float = 1.0, digits: int = 3) -> np.dtype:
    """The type for approximate work on so many cells. `share` may also be a tolerance."""
    return exact_type(SINGLE if cells >= LARGE_WORK else DOUBLE, share, digits)


def type_for_squares(dtype: Any, sizes: Any) -> np.dtype:
    """`dtype`, or float64 if the squares of values of these sizes would leave the range of float32."""
    extreme = (sizes > SINGLE_RANGE) | ((sizes > 0) & (sizes < 1 / SINGLE_RANGE))
    return DOUBLE if np.any(extreme) else np.dtype(dtype)
