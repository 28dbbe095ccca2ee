"""Ridge regression as a filter on the spectrum."""

import math

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError


def checked_ridge(ridge: float) -> float:
    if not isinstance(ridge, int | float | np.number) or not 0 < ridge < math.inf:
        raise InputError(f"ridge: must be a positive number, not {ridge!r}")
    return float(ridge)


def filter_weights(eigenvalues: Array, ridge: float) -> Array:
    """How much of each eigenvector a ridge fit keeps: l_i/(l_i + ridge).

    Parameters
    ----------
    eigenvalues
        The l_i, of the kernel matrix over n.
    ridge
        The weight of ‖f‖² beside the mean squared error.

    Returns
    -------
    ndarray
        One weight for each eigenvalue. Their sum is the effective dimension.

    Examples
    --------
    >>> filter_weights([0.3, 0.1], 0.1).round(2).tolist()
    [0.75, 0.5]
    """
    values = np.asarray(eigenvalues, dtype=float)
    return values / (values + checked_ridge(ridge))


def trace_bound(trace: float, n: int, radius: Array | float = 1.0) -> Array:
    """(B/n)·√tr G, from the trace of G/n."""
    return radius * np.sqrt(max(trace, 0.0) / n)
