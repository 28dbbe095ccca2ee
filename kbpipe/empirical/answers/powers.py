"""The sums over a power of the eigenvalues: RankMe, and the Vendi score of any order."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.answers.quantities import (
    ENTROPY,
    UNSCORED,
    Expansion,
    Leverage,
    Quantity,
    Sampling,
    concave_sampling,
    normalising,
    participation_ratio,
    shannon_entropy,
    vendi,
    with_bias,
)
from kbpipe.empirical.answers.whole import CountedValues, most_concentrated, most_even
from kbpipe.empirical.intervals.moments import Moments

_ROOTS = Leverage(0.16, 1)
#: Past this logarithm of the bias in Σλ^q, its expansion fails. Past this q, λ_1 alone counts.
_MOST_POWER_BIAS, _HIGH_ORDER = 0.3, 10


def _divided_differences(slope: Callable[[Array], Array], values: Array) -> Array:
    """Between all pairs of values, which are moved apart a little so that equal ones have one."""
    low, high = np.minimum.outer(values, values) * 0.999, np.maximum.outer(values, values) * 1.001
    return np.asarray((slope(high) - slope(low)) / (high - low))


def _root_entropy(spectrum: CountedValues) -> float:
    return shannon_entropy(CountedValues(np.sqrt(spectrum.values), spectrum.counts))


def _root_entropy_ends(moments: Moments) -> list[float]:
    """It is log S + U/S, for the sums S of r and U of −r·log r over the roots r.

    With every r below 1/e, both are sums of rising, concave functions. It falls as S rises,
    up to S = U, which no spectrum passes.
    """
    ends = most_concentrated(moments), most_even(moments)
    unit = math.e * math.sqrt(moments.values[0] + moments.errors[0])
    roots = [(np.sqrt(end.values) / unit, end.counts) for end in ends]
    (s, u), (most_s, most_u) = ((float(c @ r), float(c @ (r * -np.log(r)))) for r, c in roots)
    lower = max(math.log(min(most_s, u)) + u / min(most_s, u), shannon_entropy(ends[0]))
    return [lower, min(math.log(s) + most_u / s, math.log(moments.n))]


def _root_entropy_sampling(cells: Expansion) -> Sampling:
    total = cells.counts @ np.sqrt(cells.values)
    level = _root_entropy(CountedValues(cells.values, cells.counts))

    def surprise(values: Array) -> Array:
        return np.asarray(np.log(total / np.sqrt(values)) - level)

    def slope(values: Array) -> Array:
        return np.asarray(surprise(values) / (2 * total * np.sqrt(values)))

    def per_trace(values: Array) -> Array:
        return np.asarray((surprise(values) + 1) / (total * np.sqrt(values)))

    slopes, differences = slope(cells.values), _divided_differences(slope, cells.values)
    concave = concave_sampling(cells, slopes, differences, 0.0, _ROOTS, per_trace)
    relative = cells.weights(1 / (2 * total * np.sqrt(cells.values)))
    return _if_scored(with_bias(concave, normalising(cells, cells.weights(slopes), relative)))


def _if_scored(sampling: Sampling) -> Sampling:
    """Roots magnify the least eigenvalues, whose bias is only a guess where they have no scores."""
    if sampling.unscored <= UNSCORED:
        return sampling
    return Sampling(sampling.weights, 0.0, unsettled=True, unscored=sampling.unscored)


def rankme() -> Quantity:
    sampling, ends = _root_entropy_sampling, _root_entropy_ends
    return Quantity("rankme", _root_entropy, sampling, exponential=True, ends=ends)


def _renyi(spectrum: CountedValues, q: float) -> float:
    first = spectrum.values[0]
    surprise = math.log(spectrum.trace / first)
    if math.isinf(q):
        return surprise
    # This form neither overflows at a large q nor cancels near 1.
    shares = spectrum.counts * spectrum.values / spectrum.trace
    powers = (q - 1) * np.log(spectrum.values / first)
    mean = (
        np.log1p(shares @ np.expm1(powers))
        if abs(q - 1) < 0.01
        else np.log(shares @ np.exp(powers))
    )
    return float(surprise + mean / (1 - q))


def _renyi_sampling(cells: Expansion, q: float) -> Sampling:
    first, total = cells.values[0], cells.masses.sum()
    powers = cells.masses @ (cells.values / first) ** (q - 1)

    def per_trace(values: Array) -> Array:
        return np.asarray((values / first) ** (q - 1) / powers - q / total) / (1 - q)

    def slope(values: Array) -> Array:
        return np.asarray((values / first) ** (q - 1) / powers - 1 / total) * q / (1 - q)

    slopes, differences = slope(cells.values), _divided_differences(slope, cells.values)
    concave = concave_sampling(
        cells, slopes, differences, 0.0, _ROOTS if q < 1 else ENTROPY, per_trace
    )
    weights, relative = cells.weights(slopes), np.ones(len(concave.weights)) / total
    # The logarithms of Σλ^q and of the trace each add their variance.
    bend = q * normalising(cells, weights, relative)
    sampling = with_bias(concave, bend + (1 - q) * cells.covariance(weights, weights) / 2)
    if q < 1:
        return _if_scored(sampling)
    if abs(sampling.bias) * (q - 1) > _MOST_POWER_BIAS:
        return Sampling(weights, 0.0, unsettled=True)
    return sampling._replace(below=abs(sampling.bias))


def _first_share_sampling(cells: Expansion) -> Sampling:
    """The ends reach as far as those of λ_1, which allow for a tie."""
    approximation = cells.approximation
    weights = cells.weights(1 / cells.masses.sum() - (cells.starts == 0) / cells.masses[0])
    lower, upper = (end[0] for end in approximation.interval(approximation.delta))
    value, estimate = approximation.values[0], approximation.estimates[0]
    if not lower > value / 2 or "few_rows" in approximation.flags()[0]:
        return Sampling(weights, 0.0, unsettled=True)
    of_trace = np.ones(len(weights)) / cells.masses.sum()
    spread, more = (cells.quantile * cells.moments.standard_error(w) for w in (weights, of_trace))
    reaches = (math.hypot(math.log(x), more) for x in (upper / estimate, estimate / lower))
    below, above = (max(reach - spread, 0) for reach in reaches)
    bias = math.log(value / estimate) + math.log1p(cells.centring(of_trace))
    return Sampling(weights, bias, below, above)


def vendi_order(q: float) -> Quantity:
    """The exponential of Rényi's entropy."""
    known = {1: vendi(), 2: participation_ratio()}
    if q in known:
        return known[int(q)]._replace(name="vendi_order", parameter=q)
    sampling = _first_share_sampling if q > _HIGH_ORDER else partial(_renyi_sampling, q=q)
    return Quantity("vendi_order", partial(_renyi, q=q), sampling, q, exponential=True)
