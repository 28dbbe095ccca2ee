"""Whole kernel matrices: their checks, their centring and their rounding."""

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import InputError, NotApplicable
from kbpipe.base.limits import DENSE_ROWS

#: A matrix saved in single precision or with six digits is this far from exact.
SAVED_ROUNDING = 1e-6
_TILE = 128


def refuse_past_dense_limit(n: int) -> None:
    if n > DENSE_ROWS:
        raise NotApplicable(
            f"the dense solver takes at most {DENSE_ROWS:,} rows, not {n:,}: "
            f"the matrix alone would need {8 * n * n / 1e9:,.1f} GB"
        )


def symmetrise(matrix: Array, tolerance: float) -> float:
    """In place, by tiles. Gives the largest asymmetry, and refuses one past the tolerance."""
    largest = 0.0
    for top in range(0, len(matrix), _TILE):
        for left in range(top, len(matrix), _TILE):
            upper = matrix[top : top + _TILE, left : left + _TILE]
            lower = matrix[left : left + _TILE, top : top + _TILE].T
            skew = abs(upper - lower)
            if (worst := float(skew.max())) > tolerance:
                a, b = np.unravel_index(skew.argmax(), skew.shape)
                raise InputError(
                    f"the kernel matrix is not symmetric, as at row {top + a + 1}, "
                    f"column {left + b + 1}"
                )
            if worst:
                upper[:] = lower[:] = (upper + lower) / 2
                largest = max(largest, worst)
    return largest


def is_definite(matrix: Array, shift: float) -> bool:
    """Whether no eigenvalue lies below −shift. A Cholesky factor proves it, and is cheap."""
    from scipy.linalg.lapack import dpotrf

    shifted = matrix.copy()
    shifted.flat[:: len(matrix) + 1] += shift
    return bool(dpotrf(shifted.T, lower=True, clean=False, overwrite_a=True)[1] == 0)


def centre(matrix: Array, weights: Array | None = None) -> None:
    """In place, to the kernel of the features minus their mean."""
    weights = np.full(len(matrix), 1 / len(matrix)) if weights is None else weights
    matrix -= weights @ matrix
    matrix -= (matrix @ weights)[:, None]


def rounding_error(n: int, norm: float, trace: float, entry_roundings: float) -> float:
    """LAPACK's backward error with growth factor n, plus the rounding of the entries.

    A relative error of ε in the entries moves an eigenvalue by at most ε times the trace.
    """
    return EPS * (n * norm + (32 + entry_roundings) * trace)
