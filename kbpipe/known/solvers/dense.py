"""The plain solver: form the matrix, call LAPACK. Its error is absolute, near eps · l_1."""

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.matrices import refuse_past_dense_limit, rounding_error
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.solvers.result import Eigenvalues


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
    # An entry near a zero of the basis still carries rounding of the size of the whole kernel.
    mass = 1.0 if weights is None else weights.sum()
    scale = max(np.trace(matrix), kernel.spectrum.trace * mass)
    error = rounding_error(len(values), abs(values).max(), scale, kernel.entry_roundings)
    return Eigenvalues(values, np.full(len(values), error), "dense", "proved")
