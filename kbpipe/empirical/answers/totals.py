"""The effective dimension and the rank of this matrix, which need its whole spectrum."""

import math
import warnings

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError, KbpipeWarning
from kbpipe.base.limits import ALL_VALUES_ROWS, DENSE_ROWS
from kbpipe.empirical.answers import quantities
from kbpipe.empirical.answers.estimate import Estimate
from kbpipe.empirical.answers.filter import checked_ridge
from kbpipe.empirical.answers.levels import most_even, packed
from kbpipe.empirical.answers.whole import WholeSpectrum, as_solved
from kbpipe.empirical.inference import Inference


class RankUnknown(InputError):
    """The rank lies past the eigenvalues that were found."""


def dimension_ends(inference: Inference, ridge: float, whole: WholeSpectrum | None) -> Estimate:
    moments, quantity = inference.moments, quantities.effective_dimension(checked_ridge(ridge))
    return Estimate(*(whole or as_solved(moments)).measure(moments, quantity))


def effective_dimension(
    inference: Inference, ridge: float, whole: WholeSpectrum | None = None
) -> Estimate:
    estimate = dimension_ends(inference, ridge, whole)
    if estimate.upper > 1.1 * estimate.lower + 1e-3:
        remedy = "raise the ridge, or rescale the columns"
        if inference.moments.n > ALL_VALUES_ROWS:
            remedy = f"raise the ridge, or take a random sample of {ALL_VALUES_ROWS:,} rows"
        message = f"The effective dimension is known only as {estimate!r}; {remedy}."
        warnings.warn(message, KbpipeWarning, stacklevel=3)
    return estimate


def rank_limits(
    inference: Inference, leftover: float, whole: WholeSpectrum | None = None
) -> tuple[int, int]:
    """The least rank that may leave this share of the trace, and the least that surely does.

    Where the whole spectrum is estimated, both are as sure as that estimate's error.
    """
    if not 0 < leftover < 1:
        raise InputError(f"leftover: must lie strictly between 0 and 1, not {leftover!r}")
    whole = whole or as_solved(inference.moments)
    moments = whole.known(inference.moments)
    inference.checked_trace()
    trace, arithmetic = moments.trace, moments.rounding - moments.input_error

    def rank(values: Array, total: float) -> int:
        return int(np.sum(np.cumsum(values) < (1 - leftover) * total - arithmetic)) + 1

    may = rank(packed(moments, trace)[0], trace - moments.trace_excess)
    does = rank(np.maximum(moments.values, 0), trace)
    may, wanted = min(may, does), (1 - leftover) * trace
    if does <= len(moments.values):
        if not whole.quadrature:
            return may, does
    elif whole.quadrature or len(moments.values) == moments.n:
        does = max(min(math.ceil(most_even(moments).rank_holding(wanted)), moments.n), may)
    else:
        raise RankUnknown(
            f"the rank is at least {may}, past what was computed; raise leftover, or take a "
            f"random sample of at most {DENSE_ROWS:,} rows"
        )
    if whole.quadrature:
        middle, error = whole.quadrature.measure(lambda spectrum: spectrum.rank_holding(wanted))
        may, does = np.clip(np.ceil([middle - error, middle + error]), may, does)
    return min(int(may), moments.n), min(int(does), moments.n)
