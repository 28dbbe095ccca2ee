"""The two matrix Chernoff tails of l_i for K = 1, shared by the bounds and the intervals."""

import numpy as np

from kbpipe.base.arrays import Array, quiet_log
from kbpipe.base.optimise import last_valid, minimise_each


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


def largest_plausible(observed: Array, i: Array, n: float, level: float) -> Array:
    """The largest λ ≤ 1/i whose lower tail, at the observed l_i, isn't below `level`."""
    observed, needed = np.clip(observed, 0, 1 / i), (np.log(i) - np.log(level)) / n
    found = last_valid(lambda p: bernoulli_divergence(observed, p) > needed, 1 / i, observed, 56)
    return np.minimum(found * (1 + 1e-12), 1 / i)


def smallest_plausible(observed: Array, n: float, level: float) -> Array:
    """The smallest λ whose upper tail, at the observed l_i, isn't below `level`."""
    observed = np.clip(observed, 1e-200, 1)

    def excluded(value: Array) -> Array:
        def log_tail(log_rate: Array) -> Array:
            above = log_expm1_exp(np.log(n * value) + log_expm1_exp(log_rate))
            return above - log_expm1_exp(np.log(n * observed) + log_rate) - np.log(value)

        # For many rows the best R is log(l/λ). Any R gives a valid limit.
        guess = np.log(np.maximum(np.log(observed / value), 1e-15))
        return minimise_each(log_tail, guess - 3, guess + 3, len(value), 18) <= np.log(level)

    return last_valid(excluded, 0 * observed, observed, 36) * (1 - 1e-12)
