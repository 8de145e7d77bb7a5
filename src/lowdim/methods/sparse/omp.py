"""Batch orthogonal matching pursuit (Rubinstein, Zibulevsky and Elad 2008).

Only correlations and the Gram matrix are used. Row t of U holds every atom's component along the
t-th orthogonalised chosen atom, so U at the chosen columns is the progressive Cholesky factor, and
the correlations with the residual take one update a step. The order-recursive rule, which picks
the atom that lowers the error most, then costs only one more.
"""

import numpy as np

from lowdim.core.compiled import kernel


@kernel
def largest(scores: np.ndarray) -> int:
    """The first position of the largest of some float32 scores. As integers, they compare in SIMD."""
    bits, best, first = scores.view(np.int32), np.int32(0), np.int32(len(scores))
    for j in range(len(bits)):
        best = max(best, bits[j])
    for j in range(len(bits)):
        first = min(first, np.int32(j) if bits[j] == best else np.int32(len(bits)))
    return int(first) if first < len(bits) else 0


@kernel
def gram_row(
    gram: np.ndarray, columns: np.ndarray, observed: np.ndarray, row: int, atom: int, out: np.ndarray
) -> None:
    """One atom's products with all the atoms, over the cells that this signal has."""
    if not observed.size:
        for j in range(len(out)):
            out[j] = gram[atom, j]
        return
    out[:] = 0
    for cell in range(len(columns)):
        if observed[row, cell]:
            column, weight = columns[cell], columns[cell, atom]
            for j in range(len(out)):
                out[j] += weight * column[j]


@kernel
def subtract_rows(out: np.ndarray, rows: np.ndarray, weights: np.ndarray, count: int) -> None:
    """out −= weights[:count] @ rows[:count], four rows to a pass."""
    for s in range(0, count - 3, 4):
        a, b, c, d = rows[s], rows[s + 1], rows[s + 2], rows[s + 3]
        wa, wb, wc, wd = weights[s], weights[s + 1], weights[s + 2], weights[s + 3]
        for j in range(len(out)):
            out[j] -= wa * a[j] + wb * b[j] + wc * c[j] + wd * d[j]
    for s in range(count - count % 4, count):
        a, wa = rows[s], weights[s]
        for j in range(len(out)):
            out[j] -= wa * a[j]


@kernel
def omp(
    correlations: np.ndarray,
    gram: np.ndarray,
    columns: np.ndarray,
    observed: np.ndarray,
    squares: np.ndarray,
    limits: np.ndarray,
    most: int,
    recursive: bool,
    eps: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """CSR codes of unit signals. `squares` are the atoms' squared lengths: one row, or one a signal."""
    count, size = correlations.shape
    real = gram.dtype.type
    values = np.empty(count * most, real)
    indices = np.empty(count * most, np.int32)
    starts = np.zeros(count + 1, np.int32)
    U, scores, weights = np.empty((most, size), real), np.empty(size, np.float32), np.empty(most, real)
    left, worth, u = np.empty(size, real), np.empty(size, real), np.empty(size, real)
    dependent = real(100 * eps)
    for i in range(count):
        c, x, chosen = correlations[i], values[starts[i] :], indices[starts[i] :]
        if i == 0 or observed.size or recursive:
            lengths = squares[i if observed.size else 0]
            for j in range(size):
                left[j] = lengths[j]
                worth[j] = real(1) / left[j] if left[j] > dependent else real(0)
        t, error = 0, 1.0
        while t < most and error > limits[i]:
            if recursive:
                for j in range(size):
                    scores[j] = c[j] * c[j] / left[j] if left[j] > dependent else real(0)
            else:
                for j in range(size):
                    scores[j] = c[j] * c[j] * worth[j]
            best = largest(scores)
            if scores[best] <= (8 * eps) ** 2:
                break
            gram_row(gram, columns, observed, i, best, u)
            for s in range(t):
                weights[s] = U[s, best]
            subtract_rows(u, U, weights, t)
            if u[best] <= dependent:  # the chosen atoms already span it
                c[best] = 0
                continue
            scale = real(1 / np.sqrt(u[best]))
            step, row = c[best] * scale, U[t]
            for j in range(size):
                row[j] = u[j] * scale
                c[j] -= step * row[j]
            if recursive:
                for j in range(size):
                    left[j] -= row[j] * row[j]
            x[t], chosen[t], c[best] = step, best, 0
            t, error = t + 1, error - step * step
        for s in range(t - 1, -1, -1):
            for r in range(s + 1, t):
                x[s] -= U[s, chosen[r]] * x[r]
            x[s] /= U[s, chosen[s]]
        starts[i + 1] = starts[i] + t
    return values[: starts[count]], indices[: starts[count]], starts
