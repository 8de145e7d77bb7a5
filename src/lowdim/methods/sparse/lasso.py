"""The exact lasso by an active set on the Gram matrix.

The atom that most violates |dⱼ·r| ≤ αⱼ enters, along the direction that keeps the active atoms'
conditions exact (as in Goldfarb and Idnani 1983). An active coefficient that reaches zero on the way
leaves. Repeated and dependent atoms need no special case: their direction simply has no curvature.
With α = 0 and positive codes this is Lawson and Hanson's non-negative least squares.
"""

import numpy as np

from lowdim.core.compiled import kernel
from lowdim.methods.sparse.omp import gram_row, largest, subtract_rows


@kernel
def _extend(L: np.ndarray, t: int, products: np.ndarray, active: np.ndarray, atom: int) -> float:
    """Fill row t of the Cholesky factor for one more atom, and give the square of its diagonal.

    The diagonal of L holds reciprocals.
    """
    rest = np.float64(products[atom])
    for a in range(t):
        total = np.float64(products[active[a]])
        for b in range(a):
            total -= L[a, b] * L[t, b]
        L[t, a] = total * L[a, a]
        rest -= L[t, a] * L[t, a]
    return rest


@kernel
def lasso(
    correlations: np.ndarray,
    gram: np.ndarray,
    columns: np.ndarray,
    observed: np.ndarray,
    atom_penalties: np.ndarray,
    row_penalties: np.ndarray,
    limits: np.ndarray,
    most: int,
    stop_when_full: bool,
    positive: bool,
    eps: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """CSR codes of unit signals. `limits` on the squared error apply only where there is no penalty."""
    count, size = correlations.shape
    real = gram.dtype.type
    values = np.empty(count * most, real)
    indices = np.empty(count * most, np.int32)
    starts = np.zeros(count + 1, np.int32)
    G, L = np.empty((most + 1, size), real), np.empty((most + 1, most + 1))
    x = np.empty(most + 1)
    u = np.empty(most + 1)
    weights = np.empty(most + 1, real)
    active = np.empty(most + 1, np.int32)
    c, entering, scores = np.empty(size, real), np.empty(size, real), np.empty(size, np.float32)
    for i in range(count):
        given, alpha, t = correlations[i], row_penalties[i], 0
        for _ in range(50 * most + 50):
            error = 1.0
            for a in range(t):
                weights[a] = x[a]
                error -= x[a] * given[active[a]]
            if error <= limits[i] or (stop_when_full and t == most):
                break
            for j in range(size):
                c[j] = given[j]
            subtract_rows(c, G, weights, t)
            for j in range(size):
                scores[j] = (c[j] if positive else abs(c[j])) - alpha * atom_penalties[j]
            for a in range(t):
                scores[active[a]] = 0
            new = largest(scores)
            if scores[new] <= 16 * eps:
                break
            sign, amount = (1.0 if c[new] > 0 else -1.0), 0.0
            violation = np.float64(abs(c[new])) - alpha * atom_penalties[new]
            gram_row(gram, columns, observed, i, new, entering)
            while True:
                curvature = _extend(L, t, entering, active, new)
                curvature = curvature if curvature > 16 * eps and t < most else 0.0
                step, leaving = (violation / curvature if curvature else np.inf), -1
                for a in range(t):
                    u[a] = sign * L[t, a]
                for a in range(t - 1, -1, -1):
                    u[a] *= L[a, a]
                    for b in range(a):
                        u[b] -= L[a, b] * u[a]
                    if x[a] * u[a] > 0 and abs(x[a]) < step * abs(u[a]):
                        step, leaving = x[a] / u[a], a
                if step == np.inf:
                    break
                for a in range(t):
                    x[a] -= step * u[a]
                amount, violation = amount + step, violation - step * curvature
                if leaving < 0:
                    break
                t -= 1
                for a in range(leaving, t):
                    x[a], active[a] = x[a + 1], active[a + 1]
                    for j in range(size):
                        G[a, j] = G[a + 1, j]
                    L[a, a] = 1 / np.sqrt(max(_extend(L, a, G[a], active, active[a]), eps))
            if step == np.inf:
                break  # what is left of the violation is rounding
            for j in range(size):
                G[t, j] = entering[j]
            x[t], active[t], L[t, t], t = sign * amount, new, 1 / np.sqrt(curvature), t + 1
        for a in range(t):
            values[starts[i] + a], indices[starts[i] + a] = x[a], active[a]
        starts[i + 1] = starts[i] + t
    return values[: starts[count]], indices[: starts[count]], starts
