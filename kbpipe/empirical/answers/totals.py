"""Quantities of the matrix's whole spectrum, of which a solver may have found only a part."""

import warnings

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError, KbpipeWarning
from kbpipe.empirical.answers.estimate import Estimate
from kbpipe.empirical.answers.filter import checked_ridge, filter_weights
from kbpipe.empirical.inference import Inference
from kbpipe.empirical.intervals.moments import Moments


def _floors(moments: Moments) -> Array:
    return np.maximum(moments.values - moments.rounding, 0)


def _most_concentrated(moments: Moments, trace: float) -> tuple[Array, float]:
    """The spectrum that puts the trace as early as the errors allow, and what is left over."""
    floors = _floors(moments)
    room = np.maximum(moments.values + moments.errors - floors, 0)
    free = max(trace - moments.rounding - floors.sum(), 0.0)
    return floors + np.clip(free - (np.cumsum(room) - room), 0, room), max(free - room.sum(), 0.0)


def _dimension_limits(moments: Moments, ridge: float) -> tuple[float, float, float]:
    """An estimate of Σ l_i/(l_i + ridge), and limits on it. The weight is concave."""

    def total(values: Array) -> float:
        return float(filter_weights(np.maximum(values, 0), ridge).sum())

    floors, ceilings = _floors(moments), moments.values + moments.errors
    packed, beyond = _most_concentrated(moments, moments.trace - moments.trace_excess)
    lower = total(packed) + beyond / (ridge + ceilings[-1])
    free = max(moments.trace + moments.trace_shortfall + moments.rounding - floors.sum(), 0.0)
    upper = total(floors) + free / (ridge + free / moments.n)
    if len(floors) == moments.n:
        upper = min(upper, total(ceilings))
    real = moments.values[moments.values > moments.rounding]
    rest = max(moments.trace - moments.rounding - real.sum(), 0.0)
    estimate = total(real) + rest / (ridge + min(ceilings[-1], rest) / 2)
    return min(max(estimate, lower), upper), lower, upper


def effective_dimension(inference: Inference, ridge: float) -> Estimate:
    estimate = Estimate(*_dimension_limits(inference.moments, checked_ridge(ridge)))
    if estimate.upper > 1.1 * estimate.lower + 1e-3:
        remedy = "lower tol, raise top, or rescale the columns"
        message = f"The effective dimension is known only as {estimate!r}; {remedy}."
        warnings.warn(message, KbpipeWarning, stacklevel=3)
    return estimate


def rank_limits(inference: Inference, leftover: float) -> tuple[int, int]:
    """The least rank that may leave this share of the trace, and the least that surely does."""
    if not 0 < leftover < 1:
        raise InputError(f"leftover: must lie strictly between 0 and 1, not {leftover!r}")
    moments = inference.moments
    trace, arithmetic = inference.checked_trace(), moments.rounding - moments.input_error

    def rank(values: Array, total: float) -> int:
        return int(np.sum(np.cumsum(values) < (1 - leftover) * total - arithmetic)) + 1

    may = rank(_most_concentrated(moments, trace)[0], trace - moments.trace_excess)
    does = rank(np.maximum(moments.values, 0), trace)
    if does > len(moments.values):
        raise InputError(
            f"the rank is at least {min(may, does)}, past what was computed; raise top"
        )
    return min(may, does), does
