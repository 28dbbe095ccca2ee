"""The sums over a spectrum: each one's value, and how sampling moves it.

docs/approximate.md derives the sampling error, to second order.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import EPS, TINY, Array, ratio
from kbpipe.empirical.answers.components import Overfit
from kbpipe.empirical.answers.whole import (
    CountedValues,
    WholeSpectrum,
    counted,
    floors,
    most_concentrated,
    most_even,
)
from kbpipe.empirical.intervals.approximate import Approximation
from kbpipe.empirical.intervals.moments import Moments, band_edges

#: The leverage of a direction that two units share.
_SHARED = 0.5
#: A sum is also unsettled where unseen directions could add this many times its usual error.
_UNSEEN = 2.0
#: Past this share of the bias, the ends rest on components that have no scores.
UNSCORED = 0.25
#: The share of the trace that the scores may lack without a sum's noticing.
_MISSED = 1e-4


class Expansion:
    """The spectrum in cells of nearly equal eigenvalues, each within one band of `Moments`.

    A band's moments are shared among its cells in proportion to their part of the trace.
    """

    def __init__(
        self, approximation: Approximation, spectrum: CountedValues, cut: int, overfit: Overfit
    ) -> None:
        """`cut` is a rank at which a cell must end."""
        self.spectrum, self.overfit, self.approximation = spectrum, overfit, approximation
        moments, self.quantile = approximation.moments, approximation.quantile(approximation.delta)
        self.moments, ranks = moments, np.append(0, np.cumsum(spectrum.counts))
        steps = ranks[band_edges(spectrum.values, 0, 0.0)]
        edges = np.unique([*moments.edges, cut, *steps[steps > moments.edges[-1]], ranks[-1]])
        edges = edges[edges <= ranks[-1]]
        masses = np.diff(spectrum.leading_sums(edges))
        kept = masses > 0
        self.masses, self.starts = masses[kept], edges[:-1][kept]
        self.counts = np.diff(edges)[kept]
        self.values = self.masses / self.counts
        bands = np.searchsorted(moments.edges, self.starts, side="right") - 1
        member = (bands == np.arange(len(moments.means))[:, None]) * self.masses
        self._shares = ratio(member, member.sum(axis=1, keepdims=True))
        #: For two cells: the sum of the variances of the sample's entries (j, k).
        self.variances = np.maximum(
            self._shares.T @ moments.cross @ self._shares - np.diag(self.masses * self.values), 0
        ) / max(moments.units - 1, 1)
        self._unscored = self.starts >= moments.edges[-1]
        #: Whether the solver stopped so early that its scores miss components which come first.
        self.scores_miss = moments.means[-1] > 2 * member[-1].sum() + _MISSED * self.masses.sum()

    def weights(self, slopes: Array) -> Array:
        """Over the bands, from the derivative in each cell's eigenvalues."""
        return self._shares @ slopes

    def covariance(self, first: Array, second: Array) -> float:
        """Of two means over the units, each given by its weights."""
        moments = self.moments
        spread = moments.products - np.outer(moments.means, moments.means)
        return float(first @ spread @ second) / max(moments.units - 1, 1)

    def centring(self, weights: Array) -> float:
        """What centring on the sample's own mean takes from the sum."""
        return float(weights @ self.moments.centring) / max(self.moments.units - 1, 1)

    def losses(self, differences: Array) -> Array:
        """What each cell takes from the sum on average, from the slope's divided differences."""
        return np.asarray(-(differences * self.variances).sum(axis=1) / 2)

    def _leverages(self, ridge: float) -> Array:
        """How far single units hold each cell's directions; 1 is wholly."""
        heights = np.maximum.outer(self.values, self.values) + ridge
        return np.asarray(np.minimum((self.variances / heights).sum(axis=1) / self.masses, 1))

    def leverage(self, losses: Array, ridge: float = 0.0) -> float:
        """Its mean over the directions that cause the bias."""
        return float(ratio(abs(losses) @ self._leverages(ridge), abs(losses).sum()))

    def lone_masses(self) -> tuple[Array, Array]:
        """The trace in directions that one unit holds alone, and its upper end.

        By Good and Turing, the population has as much in directions that the sample lacks.
        """
        alone = self.masses * np.clip((self._leverages(0.0) - _SHARED) / (1 - _SHARED), 0, 1)
        count = max(float(ratio(alone.sum() ** 2, alone @ self.values)), 1)
        return alone, alone * (1 + self.quantile / count**0.5 + self.quantile**2 / count)

    def unscored_share(self, losses: Array) -> float:
        """The part of the bias that comes from components without scores."""
        return float(ratio(abs(losses) @ self._unscored, abs(losses).sum()))


def log_differences(values: Array) -> Array:
    """The divided differences of the logarithm, between all pairs of positive values."""
    low, high = np.minimum.outer(values, values), np.maximum.outer(values, values)
    excess = np.maximum(high / low - 1, 1e-12)
    return np.asarray(np.log1p(excess) / (excess * low))


class Sampling(NamedTuple):
    """The estimate is the value plus `bias`. The standard error comes from `weights`."""

    weights: Array
    bias: float
    #: How much further the lower and the upper end reach, since the bias may be larger.
    below: float = 0.0
    above: float = 0.0
    unsettled: bool = False
    #: The part of the bias that comes from components without scores.
    unscored: float = 0.0


class Quantity(NamedTuple):
    name: str
    value: Callable[[CountedValues], float]
    #: None where only a forecast speaks for the population.
    sampling: Callable[[Expansion], Sampling] | None
    parameter: float = math.nan
    #: Whether the quantity is the exponential of what the two functions describe.
    exponential: bool = False
    #: What those functions cannot exceed.
    most: float = math.inf
    #: Its numerical ends, where it need not grow as the spectrum gets more even.
    ends: Callable[[Moments], list[float]] | None = None

    def measure(self, whole: WholeSpectrum, moments: Moments) -> tuple[float, float, float]:
        """Its value, and the ends that the numerical error leaves."""
        value, known = self.value(whole.likeliest(moments)), whole.known(moments)
        if self.ends:
            lower, upper = sorted(self.ends(known))
        else:
            lower, upper = sorted(self.value(end(known)) for end in (most_concentrated, most_even))
        if whole.quadrature:
            value = float(np.clip(value, lower, upper))
            error = whole.quadrature.measure(self.value)[1]
            lower, upper = max(lower, value - error), min(upper, value + error)
        summing = moments.n * EPS * abs(value)
        return value, min(lower, value) - summing, max(upper, value) + summing


class Leverage(NamedTuple):
    """What a mean leverage h does to a sum. Both numbers come from simulation."""

    #: Past this, the computed bias stops growing while the real one doesn't.
    most: float
    #: A unit's own scores understate its influence, by about (1 − h) to this power.
    power: int


_DIMENSION, _GAIN, ENTROPY = Leverage(0.16, 2), Leverage(0.19, 2), Leverage(0.27, 1)


def concave_sampling(
    cells: Expansion,
    slopes: Array,
    differences: Array,
    ridge: float,
    effect: Leverage,
    per_trace: Callable[[Array], Array],
) -> Sampling:
    """`per_trace` is what an eigenvalue adds to the sum, over that eigenvalue."""
    weights, losses = cells.weights(slopes), cells.losses(differences)
    if cells.scores_miss:
        return Sampling(weights, 0.0, unsettled=True, unscored=1.0)
    bias = float(losses.sum()) + cells.centring(weights)
    leverage = cells.leverage(losses, ridge)
    weights /= (1 - min(leverage, effect.most)) ** effect.power
    # As if each direction of one unit stood for as many as there are units.
    alone, most = cells.lone_masses()
    unseen = float(most @ per_trace(cells.values / cells.moments.units))
    unseen -= float(alone @ per_trace(cells.values))
    usual = bias + cells.quantile * cells.moments.standard_error(weights)
    unsettled = leverage > effect.most or unseen > _UNSEEN * usual
    return Sampling(weights, bias, 0.0, max(bias, unseen), unsettled, cells.unscored_share(losses))


def trace() -> Quantity:
    def sampling(cells: Expansion) -> Sampling:
        weights = np.ones(len(cells.moments.means))
        return Sampling(weights, cells.centring(weights))

    return Quantity("trace", lambda spectrum: spectrum.trace, sampling)


def effective_dimension(ridge: float) -> Quantity:
    def value(spectrum: CountedValues) -> float:
        return float(spectrum.counts @ (spectrum.values / (spectrum.values + ridge)))

    def per_trace(values: Array) -> Array:
        return 1 / (values + ridge)

    def sampling(cells: Expansion) -> Sampling:
        inverses = 1 / (cells.values + ridge)
        removed = ridge * inverses
        differences = -np.outer(removed, inverses) * np.add.outer(inverses, inverses)
        return concave_sampling(
            cells, removed * inverses, differences, ridge, _DIMENSION, per_trace
        )

    return Quantity("effective_dimension", value, sampling, ridge)


def information_gain(noise: float, n: float) -> Quantity:
    ridge = noise / n

    def value(spectrum: CountedValues) -> float:
        return float(spectrum.counts @ np.log1p(spectrum.values / ridge)) / 2

    def per_trace(values: Array) -> Array:
        return np.log1p(values / ridge) / (2 * values)

    def sampling(cells: Expansion) -> Sampling:
        inverses = 1 / (cells.values + ridge)
        differences = -np.outer(inverses, inverses) / 2
        return concave_sampling(cells, inverses / 2, differences, ridge, _GAIN, per_trace)

    return Quantity("information_gain", value, sampling, noise)


def shannon_entropy(spectrum: CountedValues) -> float:
    shares = spectrum.values / spectrum.trace
    return float(spectrum.counts @ (shares * -np.log(shares))) + 0.0


def normalising(cells: Expansion, weights: Array, relative: Array) -> float:
    """The bias of an entropy from dividing by the sample's own total, whose log has `relative`."""
    return cells.covariance(weights - relative / 2, relative)


def _entropy_sampling(cells: Expansion) -> Sampling:
    total = cells.masses.sum()
    surprises = -np.log(cells.values / total)
    slopes = (surprises - cells.masses @ surprises / total) / total
    differences = -log_differences(cells.values) / total

    def per_trace(values: Array) -> Array:
        return np.log(total / values) / total

    concave = concave_sampling(cells, slopes, differences, 0.0, ENTROPY, per_trace)
    relative = np.ones(len(concave.weights)) / total
    return with_bias(concave, normalising(cells, cells.weights(slopes), relative))


def with_bias(concave: Sampling, more: float) -> Sampling:
    bias = concave.bias + more
    return concave._replace(bias=bias, below=max(-bias, 0), above=max(bias, concave.above))


def entropy() -> Quantity:
    return Quantity("entropy", shannon_entropy, _entropy_sampling)


def vendi() -> Quantity:
    return Quantity("vendi", shannon_entropy, _entropy_sampling, exponential=True)


def _truncated_entropy(spectrum: CountedValues, t: int) -> float:
    ranks = np.unique(np.minimum([0, *np.cumsum(spectrum.counts), t], t))
    masses, counts = np.diff(spectrum.leading_sums(ranks)), np.diff(ranks)
    raised = masses / counts + (spectrum.trace - masses.sum()) / t
    return shannon_entropy(CountedValues(raised[raised > 0], counts[raised > 0]))


def _concave_steps(totals: Array) -> Array:
    """The steps of the least concave curve from 0 that lies above these running totals."""
    pooled: list[tuple[float, int]] = []
    for step in np.diff(totals, prepend=0).tolist():
        count = 1
        while pooled and pooled[-1][0] * count < step * pooled[-1][1]:
            before, length = pooled.pop()
            step, count = step + before, count + length
        pooled.append((step, count))
    return np.repeat([step / count for step, count in pooled], [count for _, count in pooled])


def _entropies_between(least: Array, most: Array) -> list[float]:
    """Of t falling shares whose first k pass k/t by between least[k] and most[k].

    Entropy falls as such running totals rise, since it is Schur-concave.
    """
    even = np.arange(1, len(least) + 1) / len(least)
    curves = (np.append(np.clip(even + excess, even, 1)[:-1], 1) for excess in (most, least))
    return [shannon_entropy(counted(_concave_steps(curve))) for curve in curves]


def _unevenness(first: Array, later: Array) -> Array:
    """For each k, the first k values less k times the mean of all t.

    The first k are read from `first`, and the others from `later`.
    """
    even, sums = np.arange(1, len(first) + 1) / len(first), np.cumsum(later)
    return np.asarray((1 - even) * np.cumsum(first) - even * (sums[-1] - sums))


def _truncated_ends(moments: Moments, t: int) -> list[float]:
    low = np.pad(floors(moments), (0, max(t - len(moments.values), 0)))[:t]
    high = np.pad(moments.values + moments.errors, (0, t), "edge")[:t]
    least = max(moments.trace - moments.trace_excess - moments.rounding, low.sum(), TINY)
    most = moments.trace + moments.trace_shortfall + moments.rounding
    return _entropies_between(_unevenness(low, high) / most, _unevenness(high, low) / least)


def _truncated_sampling(cells: Expansion, t: int) -> Sampling:
    """The bias is bracketed as that of the share of variance is."""
    total, inside, overfit = cells.masses.sum(), cells.starts < t, cells.overfit
    surprises = -np.log((cells.values + cells.masses[~inside].sum() / t) / total)
    surprises[~inside] = cells.counts[inside] @ surprises[inside] / t
    weights = cells.weights((surprises - cells.masses @ surprises / total) / total)
    shares = cells.spectrum.leading_sums(np.arange(1, t + 1)) / total
    even = np.arange(1, t + 1) / t

    def lowered(gaps: Array) -> Array:
        """Past the components with scores, a share is only known to be no lower."""
        known = shares[: len(gaps)] - gaps[:t]
        return np.maximum.accumulate(np.pad(known, (0, t - len(known)), "edge"))

    # To second order, a third of the gap is the sample's bias, and the rest the fitted half's loss.
    likely = shares - np.pad(np.maximum(overfit.gaps, 0) / 3, (0, t), "edge")[:t]
    least = lowered(overfit.most(cells.quantile))
    value, estimate = (_entropies_between(*[s - even * s[-1]] * 2)[0] for s in (shares, likely))
    lower, upper = _entropies_between(
        least - even * shares[-1], shares - even * np.maximum(least[-1], shares)
    )
    estimate = min(max(estimate, lower), upper)
    return Sampling(weights, estimate - value, estimate - lower, upper - estimate)


def truncated_vendi(t: int) -> Quantity:
    value, sampling = partial(_truncated_entropy, t=t), partial(_truncated_sampling, t=t)
    return Quantity(
        "truncated_vendi",
        value,
        sampling,
        t,
        exponential=True,
        most=math.log(t),
        ends=partial(_truncated_ends, t=t),
    )


def _log_participation(spectrum: CountedValues) -> float:
    return -math.log(spectrum.counts @ (spectrum.values / spectrum.trace) ** 2)


def _participation_sampling(cells: Expansion) -> Sampling:
    """Σλ² has an unbiased estimate, which leaves out each unit's product with itself."""
    moments, total, squares = cells.moments, cells.masses.sum(), cells.masses @ cells.values
    n, with_itself, centring = max(moments.units, 4), moments.cross.sum(), moments.centring.sum()
    unbiased = (n * squares - with_itself) / (n - 1)
    if centring:
        unbiased = (n * squares - n * (with_itself - centring**2 / (n - 1)) / (n - 2)) / (n - 3)
    weights = cells.weights(2 / total - 2 * cells.values / squares)
    if unbiased < squares / n**0.5 or moments.units < 4:  # the units barely overlap
        return Sampling(weights, 0.0, unsettled=True)
    ones = np.ones(len(weights))
    squared_trace = (total + cells.centring(ones)) ** 2 - cells.covariance(ones, ones)
    bias = math.log(max(squared_trace / total**2, 1 / n) * squares / unbiased)
    return Sampling(weights * squares / unbiased, bias)


def participation_ratio() -> Quantity:
    name = "participation_ratio"
    return Quantity(name, _log_participation, _participation_sampling, exponential=True)


def rank_leaving(leftover: float) -> Quantity:
    """Not yet rounded up."""

    def value(spectrum: CountedValues) -> float:
        return spectrum.rank_holding((1 - leftover) * spectrum.trace)

    return Quantity("rank_leaving", value, None, leftover)
