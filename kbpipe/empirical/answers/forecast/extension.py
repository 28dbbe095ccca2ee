"""One sum as a function of the rows: measured up to the sample's size, and forecast past it.

A level is the logarithm of a sum, so a gain in it is a factor. An entropy is its own level.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import TINY, Array
from kbpipe.empirical.answers.forecast.growth import Ladder
from kbpipe.empirical.answers.forecast.law import Dimensions, Law, fit_law
from kbpipe.empirical.answers.forecast.subsamples import Parts
from kbpipe.empirical.answers.quantities import Quantity
from kbpipe.empirical.answers.whole import CountedValues, counted

#: The weights of the law and of the two ways to continue the curve, before the rehearsal.
_PRIOR = np.array([2.0, 1.0, 1.0])
#: A miss by less than this share of the gain says nothing against a method.
_FAIR_MISS = 0.05
#: The standard error of a gain that no rehearsal shows, as a share of it: at least, and for each
#: unit of the scales' drift.
_DOUBT, _DRIFT_DOUBT = 0.04, 0.2
#: Each further fit has this share of the features, until its misfit is so many times the least.
_FEWER_FEATURES, _FAR_WORSE = 0.8, 30
#: A fit is a rival if its misfit is within this factor of the least.
_AS_GOOD = 3.0
#: Slopes are kept this far from 0 and 1.
_EDGE = 1e-6
#: The highest power of the rows by which a slope's odds fall. That of a settled sum is 1.
_FASTEST = 1.5
#: The fewest subsamples whose spread counts.
_LEAST_PARTS = 8


class Guess(NamedTuple):
    level: float
    #: Standard errors, from the luck of these rows and from doubt about the method.
    sampling: float
    doubt: float = 0.0


def level_of(quantity: Quantity, value: float) -> float:
    is_logarithm = quantity.exponential or quantity.name == "entropy"
    return value if is_logarithm else math.log(max(value, TINY))


def continued(sizes: Array, levels: Array, rows: float) -> Array:
    """The gains past the last of three points, if the slope's logit, or its log, falls evenly.

    On log-log axes these sums have a slope between 0 and 1 that falls.
    """
    x = np.log(sizes)
    early, late = np.clip(np.diff(levels) / np.diff(x), _EDGE, 1 - _EDGE)
    early, middles, reach = max(early, late), (x[1:] + x[:-1]) / 2, math.log(rows) - x[-1]
    ahead = (x[-1] + reach * (np.arange(32) + 0.5) / 32 - middles[1]) / np.diff(middles)
    # Near a slope of 1, noise alone would make the odds fall at any rate.
    fall = max(late / (1 - late) * (1 - early) / early, math.exp(-_FASTEST * np.diff(middles)[0]))
    odds = late / (1 - late) * fall**ahead
    return reach * np.mean([odds / (1 + odds), late * (late / early) ** ahead], axis=1)


def spread_at(rows: float, read: float, sizes: Sequence[float], levels: Sequence[Array]) -> float:
    """The standard deviation among samples of so many rows, from subsamples of two sizes.

    It falls as 1/√rows once a sum has settled, but before that it may even rise.
    """
    first, second = (
        float(np.std(some, ddof=1)) / math.sqrt(1 - size / read)
        for size, some in zip(sizes, levels, strict=True)
    )
    if not (first > 0 and second > 0 and sizes[0] != sizes[1]):
        return max(first, second)
    power = np.clip(math.log(first / second) / math.log(sizes[0] / sizes[1]), -0.5, 0.5)
    return float(first * (rows / sizes[0]) ** power)


class Fitted:
    """A law, which keeps the spectra that it has given."""

    def __init__(self, seen: Dimensions) -> None:
        self.seen, self.rows, self.own = seen, seen.rows, counted(seen.values)
        self._spectra: dict[float, CountedValues] = {}

    @cached_property
    def law(self) -> Law:
        return fit_law(self.seen)

    def at(self, rows: float) -> CountedValues:
        if rows not in self._spectra:
            self._spectra[rows] = self.law.at(rows)
        return self._spectra[rows]


class Laws:
    """Those of one ladder: for all its rows, and for each quarter."""

    def __init__(self, ladder: Ladder) -> None:
        self.steps, self.features = ladder.steps, ladder.whole.features
        self.whole, *self.rivals = _with_fewer_features(ladder.whole)
        self.quarters = list(map(Fitted, ladder.quarters))


def _with_fewer_features(seen: Dimensions) -> list[Fitted]:
    """The law to use, and its rivals. Features may be idle, as those of a collapsed embedding are.

    That is tried where the rows are too few to show it by their rank.
    """
    rank, fits = int(np.sum(seen.values > 0)), {seen.features: Fitted(seen)}
    if not seen.complete or seen.features <= rank:
        return list(fits.values())

    def misfit(features: float) -> float:
        count = max(round(features), rank)
        return fits.setdefault(count, Fitted(replace(seen, features=count))).law.misfit

    count = seen.features
    while count > rank and misfit(count) < _FAR_WORSE * min(map(misfit, list(fits))):
        count *= _FEWER_FEATURES
    best = min(list(fits), key=misfit)
    if misfit(seen.features) < _AS_GOOD * misfit(best):
        return [fit for count, fit in fits.items() if misfit(count) < _AS_GOOD * misfit(best)]
    for power in (0.5, 0.25, 0.125):
        step = _FEWER_FEATURES**power
        best = min(best, round(best * step), min(round(best / step), seen.features), key=misfit)
    best = max(best, rank)
    near = (count for count in fits if _FEWER_FEATURES <= best / count <= 1)
    good = (count for count in fits if misfit(count) < _AS_GOOD * misfit(best))
    return [fits[count] for count in dict.fromkeys([best, *near, *good])]


class Extension:
    """`quantity_at` gives the sum for so many rows, and `own` is its level at all `n`."""

    def __init__(
        self, laws: Laws, quantity_at: Callable[[float], Quantity], n: int, own: float
    ) -> None:
        self.laws, self.quantity_at, self.n, self.own = laws, quantity_at, n, own
        #: The rows that were read, and those of a quarter of them.
        self.read = laws.whole.rows
        self.quarter = float(np.mean([quarter.rows for quarter in laws.quarters]))
        self._levels: dict[float, Array] = {}

    def _level(self, spectrum: CountedValues, rows: float) -> float:
        quantity = self.quantity_at(rows)
        return level_of(quantity, quantity.value(spectrum))

    def _gain(self, law: Fitted, start: float, rows: float) -> float:
        return self._level(law.at(rows), rows) - self._level(law.at(start), start)

    def _each(self, step: Parts) -> Array:
        if step.rows not in self._levels:
            quantity = self.quantity_at(step.rows)
            values = (quantity.value(spectrum) for spectrum in step.spectra)
            self._levels[step.rows] = np.array([level_of(quantity, value) for value in values])
        return self._levels[step.rows]

    def _mean(self, step: Parts) -> float:
        """The level of the sum's mean."""
        levels = self._each(step)
        if self.quantity_at(step.rows).name == "entropy":
            return float(levels.mean())
        return float(np.logaddexp.reduce(levels) - math.log(len(levels)))

    def measured(self, rows: float) -> float:
        """Between the two nearest sizes at which subsamples were solved."""
        above = max(sum(step.rows >= rows for step in self.laws.steps) - 1, 0)
        near = self.laws.steps[above : above + 2][::-1]
        sizes = np.log([step.rows for step in near])
        return float(np.interp(math.log(rows), sizes, list(map(self._mean, near))))

    def _gains(self, by_law: float, start: float, level: float, rows: float) -> Array:
        """By each method. A curve knows nothing of where the features run out."""
        if self.laws.whole.seen.complete:
            return np.array([by_law])
        half = min(start / 2, self.read)
        least = max(half / 2, min(self.laws.steps[-1].rows, start / 1.5))
        half = half if least == half / 2 else math.sqrt(least * start)
        levels = np.array([self.measured(least), self.measured(half), level])
        return np.append(by_law, continued(np.array([least, half, start]), levels, rows))

    @cached_property
    def _quarters(self) -> tuple[Array, Array]:
        """Each quarter's level, and its law's gain up to the rows that were read."""
        quarters = self.laws.quarters
        levels = [self._level(quarter.own, quarter.rows) for quarter in quarters]
        gains = [self._gain(quarter, quarter.rows, self.read) for quarter in quarters]
        return np.array(levels), np.array(gains)

    @cached_property
    def _rehearsal(self) -> tuple[Array, float]:
        """Each method's gain from a quarter of the rows that were read, and the real one."""
        start = self.measured(self.quarter)
        gains = self._gains(float(self._quarters[1].mean()), self.quarter, start, self.read)
        return gains, self.measured(self.read) - start

    @cached_property
    def _misses(self) -> Array:
        """Each method's miss in the rehearsal, as a share of the gain."""
        gains, real = self._rehearsal
        return np.asarray((gains - real) / np.maximum(abs(gains), max(abs(real), TINY)))

    @cached_property
    def _weights(self) -> Array:
        doubts = self._misses**2 + _FAIR_MISS**2
        doubts[0] += (_DRIFT_DOUBT * self.laws.whole.seen.drift) ** 2
        weights = _PRIOR[: len(doubts)] / doubts
        return np.asarray(weights / weights.sum())

    @cached_property
    def _miss(self) -> float:
        """Of the methods together. Rows that were not read give a second rehearsal."""
        miss = float(self._weights @ self._misses)
        if self.n == self.read:
            return abs(miss)
        gain, real = self._ahead(self.read, self.n)[0], self.own - self.measured(self.read)
        excess = max(abs(gain - real) - self.spread(self.read), 0)
        return math.hypot(miss, excess / max(abs(gain), abs(real), TINY))

    def rehearsed(self) -> tuple[float, float]:
        """The level that a quarter forecasts for the rows that were read, and its miss."""
        gains, real = self._rehearsal
        miss = float(self._weights @ gains) - real
        return self.measured(self.read) + miss, miss

    def _ahead(self, start: float, rows: float) -> tuple[float, float]:
        """The weighted gain, and how far the methods are apart."""
        level = self.own if start == self.n else self.measured(start)
        gains = self._gains(self._gain(self.laws.whole, start, rows), start, level, rows)
        gain = float(self._weights @ gains)
        if rivals := self.laws.rivals:
            return gain, max(abs(self._gain(rival, start, rows) - gain) for rival in rivals) / 2
        return gain, float(self._weights @ (gains - gain) ** 2) ** 0.5

    def spread(self, rows: float) -> float:
        """The standard deviation of the level among samples of so many rows."""
        if rows > self.read:
            return self.spread(self.read) * (self.read / rows) ** 0.5
        steps = [step for step in self.laws.steps if len(step.spectra) >= _LEAST_PARTS]

        def nearest(size: float) -> Parts:
            return min(steps, key=lambda step: abs(math.log(step.rows / size)))

        first = nearest(min(rows, self.read / 2))
        both = first, nearest(first.rows / 4)
        levels = [self._each(step) for step in both]
        return spread_at(rows, self.read, [step.rows for step in both], levels)

    def _spread_ahead(self, gain: float) -> float:
        """The standard error of this sample's level plus such a gain."""
        levels, gains = self._quarters
        share = np.clip(gain / (gains.mean() or 1), 0, 2)
        together = float(np.std(levels + share * gains, ddof=1)) * (self.quarter / self.n) ** 0.5
        return max(together, self.spread(self.n))

    def at(self, rows: float) -> Guess:
        """The mean level of samples of so many rows."""
        if rows <= self.read < self.n or rows < self.read:
            return Guess(self.measured(rows), self.spread(rows) * (rows / self.read) ** 0.5)
        if rows == self.n:
            return Guess(self.own, self.spread(self.n))
        gain, apart = self._ahead(self.n if rows > self.n else self.read, rows)
        shares = _DOUBT, _DRIFT_DOUBT * self.laws.whole.seen.drift, self._miss
        doubt = math.hypot(apart, gain * math.hypot(*shares))
        if rows > self.n:
            return Guess(self.own + gain, self._spread_ahead(gain), doubt)
        # Between two measured levels, the methods give only the curve's shape.
        start = self.measured(self.read)
        share = float(np.clip(gain / (self._ahead(self.read, self.n)[0] or 1), 0, 1))
        level = start + share * (self.own - start)
        return Guess(level, self.spread(rows), doubt * (1 - share))
