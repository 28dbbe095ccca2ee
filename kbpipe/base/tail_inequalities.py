"""The two matrix Chernoff tails of l_i for K = 1, shared by the bounds and the intervals."""

import numpy as np

from kbpipe.base.arrays import Array, quiet_log
from kbpipe.base.optimise import last_valid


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
    largest = last_valid(lambda p: bernoulli_divergence(observed, p) > needed, 1 / i, observed, 56)
    return np.minimum(largest * (1 + 1e-12), 1 / i)


def smallest_plausible(observed: Array, n: float, level: float) -> Array:
    """The smallest λ whose upper tail, at the observed l_i, isn't below `level`.

    The tail is expm1(x)/(λ·expm1(nRl)) with x = nλ·expm1(R). Each R gives a valid bound, so it is
    solved for λ on a grid of log R, which then closes in on the best.
    """
    log_count = np.log(n * np.clip(observed, 1e-200, 1))[:, None]
    middle, reach, steps = np.full_like(log_count, -10.0), 16.0, np.linspace(-1, 1, 33)
    for _ in range(5):
        log_rate = middle + reach * steps
        log_scale = np.log(n) + log_expm1_exp(np.minimum(log_rate, 6.5))
        allowed = np.log(level) + log_expm1_exp(log_count + np.minimum(log_rate, 6.5)) - log_scale
        log_bounds = quiet_log(_inverse_log_exprel(allowed - 1e-12)) - log_scale
        best = log_bounds.argmax(axis=1, keepdims=True)
        middle, reach = np.take_along_axis(log_rate, best, axis=1), reach / 16
    return np.exp(log_bounds.max(axis=1)) * (1 - 1e-12)


def _inverse_log_exprel(y: Array) -> Array:
    """The x with log(expm1(x)/x) = y, by Newton's method; 0 where y is not above rounding."""
    target = np.maximum(y, 1e-5)
    x = np.minimum(2 * target, target + 2 * np.log1p(target))
    for _ in range(5):
        rest = -np.expm1(-x)
        x = x - (x + np.log(rest / x) - target) / (1 / rest - 1 / x)
    return np.where(y < 1e-5, 0, x * (1 - 1e-10))
