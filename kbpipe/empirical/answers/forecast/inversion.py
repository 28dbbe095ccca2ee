"""Each eigenvalue without its bias: to second order where that is small, else by the law."""

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from kbpipe.base.arrays import Array, ratio
from kbpipe.base.limits import FORECAST_ROWS, LEAST_FORECAST_ROWS
from kbpipe.base.workers import workers
from kbpipe.empirical.answers.forecast.law import fit_law
from kbpipe.empirical.answers.forecast.subsamples import Subsample
from kbpipe.empirical.intervals.approximate import Approximation
from kbpipe.empirical.intervals.moments import Moments
from kbpipe.empirical.solvers.eigensystem import Eigensystem

#: The second order gives way between these leverages, and between these logarithms of its bias.
_LEVERAGES, _BIASES = (0.04, 0.22), (0.12, 0.3)
#: So many tied neighbours make a crowd.
_CROWD = 8
#: An eigenvalue is taken for a spike between these logarithms of it over what the law expects.
_STANDS_OUT = 0.05, 0.15
#: Up to this many rows it runs on one thread, so that no digit depends on the cores.
_THREADED_ROWS = 1000
#: It is fitted only where the estimates could move by this much, on the log scale.
_WORTH = 0.05
#: The law is smooth. It overrules an eigenvalue by at most so many biases and standard errors.
_SMOOTHED = 2.0


@dataclass(frozen=True)
class Inversion:
    """The leading eigenvalues of the fitted population, and those that it expects of the sample."""

    population: Array
    expected: Array


def _log_ratio(numerators: Array, denominators: Array) -> Array:
    quotients = ratio(np.nan_to_num(numerators), denominators)
    return np.log(np.where(quotients > 0, quotients, 1))


def _handed_over(approximation: Approximation) -> Array:
    """For each eigenvalue, how far the second order has given way: by leverage, and by bias.

    It undoes any bias of a spike, so only that within or after a crowd counts.
    """
    crowded = np.logical_or.accumulate(approximation.ties().sum(axis=0) >= _CROWD)
    bias = abs(_log_ratio(approximation.estimates, approximation.values)) * crowded
    signs = (np.diag(approximation.leverages()), _LEVERAGES), (bias, _BIASES)
    shares = [np.interp(np.maximum.accumulate(sign), ends, (0, 1)) for sign, ends in signs]
    return np.array(shares) * ~approximation.noise


def invert(moments: Moments, system: Eigensystem) -> Inversion | None:
    """None where no estimate needs it, or where the units are too many or too few."""
    if moments.n > FORECAST_ROWS or moments.units < LEAST_FORECAST_ROWS or moments.indefinite:
        return None
    approximation = Approximation(moments)
    # Components that don't mix, as those of categories don't, are no matter for the law.
    mixing = np.minimum(approximation.relative_errors, approximation.crowding())
    bias = _log_ratio(approximation.estimates, approximation.values)
    stakes = (_handed_over(approximation).max(axis=0) * np.hypot(bias, mixing))[: moments.top]
    if np.mean(stakes**2) < _WORTH**2:
        return None
    with nullcontext() if moments.n > _THREADED_ROWS else workers():
        whole = Subsample.of(system.sample, moments)
        if system.vectors is not None and system.vectors.shape[1] == moments.n:
            whole.solved_by(system.values, system.vectors)
        if (seen := (whole.with_twins_joined() or whole).dimensions()) is None:
            return None
        law, count = fit_law(seen), len(approximation.values)
        return Inversion(law.leading(np.inf, count), law.leading(moments.n, count))


def estimates(approximation: Approximation, inversion: Inversion | None) -> Array:
    """Without the inversion, an eigenvalue of high leverage is not raised."""
    values, (by_leverage, by_bias) = approximation.values, _handed_over(approximation)
    second, errors = _log_ratio(approximation.estimates, values), approximation.relative_errors
    # A correction that is small beside the standard error would add more noise than it removes.
    shrunk = second * ratio(second**2, second**2 + errors**2)
    if inversion is None:
        correction = shrunk - by_leverage * np.maximum(shrunk, 0)
        return np.asarray(approximation.estimates * np.exp(correction - second))
    shift = np.log(inversion.population / inversion.expected)
    room = _SMOOTHED * (abs(shift) + abs(second) + errors)
    unexplained = _log_ratio(values, inversion.expected)
    by_law = shift - np.clip(unexplained, -room, room)
    # A weak spike barely shows in the effective dimension, so the law can miss it.
    share = np.maximum(by_leverage, by_bias * np.interp(unexplained, _STANDS_OUT, (1, 0)))
    correction = shrunk + share * (by_law - shrunk)
    return -np.sort(-approximation.estimates * np.exp(correction - second))
