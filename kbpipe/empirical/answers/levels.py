"""A whole spectrum as levels with counts, and the spectra that enclose a partly known one."""

from dataclasses import dataclass

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.intervals.moments import Moments


@dataclass(frozen=True)
class CountedValues:
    """Positive eigenvalues, decreasing, and how often each occurs. A count need not be whole."""

    values: Array
    counts: Array

    @property
    def trace(self) -> float:
        return float(self.values @ self.counts)

    def leading_sums(self, ranks: Array) -> Array:
        """The sums of this many of the largest eigenvalues."""
        return np.asarray(np.interp(ranks, *self._cumulative()))

    def rank_holding(self, total: float) -> float:
        return float(np.interp(total, *self._cumulative()[::-1]))

    def _cumulative(self) -> tuple[Array, Array]:
        masses = self.values * self.counts
        return np.append(0, np.cumsum(self.counts)), np.append(0, np.cumsum(masses))


def levels(
    singles: Array, values: Array | float = 0.0, counts: Array | float = 0.0
) -> CountedValues:
    """Eigenvalues that occur once each, and others with their counts. Zeros add to no sum."""
    values, counts = np.append(singles, values), np.append(np.ones(len(singles)), counts)
    order = np.argsort(-values, kind="stable")
    order = order[(values[order] > 0) & (counts[order] > 0)]
    return CountedValues(values[order], counts[order])


def floors(moments: Moments) -> Array:
    return np.maximum(moments.values - moments.rounding, 0)


def packed(moments: Moments, trace: float) -> tuple[Array, float]:
    """The values that put the trace as early as the errors allow, and what is left over."""
    least = floors(moments)
    room = np.maximum(moments.values + moments.errors - least, 0)
    free = max(trace - moments.rounding - least.sum(), 0.0)
    return least + np.clip(free - (np.cumsum(room) - room), 0, room), max(free - room.sum(), 0.0)


def most_concentrated(moments: Moments) -> CountedValues:
    """No spectrum within the errors has a lower sum of a rising, concave function."""
    values, beyond = packed(moments, moments.trace - moments.trace_excess)
    ceiling = moments.values[-1] + moments.errors[-1]
    return levels(values, ceiling, beyond / ceiling if ceiling > 0 else 0.0)


def most_even(moments: Moments) -> CountedValues:
    """Nor a higher one than this, in which the free trace lifts the lowest values to one level."""
    least, n = floors(moments), moments.n
    trace = moments.trace + moments.trace_shortfall + moments.rounding
    before = np.append(0, np.cumsum(least))[:n]
    level = max(float(np.min((trace - before) / (n - np.arange(len(before))))), 0.0)
    above = least[least > level]
    return levels(above, level, n - len(above))


def likeliest(moments: Moments) -> CountedValues:
    """The values found, and the trace that they miss at half the height of the last."""
    real = moments.values[moments.values > moments.rounding - moments.input_error]
    rest = moments.trace - real.sum()
    if rest <= 0:
        return levels(real)
    level = max(min(max(moments.values[-1], moments.rounding), rest) / 2, rest / moments.n)
    return levels(real, level, rest / level)
