"""The Rademacher complexity of a ball in the kernel's space."""

from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.empirical.answers.filter import trace_bound
from kbpipe.rkhs.ridge import checked_gram


class Rademacher(NamedTuple):
    value: float
    standard_error: float
    #: The exact value lies between these: the trace bound over √2, and the trace bound.
    lower: float
    upper: float


def rademacher_complexity(
    gram: Array, radius: float = 1.0, draws: int = 2000, seed: int = 0
) -> Rademacher:
    """How well functions of bounded norm in the kernel's space can fit random signs.

    For a ball of radius B that is (B/n)·E √(σᵀGσ), where σ holds n random signs. It is estimated
    by Monte Carlo.

    Parameters
    ----------
    gram
        The matrix G of k(x_a, x_b), not divided by n.
    radius
        The largest norm B.
    draws
        How many σ to average over.
    seed
        Fixes the signs.

    Returns
    -------
    Rademacher
        A named tuple of the estimate `value`, its `standard_error`, and bounds on the exact value:
        `upper` is the trace bound (B/n)·√tr G, and `lower` is that over √2.

    Examples
    --------
    >>> found = rademacher_complexity(np.eye(4))
    >>> round(found.value, 4), round(found.lower, 4), round(found.upper, 4)
    (0.5, 0.3536, 0.5)
    """
    gram = checked_gram(gram)
    if draws < 2 or not radius > 0:
        raise InputError("draws must be at least 2, and radius positive")
    n = len(gram)
    signs = np.random.default_rng(seed).choice([-1.0, 1.0], (draws, n))
    squares = np.einsum("ij,ij->i", signs @ gram, signs)
    if squares.min() < -1e-9 * n * abs(gram).max():
        raise InputError("gram: is not positive semidefinite")
    suprema = radius / n * np.sqrt(np.maximum(squares, 0))
    upper = float(trace_bound(np.trace(gram) / n, n, radius))
    error = float(suprema.std(ddof=1) / np.sqrt(draws))
    return Rademacher(float(suprema.mean()), error, upper / 2**0.5, upper)
