"""The two matrix Chernoff tails of l_i for K = 1, shared by the bounds and the intervals."""

import numpy as np

from kbpipe.arrays import Array, quiet_log


def bernoulli_divergence(a: Array, p: Array) -> Array:
    """D(a ‖ p) for 0 ≤ a ≤ p ≤ 1, accurate when the two are close."""
    with np.errstate(divide="ignore", invalid="ignore"):
        gap = p - a
        success = np.where(a > 0, -a * np.log1p(gap / np.maximum(a, 1e-300)), 0.0)
        failure = np.where(gap > 0, (1 - a) * np.log1p(gap / (1 - p)), 0.0)
    return success + failure


def log_expm1_exp(y: Array) -> Array:
    """log(exp(e^y) − 1), for any y."""
    x = np.exp(np.clip(y, -30, 700))
    return np.where(y < -30, y, x + np.log(-np.expm1(-x)))


def log_log1p_exp(z: Array) -> Array:
    """The inverse of `log_expm1_exp`."""
    return np.where(z < -30, z, quiet_log(np.logaddexp(0, np.maximum(z, -30))))
