"""Whether a spectrum falls polynomially or exponentially, and its exponent over a range."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array, quiet_log
from kbpipe.base.errors import InputError
from kbpipe.empirical.answers.forecast.inversion import Inversion
from kbpipe.empirical.intervals.approximate import IN_DOUBT, TOO_FEW, Approximation

LEAST_EIGENVALUES = 4
#: One law is preferred when its χ² is lower by this much.
_EVIDENCE = 6.0
#: Past this χ² per degree of freedom, the better law is wrong too.
_WORST_MISFIT = 4.0
_LEAST_ERROR = 0.01
#: A law may miss one of the other eigenvalues' intervals, or this share of them.
_MISSES = 0.15
#: No real spectrum follows a law exactly, so a miss by less than this factor is none.
_NEAR = 1.2
#: The last components with scores have too few neighbours for an interval.
_MARGIN = 10
#: The fewest tied eigenvalues that count as a plateau.
_PLATEAU = 10
#: The standard errors that a correction of the eigenvalues brings to their exponent: as a share of
#: its own slope, and of its size.
_SLOPE_DOUBT, _LEVEL_DOUBT = 0.25, 0.04
#: And that for each unit by which the sample strays from the law.
_STRAY_DOUBT = 1.5


class Slope(NamedTuple):
    """Of −log l_i against log i, from the index `first` to `last`."""

    first: int
    last: int
    slope: float


@dataclass(frozen=True)
class Decay:
    """λ_i ≈ c·i^−rate or c·exp(−rate·i). The ends are approximate."""

    #: "polynomial", "exponential", or "unclear", which has no rate.
    law: str
    rate: float | None
    lower: float | None
    upper: float | None
    #: How many resolved eigenvalues were fitted.
    fitted: int
    #: The better law's χ² per degree of freedom.
    misfit: float | None
    #: The indices of the first and the last eigenvalue fitted.
    first: int | None
    last: int | None
    #: Where other eigenvalues contradict the fit: the slopes of the early and the late ones.
    slopes: tuple[Slope, ...] = ()
    #: Of an exponent over a given range: the eigenvalues' flags that put its ends in doubt.
    flag: str = ""


class _Others(NamedTuple):
    """The eigenvalues that have an interval. The ends are logarithms."""

    i: Array
    values: Array
    lower: Array
    upper: Array
    #: How many of the following eigenvalues are tied with each.
    tied: Array

    def level_out(self, last: int) -> bool:
        """Whether a plateau may start soon after this index. Spikes above one can mimic a law."""
        soon = self.i <= 2 * last
        return bool(np.any(self.tied[soon] >= np.maximum(self.i[soon], _PLATEAU)))


class _Fit(NamedTuple):
    chi_square: float
    #: From indices to the scale on which log λ is a line.
    axis: Callable[[Array], Array]
    line: Array
    covariance: Array

    def misses(self, others: _Others, reach: float) -> Array:
        """Whether the line, give or take this many standard errors, passes each interval by."""
        design = np.vander(self.axis(others.i), 2)
        spread = reach * np.sqrt(np.sum(design @ self.covariance * design, axis=1))
        spread += np.log(_NEAR)
        middle = design @ self.line
        return np.asarray((middle + spread < others.lower) | (middle - spread > others.upper))


def decay(approximation: Approximation, table: pd.DataFrame) -> Decay:
    # An eigenvalue is apart from the others only if the one before it is resolved too.
    usable = table.resolved & table.resolved.shift(fill_value=True)
    k = np.flatnonzero(usable & ~table.flag.str.contains(f"{TOO_FEW}|noise"))
    values = approximation.values[k]
    spread = approximation.relative_errors[k] + approximation.errors[k] / values
    quantile = approximation.quantile(approximation.delta)
    others = _others(approximation)
    fit = fit_decay(k + 1, approximation.estimates[k], spread, quantile, others)
    if fit.rate is not None and others.level_out(fit.last or 0):
        slopes = _slopes(others)
        return replace(fit, law="unclear", rate=None, lower=None, upper=None, slopes=slopes)
    return fit


def exponent(
    approximation: Approximation,
    inversion: Inversion | None,
    table: pd.DataFrame,
    first: int,
    last: int,
) -> Decay:
    """The least-squares slope of the estimates, on log-log axes."""
    moments = approximation.moments
    first, last = moments.checked_index("first", first), moments.checked_index("last", last)
    if last - first + 1 < LEAST_EIGENVALUES:
        raise InputError(f"last: must be at least first + {LEAST_EIGENVALUES - 1}, not {last}")
    rows = table.iloc[first - 1 : last]
    if (lost := rows.i[rows.flag.str.contains("noise|negative")]).size:
        raise InputError(f"last: eigenvalue {lost.iloc[0]} is lost in rounding, or below 0")
    x, values = np.log(rows.i.to_numpy()), rows.eigenvalue.to_numpy()
    line = (x.mean() - x) / np.sum((x - x.mean()) ** 2)
    weights = np.zeros(len(moments.means))
    weights[first - 1 : last] = line / values
    estimates = np.log(rows.estimate.to_numpy())
    corrections, rate = estimates - np.log(values), float(line @ estimates)
    # The noise of a line through few crowded eigenvalues is not of first order.
    crowding = approximation.crowding()[first - 1 : last].mean() / (last - first + 1)
    # Where the sample strays from the smooth law, the population may have a step.
    stray = np.std(np.log(values / inversion.expected[first - 1 : last])) if inversion else 0.0
    error = math.hypot(
        moments.standard_error(weights),
        _SLOPE_DOUBT * line @ corrections,
        abs(line).sum()
        * math.hypot(_LEVEL_DOUBT * np.mean(corrections**2) ** 0.5, crowding, _STRAY_DOUBT * stray),
    )
    reach = approximation.quantile(approximation.delta) * error
    reach += float(abs(line) @ (rows.numerical_error / values))
    raised = set(", ".join(rows.flag).split(", "))
    flag = ", ".join(name for name in IN_DOUBT.split("|") if name in raised)
    ends = max(rate - reach, 0.0), rate + reach
    return Decay("polynomial", max(rate, 0.0), *ends, len(rows), None, first, last, flag=flag)


def _others(approximation: Approximation) -> _Others:
    """Also past `top`, as far as there are scores; those get no correction for skewness."""
    moments = approximation.moments
    more = (0, max(moments.singles - _MARGIN - len(moments.skewness), 0))
    skewness, kurtosis = np.pad(moments.skewness, more), np.pad(moments.kurtosis, more)
    longer = Approximation(replace(moments, skewness=skewness, kurtosis=kurtosis))
    lower, upper = longer.interval(approximation.delta)
    too_few = [bool(re.search(TOO_FEW, flag)) for flag in longer.flags()]
    k = np.flatnonzero(~np.logical_or.accumulate(too_few) & ~longer.negative)
    values = np.where(longer.noise, 0, longer.values)
    return _Others(k + 1, values[k], quiet_log(lower[k]), quiet_log(upper[k]), longer.ties()[1, k])


def fit_decay(
    i: Array, values: Array, relative_errors: Array, z: float, others: _Others | None = None
) -> Decay:
    first, last = (int(i[0]), int(i[-1])) if len(i) else (None, None)
    unclear = Decay("unclear", None, None, None, len(i), None, first, last)
    if len(i) < LEAST_EIGENVALUES:
        return unclear
    # A precision that no law can match would only give one eigenvalue all the weight.
    weights = 1 / np.maximum(relative_errors, max(np.median(relative_errors) / 4, _LEAST_ERROR))

    def fit(axis: Callable[[Array], Array], price: float = 0.0) -> _Fit:
        line, covariance = np.polyfit(axis(i), np.log(values), 1, w=weights, cov="unscaled")
        chi_square = np.sum((weights * (np.polyval(line, axis(i)) - np.log(values))) ** 2)
        return _Fit(float(chi_square) + price, axis, line, covariance)

    def power_law(shift: float, knee: float) -> _Fit:
        return fit(lambda at: np.log(np.hypot(at - shift, knee)), 2.0 * (knee > 0))

    # Boundary conditions shift a power law, as for Brownian motion, and a short length scale
    # flattens its start, as for a Matérn kernel. That freedom has a price in χ².
    shapes = product(np.arange(0, 1.1, 0.25), np.arange(0, min(i[-1] / 2, 8), 0.125))
    polynomial = [power_law(shift, knee) for shift, knee in shapes if shift < 1 or knee]
    fits = {"polynomial": polynomial, "exponential": [fit(lambda at: at * 1.0)]}
    (best, law), (rival, _) = sorted(
        (min(trial.chi_square for trial in trials), name) for name, trials in fits.items()
    )
    misfit = float(best / (len(i) - 2))
    scale = max(misfit, 1.0)
    plausible = [trial for trial in fits[law] if trial.chi_square - best < z * z * scale]
    reach = z * scale**0.5
    if others is not None:
        unseen = ~np.isin(others.i, i)
        fewest = min(trial.misses(others, reach)[unseen].sum() for trial in plausible)
        if fewest > max(1, _MISSES * unseen.sum()):
            return replace(unclear, misfit=misfit, slopes=_slopes(others))
    if misfit > _WORST_MISFIT or rival - best < _EVIDENCE * scale:
        return replace(unclear, misfit=misfit)
    ends = [
        float(-trial.line[0] + sign * reach * trial.covariance[0, 0] ** 0.5)
        for trial in plausible
        for sign in (-1, 1)
    ]
    rate = -float(min(plausible, key=lambda trial: trial.chi_square).line[0])
    return Decay(law, rate, min(ends), max(ends), len(i), misfit, first, last)


def _slopes(others: _Others) -> tuple[Slope, ...]:
    """Of the two straight lines on log-log axes that fit best, or of one if there are too few."""
    i, values = others.i[others.values > 0], others.values[others.values > 0]

    def line(part: slice) -> tuple[float, Slope]:
        x, y = np.log(i[part]), np.log(values[part])
        coefficients = np.polyfit(x, y, 1)
        slope = Slope(int(i[part][0]), int(i[part][-1]), float(-coefficients[0]))
        return float(np.sum((np.polyval(coefficients, x) - y) ** 2)), slope

    cuts = range(LEAST_EIGENVALUES, len(i) - LEAST_EIGENVALUES + 1)
    splits = [[line(slice(cut)), line(slice(cut, None))] for cut in cuts] or [[line(slice(None))]]
    return tuple(slope for _, slope in min(splits, key=lambda pieces: sum(e for e, _ in pieces)))


def describe_decay(decay: Decay) -> str:
    """One line for people."""
    if decay.fitted < LEAST_EIGENVALUES:
        needed = f"fitting a law needs {LEAST_EIGENVALUES} eigenvalues that stand apart"
        return f"unclear: {needed}, and these rows have {decay.fitted}"
    fitted = f"{decay.fitted} resolved eigenvalues (i = {decay.first} to {decay.last})"
    if decay.slopes:
        slopes = " and ".join(f"{s.slope:.2f} for i = {s.first} to {s.last}" for s in decay.slopes)
        return f"unclear: others contradict the fit to {fitted}; the log-log slope is {slopes}"
    if decay.rate is None:
        return f"unclear: the {fitted} fit both laws, or neither"
    return (
        f"{decay.law} with rate {decay.rate:.3g} (approximately {decay.lower:.3g} to "
        f"{decay.upper:.3g}), from {fitted}"
    )
