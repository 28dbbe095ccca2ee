"""Whole kernel matrices: their checks, their centring and their rounding."""

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import InputError, NotApplicable
from kbpipe.base.limits import DENSE_ROWS

#: A matrix saved in single precision or with six digits is this far from exact.
SAVED_ROUNDING = 1e-6


def refuse_past_dense_limit(n: int) -> None:
    if n > DENSE_ROWS:
        raise NotApplicable(
            f"the dense solver takes at most {DENSE_ROWS:,} rows, not {n:,}: "
            f"the matrix alone would need {8 * n * n / 1e9:,.1f} GB"
        )


def semidefinite_defect(matrix: Array, n: int) -> float:
    """Refuse what rounding can't explain, and make the rest symmetric. Gives the defect over n."""
    skew = abs(matrix - matrix.T)
    if skew.max() > SAVED_ROUNDING * abs(matrix).max():
        a, b = np.unravel_index(skew.argmax(), skew.shape)
        raise InputError(f"the kernel matrix is not symmetric, as at row {a + 1}, column {b + 1}")
    defect = float(skew.max()) * len(matrix) / 2
    del skew
    matrix += matrix.T
    matrix /= 2
    values = np.linalg.eigvalsh(matrix)
    if values[0] < -SAVED_ROUNDING * abs(values).max():
        raise InputError(
            f"the kernel is not positive semidefinite: one eigenvalue is {values[0] / n:.3g}"
        )
    return (defect + max(-float(values[0]), 0.0)) / n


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
