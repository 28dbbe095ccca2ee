"""What forecasts and contrasts keep of the rows: subsamples of many sizes, or of a common one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from kbpipe.base.arrays import Array, ratio
from kbpipe.base.workers import Workers, workers
from kbpipe.empirical.answers.forecast.law import Dimensions
from kbpipe.empirical.answers.forecast.subsamples import Parts, Subsample, generator_for
from kbpipe.empirical.answers.leave_one_out import standard_error
from kbpipe.empirical.answers.ridge import RidgeFit
from kbpipe.empirical.intervals.moments import Moments
from kbpipe.empirical.sample import Sample

#: How many quarters rehearse, and the smallest fraction of the rows that a rehearsal reads.
_QUARTERS, _REHEARSED = 12, 16
#: The units of a common size, so that an eighth of it has two.
_LEAST_COMMON_UNITS = 16
#: The largest parts of which there are enough for a standard error.
_SPREAD_ROWS = 500


@dataclass(frozen=True)
class Ladder:
    """What the rows show under one reading of which of them belong together."""

    #: From all the rows that were read down to one unit, or two rows.
    steps: list[Parts]
    whole: Dimensions
    quarters: list[Dimensions]
    #: With a target: the standard error of the first step's least error, as a share of it.
    error_spread: float


@dataclass(frozen=True)
class Growth:
    """All that a forecast needs from the rows. It holds none, and depends on no question."""

    #: With the units as they were given; then, if there are twins, with those joined.
    ladders: list[Ladder]
    #: The flag that says why there is no ladder.
    refusal: str = ""


def measure_growth(sample: Sample, moments: Moments, fit: RidgeFit | None = None) -> Growth:
    """`sample` may be a random part of the rows that gave the moments."""
    if moments.indefinite:
        return Growth([], "not_positive")
    ridges, seed = fit.path["ridge"] if fit else None, sample.request.seed
    whole = Subsample.of(sample, moments)
    if whole.refusal:
        return Growth([], whole.refusal)
    # The one large solve gets all the threads, before they go to the small ones.
    if not whole.pairs[0].any():
        return Growth([], "noise")
    with workers() as team:
        if (plain := _ladder(whole, seed, ridges, whole.units.count, team)) is None:
            return Growth([], "too_few_rows")  # too few of them vary
        joined = whole.with_twins_joined()
        second = joined and _ladder(joined, seed, ridges, _REHEARSED, team)
    return Growth([plain, second] if second else [plain])


def _ladder(
    whole: Subsample, seed: int, ridges: Array | None, depth: int, team: Workers
) -> Ladder | None:
    """Down to one part in `depth`. None where the rows, or most quarters, do not vary."""
    total, quarter = whole.units.count, whole.n / 4
    divisors = np.outer(2.0 ** np.arange(12), [1, 1.5]).ravel()
    least = math.ceil(2 * total / whole.n)  # the units of two rows
    counts = np.unique(np.maximum(np.round(total / divisors[divisors <= depth]), least))[::-1]
    drawn = [whole, *islice(whole.drawn(quarter, generator_for(seed, quarter)), _QUARTERS)]
    seen, *quarters = team.map(Subsample.dimensions, drawn)
    varying = list(filter(None, quarters))
    if seen is None or 2 * len(varying) <= _QUARTERS:
        return None
    sizes = (counts * whole.n / total).tolist()
    steps = team.map(partial(Parts.of, whole, seed=seed, ridges=ridges), sizes)
    spread = math.nan
    if ridges is not None:
        errors = whole.errors(ridges)
        best = errors[np.nanargmin(errors.sum(axis=1))]
        spread = float(ratio(standard_error(best), best.sum()))
    return Ladder([step for step in steps if step.spectra], seen, varying, spread)


@dataclass(frozen=True)
class CommonSize:
    """Two samples at one number of rows. The lists are empty if that holds too few units."""

    rows: int
    #: For each side: parts of the nearest sizes that its units allow; none if it has that size.
    parts: list[list[Parts]]
    #: For each side: parts of two smaller sizes, for the standard error, and the rows read.
    smaller: list[list[Parts]]
    read: list[int]


def at_common_size(samples: Sequence[Sample], moments: Sequence[Moments]) -> CommonSize:
    """That of the smaller sample, unless both are past the budget and unequal."""
    wholes, seed = list(map(Subsample.of, samples, moments)), samples[0].request.seed
    sizes, held = [side.n for side in moments], min(whole.n for whole in wholes)
    rows = sizes[0] if sizes[0] == sizes[1] else held
    if any(held * whole.units.count < _LEAST_COMMON_UNITS * max(whole.n, 1) for whole in wholes):
        return CommonSize(rows, [], [], [])
    half = min(held / 2, _SPREAD_ROWS)

    def nearest(whole: Subsample, n: int) -> list[Parts]:
        units = rows * whole.units.count / whole.n
        counts = sorted({math.floor(units), math.ceil(units)}) if n != rows else []
        return [Parts.of(whole, count * whole.n / whole.units.count, seed) for count in counts]

    return CommonSize(
        rows,
        list(map(nearest, wholes, sizes)),
        [[Parts.of(whole, size, seed) for size in (half, half / 4)] for whole in wholes],
        [whole.n for whole in wholes],
    )
