"""The Marchenko–Pastur law with a scale for each row: from a sample to a population, and back.

The population's effective dimension at the ridge κ is that of a sample at a smaller ridge ρ.
A sample gives that curve, a population is fitted to it, and the law then gives any other sample.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.answers.whole import CountedValues

#: Each of the first eigenvalues has a knot of its own, and the others share so many.
_FREE, _KNOTS = 12, 14
#: The first eigenvalues are single, and the others are binned into so many.
_SINGLE, _BINS = 20, 80
#: The price of a change of slope, times the rows; and the part of it paid at either end.
_BEND, _FREE_BEND = 1.0, 0.03
#: Up to this many features for each row are all modelled. Of more, only so many for each row.
_ALL_FEATURES, _SOME_FEATURES = 32, 4
#: A sample's eigenvalues are counted by this many points on half a circle, for radii this far
#: apart on the log scale.
_ANGLES, _STEP = 16, 0.14
_MOST_STEPS = 200
#: Where only the leading eigenvalues are wanted, the bins go on by this factor, and this number.
_BELOW_LEADING = 3


@dataclass(frozen=True)
class Scales:
    """How much that is new each row brings, over the mean; in bins, with their shares."""

    values: Array
    shares: Array

    @classmethod
    def of(cls, novelties: Array) -> "Scales":
        """The bins are finest among the largest, which weigh most."""
        n, falling = len(novelties), np.sort(novelties)[::-1]
        ranks = [0, *np.geomspace(1, n / 2, 14), *np.linspace(n / 2, n, 10)]
        edges = np.unique(np.round(ranks).astype(int))
        means = np.add.reduceat(falling, edges[:-1]) / np.diff(edges)
        return cls(means / falling.mean(), np.diff(edges) / n)


@dataclass(frozen=True)
class Dimensions:
    """What a sample shows of its population: the effective dimension at some ridges κ."""

    ridges: Array
    dimensions: Array
    rows: int
    #: The sample's own eigenvalues: one for each row that is no copy of others in its unit.
    values: Array
    scales: Scales
    centred: bool
    #: How many nonzero eigenvalues the population can have.
    features: float
    #: The log of how much more uneven the rows' novelties get as the ridge falls. No one set of
    #: scales describes that, and past a limit the smaller ridges are left out.
    drift: float
    cut_short: bool

    @property
    def closed(self) -> bool:
        """Whether the features are few enough for a model to hold them all."""
        return self.features <= _ALL_FEATURES * len(self.values)

    @property
    def complete(self) -> bool:
        """Whether its law speaks for the whole spectrum."""
        return self.closed and not self.cut_short


@dataclass(frozen=True)
class Law:
    """A population, and how its rows differ. Its spectrum has the trace 1 less `remainder`."""

    spectrum: CountedValues
    #: The share of the trace in eigenvalues too small and too many to tell apart.
    remainder: float
    trace: float
    scales: Scales
    centred: bool
    #: The share of the rows that have a scale. The others add nothing to their units.
    live: float
    #: The sum of squares that the fit left.
    misfit: float

    def at(self, rows: float) -> CountedValues:
        """The spectrum to expect of so many rows. That of infinitely many lacks the remainder."""
        spectrum = self.spectrum if math.isinf(rows) else _sample_spectrum(self, rows * self.live)
        return CountedValues(spectrum.values * self.trace, spectrum.counts)

    def leading(self, rows: float, count: int) -> Array:
        """The first `count` eigenvalues of that spectrum, without the work on the far smaller."""
        indices, spectrum = np.arange(count) + 1, self.spectrum
        if not math.isinf(rows):
            floor = float(at_indices(spectrum, np.array(2 * count + 10))) / _BELOW_LEADING
            spectrum = _sample_spectrum(self, rows * self.live, floor)
            if spectrum.counts[:-_BELOW_LEADING].sum() < count:
                spectrum = _sample_spectrum(self, rows * self.live)
        return at_indices(spectrum, indices) * self.trace


def fit_law(seen: Dimensions) -> Law:
    """log λ_i is piecewise linear and falling in log i. The errors are relative ones."""
    n, trace, closed = len(seen.values), float(seen.values.sum()), seen.closed
    last = int(seen.features) if closed else _SOME_FEATURES * n
    edges = np.unique(np.round(_singles_then_spread(_SINGLE, _BINS, last)))
    counts, places = np.diff(edges), np.log((edges[:-1] + 1) * edges[1:]) / 2
    knots = np.log(np.unique(_singles_then_spread(_FREE, _KNOTS + 1, last).round(6))[1:])
    # The parameters are log λ_1, the slope of each piece, and the remainder.
    design = np.column_stack(
        [np.ones(len(places)), -np.clip(places[:, None] - knots[:-1], 0, np.diff(knots))]
    )
    # A spectrum that ends often ends steeply, and that must not bend its earlier part.
    ending = closed & (knots[1:-1] > math.log(np.clip(n / 3, 0.3 * last, 0.7 * last)))
    prices = _BEND / n * np.where(ending | (knots[1:-1] < math.log(_FREE + 0.5)), _FREE_BEND, 1)
    bends = np.pad(np.diff(np.eye(len(knots) - 1), axis=0) * prices[:, None], ((0, 0), (1, 1)))
    ridges = seen.ridges / trace
    wanted = np.append(seen.dimensions, 1 + seen.centred / (n - 1))

    def misfit(parameters: Array) -> tuple[Array, Array]:
        values, remainder = np.exp(design @ parameters[:-1]), parameters[-1]
        kept = values / (values + ridges[:, None])
        model = np.append(kept @ counts + remainder / ridges, counts @ values + remainder)
        slopes = (np.vstack([kept * (1 - kept), values]) * counts) @ design
        slopes = np.column_stack([slopes, np.append(1 / ridges, 1) * (not closed)])
        errors = np.append(np.log(model / wanted), bends @ parameters)
        return errors, np.vstack([slopes / model[:, None], bends])

    start = _first_guess(seen.values / trace, knots)
    left = max(1 - counts @ np.exp(design @ start), 0.0) * (not closed)
    best = _least_squares(misfit, np.append(start, left))
    errors = misfit(best)[0]
    spectrum = CountedValues(np.maximum(np.exp(design @ best[:-1]), 1e-30), counts)
    remainder, left = float(best[-1]), float(errors @ errors)
    return Law(spectrum, remainder, trace, seen.scales, seen.centred, n / seen.rows, left)


def _singles_then_spread(singles: int, spread: int, last: int) -> Array:
    singles = min(singles, last)
    return np.append(np.arange(singles), np.geomspace(singles, last, spread))


def _first_guess(values: Array, knots: Array) -> Array:
    """The sample's own first third, and its last slope from there on."""
    indices, trusted = np.exp(knots), max(len(values) / 3, _FREE + 0.5)
    logs = np.log(np.maximum(np.interp(indices, np.arange(len(values)) + 1, values), 1e-14))
    slopes, later = -np.diff(logs) / np.diff(knots), indices[1:] > trusted
    slopes[later] = slopes[~later][-1:].max(initial=1.0)
    return np.append(logs[0], slopes)


def _least_squares(misfit: Callable[[Array], tuple[Array, Array]], best: Array) -> Array:
    """Levenberg and Marquardt's steps, with no parameter below 0 but the first.

    SciPy's would take longer to import than this takes to run.
    """
    (errors, slopes), damping = misfit(best), 1e-4
    floors = np.append(-np.inf, np.zeros(len(best) - 1))
    for _ in range(_MOST_STEPS):
        curvature = slopes.T @ slopes + damping * np.eye(len(best))
        step = _bounded_step(curvature, slopes.T @ errors, floors - best)
        step /= max(abs(step).max() / 4, 1)
        # The valley is narrow and curved, so a second step leads back to its floor.
        strayed = misfit(best + step)[0] - errors - slopes @ step
        step = _bounded_step(curvature, slopes.T @ (errors + strayed), floors - best)
        step /= max(abs(step).max() / 4, 1)
        new_errors, new_slopes = misfit(best + step)
        gain = 1 - (new_errors @ new_errors) / max(errors @ errors, 1e-300)
        if gain > 0:
            best, errors, slopes = best + step, new_errors, new_slopes
        if damping > 1e3 or (abs(gain) < 1e-3 and damping < 1e-7):
            break
        damping = max(damping / 5, 1e-12) if gain > 0 else 4 * damping
    return best


def _bounded_step(curvature: Array, gradient: Array, least: Array) -> Array:
    """The lowest point of a quadratic with no coordinate below `least`, by active sets."""
    held = (least == 0) & (gradient > 0)
    for _ in range(len(least)):
        step, free = np.where(held, least, 0), ~held
        step[free] = -np.linalg.solve(curvature[free][:, free], (gradient + curvature @ step)[free])
        now = np.where(held, gradient + curvature @ step > 0, step < least)
        if np.array_equal(now, held):
            break
        held = now
    return np.maximum(step, least)


def _sample_spectrum(law: Law, rows: float, floor: float = 0.0) -> CountedValues:
    """The mean of the effective dimension over a circle of complex ridges counts the eigenvalues
    outside it. With the ridge as a factor, it sums those inside. Each ring then gives a bin."""
    values, counts = law.spectrum.values, law.spectrum.counts
    scales, shares = law.scales.values, law.scales.shares
    last = values[np.searchsorted(np.cumsum(counts[:-1]), rows)]
    least = max(1e-4 * max(last, law.remainder / rows), 1e-13)
    radii = np.exp(np.arange(math.log(least), math.log(5 * (values[0] + scales[0] / rows)), _STEP))
    radii = radii[radii >= floor]

    def solved(novelty: Array, ridges: Array, tolerance: float) -> Array:
        """The rows' mean novelty at each ridge, by Newton's method on its logarithm."""
        for _ in range(_MOST_STEPS):
            removed = 1 / (1 + novelty[:, None] * scales)
            weight, change = removed @ (shares * scales), removed**2 @ (shares * scales**2)
            inverses = 1 / (weight[:, None] * values + ridges[:, None])
            total = inverses @ (counts * values) + law.remainder / ridges + law.centred / weight
            rise = (inverses**2 @ (counts * values**2) + law.centred / weight**2) * change
            step = np.log(total / (rows * novelty)) / (1 - rise * novelty / total)
            novelty = novelty * np.exp(step / np.maximum(abs(step) / 2, 1))
            if abs(step).max() < tolerance:
                break
        return novelty

    novelty = solved((1 / radii + law.centred) / rows, radii, 1e-3)
    before, outside, inside = None, np.zeros(len(radii)), np.zeros(len(radii))
    for angle in (np.arange(_ANGLES) + 0.5) * np.pi / _ANGLES:
        ridges = radii * np.exp(1j * angle)
        guess = novelty + 0j if before is None else novelty**2 / before
        latest = solved(guess, ridges, 1e-5)
        before, novelty = latest.conj() if before is None else novelty, latest
        kept = novelty[:, None] * scales
        dimensions = rows * (kept / (1 + kept)) @ shares - law.centred
        outside += dimensions.real / _ANGLES
        inside += (dimensions * ridges).real / _ANGLES
    return _whole_ranks(-np.diff(outside), np.diff(inside), radii[1:])


def _whole_ranks(counts: Array, masses: Array, radii: Array) -> CountedValues:
    """Bins, from the least upwards, as a spectrum in which every count is whole."""
    real = (counts > 1e-7) & (masses > 0)
    values = np.clip(masses[real] / counts[real], radii[real] / 2, 2 * radii[real])
    order = np.argsort(-values)
    binned = CountedValues(values[order], counts[real][order])
    ends = np.cumsum(binned.counts)
    ranks = np.unique(np.concatenate([[0], np.floor(ends + 1e-3), np.ceil(ends - 1e-3)]))
    means = np.diff(binned.leading_sums(ranks)) / np.diff(ranks)
    return CountedValues(means[means > 0], np.diff(ranks)[means > 0])


def at_indices(spectrum: CountedValues, indices: Array) -> Array:
    """Single eigenvalues, from 1, on a curve through the bins' middles."""
    middles = np.cumsum(spectrum.counts) - (spectrum.counts - 1) / 2
    return np.asarray(np.exp(np.interp(np.log(indices), np.log(middles), np.log(spectrum.values))))
