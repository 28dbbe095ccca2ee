"""The leading components: their share of the variance, how many to trust, and the rows needed.

A sample's own share is too high on average, since its directions were fitted to it. The share of
held-out rows along other rows' directions is too low, since no directions beat the true ones.
docs/approximate.md has the method.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array, ratio
from kbpipe.base.errors import InputError
from kbpipe.base.optimise import smallest_size
from kbpipe.base.workers import row_blocks, workers
from kbpipe.empirical.intervals.approximate import IN_DOUBT, TOO_FEW, Approximation
from kbpipe.empirical.intervals.moments import Moments
from kbpipe.empirical.intervals.split.directions import pilot_directions
from kbpipe.empirical.solvers.eigensystem import Eigensystem
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS
from kbpipe.empirical.units import fitted_rows, within_rows

#: The held-out rows are cut to about this many scores.
_HELD_SCORES = 2_000_000
_LEAST_HELD_ROWS = 2_000


class Estimate(float):
    """A number with the ends `lower` and `upper`. It unpacks as (value, lower, upper).

    Where the ends are for the population, `estimate` is the value without its bias, and elsewhere
    it is the value.
    """

    lower: float
    upper: float
    estimate: float
    #: Any reasons to doubt the ends.
    flag: str

    def __new__(
        cls,
        value: float,
        lower: float = math.nan,
        upper: float = math.nan,
        estimate: float | None = None,
        flag: str = "",
    ) -> Self:
        number = super().__new__(cls, value)
        number.lower, number.upper = float(lower), float(upper)
        number.estimate = float(value if estimate is None else estimate)
        number.flag = flag
        return number

    @property
    def value(self) -> float:
        return float(self)

    def __iter__(self) -> Iterator[float]:
        return iter((self.value, self.lower, self.upper))

    def __repr__(self) -> str:
        flag = f" ({self.flag})" if self.flag else ""
        corrected = "" if self.estimate == self.value else f"; population about {self.estimate:.4g}"
        return f"{self.value:.4g}{corrected} [{self.lower:.4g}, {self.upper:.4g}]{flag}"


@dataclass(frozen=True)
class Overfit:
    """For each q with scores: how far the held-out share lies below the sample's own."""

    gaps: Array
    #: The standard errors of the gaps, and of the held-out shares.
    gap_errors: Array
    errors: Array

    def most(self, quantile: float) -> Array:
        """The upper ends of the gaps."""
        return np.maximum(self.gaps + quantile * self.gap_errors, 0)


def _own_shares(moments: Moments, count: int) -> tuple[Array, Array]:
    """The sample's share for each q up to `count`, and its standard error."""
    shares = ratio(np.cumsum(moments.values[:count]), np.array(moments.trace))
    weights = np.tri(count, len(moments.means)) - shares[:, None]
    variances = np.vecdot(weights @ moments.products, weights) - (weights @ moments.means) ** 2
    errors = np.sqrt(np.maximum(variances, 0) / max(moments.units - 1, 1))
    return shares, ratio(errors, np.array(moments.trace))


def measure_overfit(
    moments: Moments, system: Eigensystem, stands_for: Array | None = None
) -> Overfit:
    """`stands_for` weights single rows that are a sample of many more."""
    sample, count = system.sample, moments.singles
    units = moments.units_of(sample)
    if units.count < 4:
        return Overfit(np.ones(count), *np.zeros((2, count)))
    order = np.random.default_rng([sample.request.seed, *b"overfit"]).permutation(units.count)
    most_fitted = fitted_rows(sample.kernel.is_matrix)
    most_held = max(_HELD_SCORES // count, _LEAST_HELD_ROWS)
    first, second = np.split(order, [min(units.count // 2, most_fitted)])
    first, second = np.sort(first), np.sort(second[:most_held])
    fitted = within_rows(units.batch(first), most_fitted)
    held = within_rows(units.batch(second), most_held)
    weights = np.ones(units.count) if stands_for is None else stands_for
    shares, held_shares = (weights[half] / weights[half].sum() for half in (first, second))

    def scored(block: slice) -> Array:
        """Along the whole sample's directions, along those of the fitted half, and k(x,x)."""
        rows = np.asarray(held.rows)[block]
        (whole, diagonal), other = system.training_scores(rows), directions.scores(sample, rows)[0]
        other = np.pad(other, ((0, 0), (0, count - other.shape[1])))
        return np.column_stack([whole[:, :count], other, diagonal])

    with workers() as team:
        rows, size = np.asarray(fitted.rows), len(np.asarray(held.rows))
        directions = pilot_directions(sample, rows, fitted.shared_out(shares), count, team)
        table = np.vstack(list(team.map(scored, row_blocks(size, BLOCK_ROWS), "held out")))
    scores, lengths = table[:, :-1], held.means(table[:, -1])[:, None]
    scores -= held.shared_out(held_shares) @ scores * sample.center
    whole, other = (np.cumsum(part, axis=1) for part in np.hsplit(held.means(scores**2), 2))
    total = held_shares @ lengths

    def share_and_influence(squares: Array) -> tuple[Array, Array]:
        share = ratio(held_shares @ squares, total)
        return share, ratio(squares - share * lengths, total)

    (plain, on_plain), (gaps, on_gaps) = map(share_and_influence, (other, whole - other))
    in_sample, errors = _own_shares(moments, count)
    of_plain, of_gaps = held_shares**2 @ on_plain**2, held_shares**2 @ on_gaps**2
    covariances = held_shares @ (on_gaps * (on_gaps + on_plain)) / moments.units
    paired = np.maximum(errors**2 + of_gaps - 2 * covariances, 0)
    # Where both sets of directions agree, their difference on the same rows has less noise.
    chosen = np.where(
        paired < of_plain, [gaps, of_gaps, paired], [in_sample - plain, of_plain, of_plain]
    )
    return Overfit(chosen[0], *np.sqrt(chosen[1:]))


def variance_share(approximation: Approximation, overfit: Overfit, q: int) -> Estimate:
    moments = approximation.moments
    q, trace = moments.checked_index("q", q), moments.checked_trace()
    share, error = (float(by_q[-1]) for by_q in _own_shares(moments, q))
    quantile = approximation.quantile(approximation.delta)
    numerical = (moments.errors[:q].sum() + share * moments.trace_excess) / trace
    luckiest = approximation.quantiles_below(approximation.delta)[q - 1]
    below = max(overfit.gaps[q - 1] + quantile * overfit.errors[q - 1], luckiest * error)
    lower, upper = np.clip([share - below - numerical, share + quantile * error + numerical], 0, 1)
    population_trace = trace + moments.centring.sum() / moments.units
    estimate = np.nansum(approximation.estimates[:q]) / population_trace
    estimate = np.clip(estimate, share - max(overfit.gaps[q - 1], 0), share)
    raised = ", ".join(approximation.flags()[:q]).split(", ")
    flag = ", ".join(name for name in IN_DOUBT.split("|") if name in raised)
    return Estimate(min(share, 1), lower, upper, np.clip(estimate, lower, upper), flag)


def resolved_components(table: pd.DataFrame) -> int:
    return int((table.resolved & ~table.flag.str.contains(TOO_FEW)).cummin().sum())


def rows_needed(
    approximation: Approximation,
    i: int,
    precision: float,
    guaranteed_ends: Callable[[int], Array] | None = None,
) -> float:
    """`guaranteed_ends` gives those to expect from so many rows. Else it plans for the others."""
    k = approximation.moments.checked_index("i", i) - 1
    if not 0 < precision < 1:
        raise InputError(f"precision: must lie strictly between 0 and 1, not {precision!r}")
    if approximation.noise[k]:
        return math.inf
    if guaranteed_ends is None:
        return max(_rows_for_approximate(approximation, k, precision), i + 1)

    def excess(n: int) -> float:
        return float(abs(guaranteed_ends(n) / approximation.values[k] - 1).max() / precision)

    return smallest_size(excess, least=i, slack=0.01)


def _rows_for_approximate(approximation: Approximation, k: int, precision: float) -> float:
    """The interval says how far l may be from λ now, and that distance shrinks with the rows.

    It is taken between the square roots, where a tie's spread falls exactly as 1/√n by the
    Marchenko–Pastur law, as the sampling error does. A bias outside a tie falls as 1/n.
    """
    n, value = approximation.moments.n, approximation.values[k]
    ends = approximation.interval(approximation.delta / approximation.indices)
    lower, upper = ends[0][k] + approximation.errors[k], ends[1][k] - approximation.errors[k]
    if not ends[0][k] > 0:
        return math.inf
    bias = math.sqrt(value / approximation.estimates[k]) - 1
    bias *= not approximation.ties()[:, k].any()
    sides = (
        (math.sqrt(value / lower) - 1, bias, math.sqrt(1 + precision) - 1),
        (1 - math.sqrt(value / max(upper, lower)), -bias, 1 - (1 + precision) ** -0.5),
    )

    def rows(distance: float, lasting: float, wanted: float) -> float:
        """Solves spread·x + lasting·x² = wanted, for x = √(n/rows)."""
        spread, lasting = max(distance - lasting, 0), max(lasting, 0)
        return n * ((spread + math.sqrt(spread**2 + 4 * lasting * wanted)) / (2 * wanted)) ** 2

    return math.ceil(max(rows(*side) for side in sides))
