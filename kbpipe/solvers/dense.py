"""The plain solver: form the matrix, call LAPACK. Its error is absolute, near eps · l_1."""

import numpy as np

from kbpipe.arrays import EPS, Array
from kbpipe.errors import InputError
from kbpipe.kernels.base import Kernel
from kbpipe.limits import DENSE_ROWS
from kbpipe.solvers.result import Eigenvalues


def refuse_past_dense_limit(n: int) -> None:
    if n > DENSE_ROWS:
        raise InputError(
            f"the dense solver takes at most {DENSE_ROWS:,} rows, not {n:,}: "
            f"the matrix alone would need {8 * n * n / 1e9:,.1f} GB"
        )


def rounding_error(n: int, norm: float, trace: float, entry_roundings: int) -> float:
    """LAPACK's backward error with growth factor n, plus the rounding of the entries.

    A relative error of ε in the entries moves an eigenvalue by at most ε times the trace.
    """
    return EPS * (n * norm + (32 + entry_roundings) * trace)


def weighted_matrix(kernel: Kernel, points: Array, weights: Array | None) -> Array:
    """W^½ G W^½, which is G/n for equal weights."""
    refuse_past_dense_limit(len(points))
    matrix = np.asarray(kernel.gram(points, points), dtype=float)
    if weights is None:
        matrix /= len(points)
    else:
        matrix *= np.sqrt(weights)
        matrix *= np.sqrt(weights)[:, None]
    return matrix


def dense_eigenvalues(kernel: Kernel, points: Array, weights: Array | None) -> Eigenvalues:
    """Negative values of the size of the error are returned as they are."""
    matrix = weighted_matrix(kernel, points, weights)
    values = np.linalg.eigvalsh(matrix)[::-1]
    roundings = kernel.entry_roundings
    error = rounding_error(len(values), abs(values).max(), np.trace(matrix), roundings)
    return Eigenvalues(values, np.full(len(values), error), "dense", "proved")
