"""Small dense linear algebra on pointers. Matrices are n by n and column-major."""

import numpy as np

from likelier.engine.kernels.abi import Pointer, shift
from likelier.engine.kernels.compilable import helper
from likelier.engine.kernels.random import gamma, normal
from likelier.engine.kernels.special import INF


@helper
def cholesky(a: Pointer, n: int) -> bool:
    """Replace `a` by its lower factor L, with zeros above. False unless positive definite."""
    for j in range(n):
        for i in range(j, n):
            rest = a[i + j * n]
            for k in range(j):
                rest -= a[i + k * n] * a[j + k * n]
            if i > j:
                a[j + i * n] = 0.0
                a[i + j * n] = rest / a[j + j * n]
            elif 0.0 < rest < INF:
                a[j + j * n] = np.sqrt(rest)
            else:
                return False
    return True


@helper
def solve_lower(factor: Pointer, n: int, b: Pointer) -> None:
    """Replace b by the x with L x = b."""
    for i in range(n):
        rest = b[i]
        for k in range(i):
            rest -= factor[i + k * n] * b[k]
        b[i] = rest / factor[i + i * n]


@helper
def solve_upper(factor: Pointer, n: int, b: Pointer) -> None:
    """Replace b by the x with L' x = b."""
    for i in range(n - 1, -1, -1):
        rest = b[i]
        for k in range(i + 1, n):
            rest -= factor[k + i * n] * b[k]
        b[i] = rest / factor[i + i * n]


@helper
def log_determinant(factor: Pointer, n: int) -> float:
    """Of L L'."""
    total = 0.0
    for i in range(n):
        total += np.log(factor[i + i * n])
    return 2.0 * total


@helper
def invert(factor: Pointer, n: int, out: Pointer) -> None:
    """Write the inverse of L L', exactly symmetric."""
    for j in range(n):
        column = shift(out, j * n)
        for i in range(n):
            column[i] = 1.0 if i == j else 0.0
        solve_lower(factor, n, column)
        solve_upper(factor, n, column)
        for i in range(j):
            column[i] = out[j + i * n]


@helper
def gram(a: Pointer, n: int, out: Pointer) -> None:
    """Write A A'."""
    for j in range(n):
        for i in range(j, n):
            total = 0.0
            for k in range(n):
                total += a[i + k * n] * a[j + k * n]
            out[i + j * n] = out[j + i * n] = total


@helper
def wishart(rng: Pointer, r: Pointer, k: float, n: int, out: Pointer, work: Pointer) -> bool:
    """Draw from dwish(R, k) by Bartlett's decomposition. False unless R is positive definite.

    `r` is replaced by its factor; `work` holds n * n numbers.
    """
    if not cholesky(r, n):
        return False
    for j in range(n):
        column = shift(work, j * n)
        for i in range(n):
            column[i] = normal(rng) if i > j else 0.0
        column[j] = np.sqrt(2.0 * gamma(rng, (k - j) / 2.0))
        solve_upper(r, n, column)
    gram(work, n, out)
    return True
