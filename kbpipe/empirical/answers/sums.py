"""Sums over the whole spectrum, each with an approximate interval for the population's."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array, quiet_exp
from kbpipe.base.errors import InputError
from kbpipe.empirical.answers import quantities
from kbpipe.empirical.answers.expansion import Expansion
from kbpipe.empirical.answers.quantities import Quantity
from kbpipe.empirical.answers.shares import Overfit
from kbpipe.empirical.answers.whole import WholeSpectrum
from kbpipe.empirical.inference import Inference

#: Past this share of the bias, the ends rest on components that have no scores.
_UNSCORED = 0.25
#: A numerical error is flagged where it is past this share of the value, and the sampling error.
_NUMERICAL = 0.01
#: Past this share of its ceiling, a score is nearly the same for any rows.
_SATURATED = 0.9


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
    #: The ridge, the noise or the truncation; otherwise NaN.
    parameter: float
    #: estimate − value.
    bias: float
    #: Over the bands, for `Moments.standard_error`.
    weights: Array


def summary(
    inference: Inference, whole: WholeSpectrum, overfit: Overfit, truncation: int | None = None
) -> pd.DataFrame:
    table = pd.DataFrame(spectral_sums(inference, whole, overfit, truncation))
    return table.drop(columns=["bias", "weights"])


def checked_truncation(inference: Inference, truncation: int | None) -> int:
    if truncation is None:
        return inference.moments.top
    if not isinstance(truncation, int | np.integer) or not 1 <= truncation <= inference.moments.n:
        raise InputError(
            f"truncation: must be from 1 to n = {inference.moments.n}, not {truncation!r}"
        )
    return int(truncation)


def spectral_sums(
    inference: Inference, whole: WholeSpectrum, overfit: Overfit, truncation: int | None = None
) -> list[SpectralSum]:
    """The truncated Vendi score keeps `truncation` eigenvalues; by default `top`."""
    moments, asked = inference.moments, inference.questions
    t = checked_truncation(inference, truncation)
    absolute = [quantities.trace(), *map(quantities.effective_dimension, asked.ridges(moments.n))]
    if asked.noise is not None:
        absolute.append(quantities.information_gain(asked.noise, moments.n))
    of_shares = [
        quantities.entropy(),
        quantities.vendi(),
        quantities.truncated_vendi(t),
        quantities.participation_ratio(),
    ]
    if whole.values[0] <= 2 * whole.rounding:
        return [_of_noise(inference, whole, own, own in absolute) for own in absolute + of_shares]
    quantile = inference.approximation.quantile(inference.delta)
    cells = Expansion(moments, whole.levels(moments), t, overfit, quantile)
    return [_with_ends(inference, whole, cells, own) for own in absolute + of_shares]


def _of_noise(
    inference: Inference, whole: WholeSpectrum, quantity: Quantity, defined: bool
) -> SpectralSum:
    """A matrix that is 0 within its error has no shares, and says nothing of the population."""
    moments, nan = inference.moments, math.nan
    value, lower, upper = whole.measure(moments, quantity) if defined else (nan,) * 3
    error, weights = max(value - lower, upper - value), np.zeros(len(moments.means))
    return SpectralSum(
        quantity.name, value, error, nan, nan, nan, "noise", quantity.parameter, nan, weights
    )


def _with_ends(
    inference: Inference, whole: WholeSpectrum, cells: Expansion, quantity: Quantity
) -> SpectralSum:
    moments, approximation = inference.moments, inference.approximation
    value, least, most = whole.measure(moments, quantity)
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
        "few_scores": sampling.unscored > _UNSCORED,
        "heavy_tails": "heavy_tails" in approximation.flags()[0],
        "numerical": most - least > 2 * max(spread, _NUMERICAL * size),
        "positive_part": bool(whole.values[-1] < -whole.errors[-1]),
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
