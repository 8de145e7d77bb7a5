"""Moving between NumPy, sparse matrices and tensors.

Work that grows with the rows runs where the block lies. Small results come to the host through
`to_host`, and parameters go to the block through `like`; nothing else converts.
"""

import sys
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import issparse, vstack

Array: TypeAlias = Any  # a NumPy array, a SciPy CSR array or a tensor


def is_tensor(x: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(x, torch.Tensor)


def namespace(x: Array) -> Any:
    """The array API functions for `x`."""
    if is_tensor(x):
        from array_api_compat import array_namespace

        return array_namespace(x)
    return np


def dtype_of(x: Array) -> np.dtype:
    """The floating type in which `x` is worked on: float32 for narrow floats, else float64."""
    name = str(x.dtype).removeprefix("torch.")
    return np.dtype("float32" if name in ("float32", "float16", "bfloat16", ">f4") else "float64")


def cast(x: Array, dtype: Any) -> Array:
    """`x` with the given NumPy type, where it lies; not copied if it has that type."""
    if is_tensor(x):
        return x.to(getattr(sys.modules["torch"], np.dtype(dtype).name))
    return x.astype(dtype, copy=False)


def to_host(x: Array, dtype: Any = None) -> Array:
    host = x.detach().cpu().numpy() if is_tensor(x) else x
    return host if dtype is None else host.astype(dtype, copy=False)


def like(values: Array, block: Array, dtype: Any = None) -> Array:
    """`values` on the device of `block`, with its floating type unless another is given."""
    dtype = dtype_of(block) if dtype is None else dtype
    if not is_tensor(block):
        return to_host(values, dtype) if issparse(values) else np.asarray(to_host(values), dtype=dtype)
    if not is_tensor(values):
        values = sys.modules["torch"].from_numpy(np.array(dense(values), dtype=dtype, order="C"))
    return cast(values, dtype).to(block.device)


def dense(x: Array) -> Array:
    return x.toarray() if issparse(x) else x


def stack(parts: list[Array]) -> Array:
    """The parts, one under another."""
    if issparse(parts[0]):
        return vstack(parts, format="csr")
    return parts[0] if len(parts) == 1 else namespace(parts[0]).concat(parts, axis=0)


def squared_lengths(X: Array) -> Array:
    """The squared length of each row."""
    if issparse(X):
        return X.multiply(X).sum(axis=1)
    return np.einsum("ij,ij->i", X, X) if isinstance(X, np.ndarray) else (X * X).sum(axis=1)


def nonzero_or_one(divisor: Array) -> Array:
    """A divisor that leaves alone whatever has no length or spread."""
    return divisor + (divisor == 0)
