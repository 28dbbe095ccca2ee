"""Sums over the whole spectrum: this matrix's, and approximate intervals for the population's."""

import math
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import Array, quiet_exp
from kbpipe.base.errors import InputError, KbpipeWarning
from kbpipe.base.limits import ALL_VALUES_ROWS, DENSE_ROWS
from kbpipe.config.data import Questions
from kbpipe.empirical.answers import powers, quantities
from kbpipe.empirical.answers.components import Estimate, Overfit
from kbpipe.empirical.answers.filter import checked_ridge
from kbpipe.empirical.answers.quantities import Expansion, Quantity
from kbpipe.empirical.answers.whole import WholeSpectrum, as_solved, most_even, packed
from kbpipe.empirical.intervals.approximate import Approximation
from kbpipe.empirical.intervals.moments import Moments

#: A numerical error is flagged where it is past this share of the value, and the sampling error.
_NUMERICAL = 0.01
#: Past this share of its ceiling, a score is nearly the same for any rows.
_SATURATED = 0.9
#: The solver's own values answer where they enclose a sum within this share of itself.
_CLOSE = 1e-6


class SpectralSum(NamedTuple):
    """`value` belongs to this matrix; `estimate`, `lower` and `upper` to the population."""

    quantity: str
    value: float
    numerical_error: float
    estimate: float
    lower: float
    #: NaN where the sum is `unsettled`.
    upper: float
    flag: str
    #: The ridge, the noise, the truncation or the order; otherwise NaN.
    parameter: float
    #: estimate − value.
    bias: float
    #: Over the bands, for `Moments.standard_error`.
    weights: Array


def asked_quantities(
    asked: Questions, rows: float, truncation: int
) -> tuple[list[Quantity], list[Quantity]]:
    """Those of the eigenvalues themselves, and those of their shares, for so many rows."""
    absolute = [quantities.trace(), *map(quantities.effective_dimension, asked.ridges(rows))]
    if asked.noise is not None:
        absolute.append(quantities.information_gain(asked.noise, rows))
    of_shares = [
        quantities.entropy(),
        quantities.vendi(),
        quantities.truncated_vendi(truncation),
        quantities.participation_ratio(),
        powers.rankme(),
        *map(powers.vendi_order, asked.vendi_order or []),
    ]
    return absolute, of_shares


def spectral_sums(
    approximation: Approximation,
    asked: Questions,
    whole: WholeSpectrum,
    overfit: Overfit,
    truncation: int,
) -> list[SpectralSum]:
    """The truncated Vendi score keeps `truncation` eigenvalues."""
    moments = approximation.moments
    absolute, of_shares = asked_quantities(asked, moments.n, truncation)
    if whole.is_zero:
        return [_of_noise(moments, whole, one, one in absolute) for one in absolute + of_shares]
    cells = Expansion(approximation, whole.likeliest(moments), truncation, overfit)
    return [_with_ends(approximation, whole, cells, one) for one in absolute + of_shares]


def _of_noise(
    moments: Moments, whole: WholeSpectrum, quantity: Quantity, defined: bool
) -> SpectralSum:
    """A matrix that is 0 within its error has no shares, and says nothing of the population."""
    nan = math.nan
    value, lower, upper = quantity.measure(whole, moments) if defined else (nan,) * 3
    error, weights = max(value - lower, upper - value), np.zeros(len(moments.means))
    return SpectralSum(
        quantity.name, value, error, nan, nan, nan, "noise", quantity.parameter, nan, weights
    )


def _with_ends(
    approximation: Approximation, whole: WholeSpectrum, cells: Expansion, quantity: Quantity
) -> SpectralSum:
    moments = approximation.moments
    value, least, most = quantity.measure(whole, moments)
    assert quantity.sampling
    sampling = quantity.sampling(cells)
    weights, unsettled = sampling.weights, sampling.unsettled
    spread = cells.quantile * moments.standard_error(weights)
    lower = least + sampling.bias - sampling.below - spread
    upper = most + sampling.bias + sampling.above + spread
    population = np.clip([value + sampling.bias, lower, upper], 0, quantity.most)
    population[2] = math.nan if unsettled else population[2]
    if moments.units == 1:
        population[:] = math.nan
    size = 1.0 if quantity.exponential else value
    raised = {
        "unsettled": unsettled,
        "saturated": value > quantity.most + math.log(_SATURATED),
        "few_units": approximation.few_units,
        "few_scores": sampling.unscored > quantities.UNSCORED,
        "heavy_tails": "heavy_tails" in approximation.flags()[0],
        "numerical": most - least > 2 * max(spread, _NUMERICAL * size),
        "positive_part": whole.known(moments).indefinite,
    }
    numbers = np.array([value, least, most, *population])
    value, least, most, estimate, lower, upper = map(
        float, quiet_exp(numbers) if quantity.exponential else numbers
    )
    return SpectralSum(
        quantity.name,
        value,
        max(value - least, most - value),
        estimate,
        lower,
        upper,
        ", ".join(name for name, is_raised in raised.items() if is_raised),
        float(quantity.parameter),
        estimate - value,
        weights * estimate if quantity.exponential else weights,
    )


class RankUnknown(InputError):
    """The rank lies past the eigenvalues that were found."""


def effective_dimension(
    moments: Moments, ridge: float, whole: Callable[[], WholeSpectrum]
) -> Estimate:
    """`whole` is called only if the solver's own values leave the sum open."""
    quantity = quantities.effective_dimension(checked_ridge(ridge))
    estimate = Estimate(*quantity.measure(as_solved(moments), moments))
    if estimate.upper - estimate.lower > _CLOSE * estimate.lower:
        estimate = Estimate(*quantity.measure(whole(), moments))
    if estimate.upper > 1.1 * estimate.lower + 1e-3:
        remedy = "raise the ridge, or rescale the columns"
        if moments.n > ALL_VALUES_ROWS:
            remedy = f"raise the ridge, or take a random sample of {ALL_VALUES_ROWS:,} rows"
        message = f"The effective dimension is known only as {estimate!r}; {remedy}."
        warnings.warn(message, KbpipeWarning, stacklevel=3)
    return estimate


def rank_limits(moments: Moments, leftover: float, whole: WholeSpectrum) -> tuple[int, int]:
    """The least rank that may leave this share of the trace, and the least that surely does.

    Where the whole spectrum is estimated, both are as sure as that estimate's error.
    """
    if not 0 < leftover < 1:
        raise InputError(f"leftover: must lie strictly between 0 and 1, not {leftover!r}")
    moments.checked_trace()
    moments = whole.known(moments)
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
