"""How far the top q space may lie from the true one. See docs/approximate.md."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from kbpipe.base import limits
from kbpipe.base.arrays import Array, ratio
from kbpipe.base.workers import Workers, row_blocks, workers
from kbpipe.empirical.intervals.approximate import TOO_FEW, Approximation
from kbpipe.empirical.intervals.moments import Moments
from kbpipe.empirical.solvers.eigensystem import Eigensystem
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS

#: In degrees. Towards 45°, a tie that chance has pulled apart too often passes for a gap.
STABLE_ANGLE = 30.0
_LEAST_UNITS = 20
#: More units than this are pooled at random, which leaves the variance of their sum as it is.
_POOLS = 512
#: How many reweightings are drawn at each stretch. Stretched ones stand in for rare ones.
_DRAWS = {1.0: 399, 1.5: 99, 2.5: 49}
_DRAWS_AT_ONCE = 25
_MOST_REST_DIMENSIONS = 200


@dataclass(frozen=True)
class Angles:
    """In degrees, with a column for each q up to top or `limits.STABLE_CUT`."""

    #: By what factor each set of reweightings was exaggerated, rising from 1.
    stretches: list[float]
    #: For each stretch, how far each reweighting turned the top q space. Each column is sorted.
    draws: list[Array]
    #: How far the solver's own error may have turned it.
    numerical: Array


class Pools(NamedTuple):
    """Each pool's share of the sample, and its weighted sums of s and of ssᵀ for the scores s."""

    shares: Array
    sums: Array
    products: Array

    def operators(self, weights: Array, center: bool) -> Array:
        """The scores' matrix of second moments under each row of the pools' weights."""
        weights = weights / (weights @ self.shares)[:, None]
        matrices, means = np.tensordot(weights, self.products, 1), weights @ self.sums
        return matrices - means[:, :, None] * means[:, None] if center else matrices


class _Reweighting:
    """Draws weights for the pools, and finds how far they turn the top q spaces."""

    def __init__(self, moments: Moments, system: Eigensystem, stands_for: Array | None) -> None:
        sample = system.sample
        self.cuts, self._center = min(moments.top, limits.STABLE_CUT), sample.center
        kept = min(self.cuts + limits.NEIGHBOURS, moments.singles)
        # Two streams, so that the weights are the same whatever `top` is.
        self._generator, self._for_rest = np.random.default_rng(sample.request.seed).spawn(2)
        if stands_for is None:
            self._pools = _pooled(moments, system, kept, self._generator)
        else:
            self._pools = _weighted_pools(moments, system, stands_for, kept, self._generator)
        self._plain = self._pools.operators(np.ones((1, len(self._pools.shares))), self._center)
        self._leaks, self._dimensions = _leaks(moments, self.cuts, kept)
        self.numerical = _numerical(moments, self.cuts, system.vectors is None)

    def turned(self, stretch: float, count: int, wanted: Array, team: Workers) -> Array:
        """For `count` further draws. A cut that is not `wanted` gets 90°."""
        weights = self._generator.standard_exponential((count, len(self._pools.shares)))
        outside = self._for_rest.standard_normal((count, self._dimensions, self.cuts))
        outside *= stretch * np.sqrt(self._leaks / self._dimensions)

        def some(draws: slice) -> Array:
            moves = self._pools.operators(weights[draws], self._center) - self._plain
            vectors = np.linalg.eigh(self._plain + stretch * moves).eigenvectors
            return _largest_angles(vectors[:, :, ::-1][:, :, : self.cuts], outside[draws], wanted)

        return np.vstack(list(team.map(some, row_blocks(count, _DRAWS_AT_ONCE))))


def resampled_angles(
    moments: Moments, system: Eigensystem, stands_for: Array | None = None
) -> Angles:
    """`stands_for` weights single rows that are a sample of many more."""
    reweighting = _Reweighting(moments, system, stands_for)
    wanted = ~_unknown(moments)[: reweighting.cuts]
    with workers() as team:
        draws = [reweighting.turned(*turns, wanted, team) for turns in _DRAWS.items()]
    return Angles(list(_DRAWS), [np.sort(turns, axis=0) for turns in draws], reweighting.numerical)


def quick_safe_cuts(approximation: Approximation, system: Eigensystem) -> list[int]:
    """Those of `stability`. A cut is followed only until too many draws have turned it too far."""
    moments, count = approximation.moments, _DRAWS[1.0]
    beyond = _passing(count, _deviate(approximation))
    if beyond < 2:
        return safe_cuts(stability(approximation, resampled_angles(moments, system)))
    reweighting = _Reweighting(moments, system, None)
    wanted = ~(_unknown(moments) | _within_a_tie(approximation))[: reweighting.cuts]
    passed = np.zeros(reweighting.cuts, int)
    with workers() as team:
        for block in row_blocks(count, 2 * _DRAWS_AT_ONCE):
            if wanted.any():
                angles = reweighting.turned(1.0, block.stop - block.start, wanted, team)
                passed += np.sum(angles + reweighting.numerical >= STABLE_ANGLE, axis=0)
                wanted &= passed < min(beyond, count)
    return [int(q) for q in np.flatnonzero(wanted) + 1]


def _pooled(
    moments: Moments, system: Eigensystem, kept: int, generator: np.random.Generator
) -> Pools:
    sample = system.sample
    units = moments.units_of(sample)
    owners = generator.permutation(units.count) % _POOLS
    owners = owners if units.labels is None else owners[units.labels]
    members = np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners))[:-1])
    shares = sample.units.shares

    def reduce(rows: Array) -> tuple[float, Array, Array]:
        sums, products = np.zeros(kept), np.zeros((kept, kept))
        for block in row_blocks(len(rows), BLOCK_ROWS):
            roots = np.sqrt(shares[rows[block]])
            scores = system.training_scores(rows[block])[0][:, :kept] * roots[:, None]
            sums += roots @ scores
            products += scores.T @ scores
        return shares[rows].sum(), sums, products

    def several(pools: slice) -> list[tuple[float, Array, Array]]:
        return [reduce(rows) for rows in members[pools]]

    # Small pools go together, since a thread's task costs more than they do.
    tasks = row_blocks(len(members), BLOCK_ROWS * len(members) // sample.n + 1)
    with workers() as team:
        parts = [pool for part in team.map(several, tasks, "stability") for pool in part]
    return Pools(*map(np.array, zip(*parts, strict=True)))


def _weighted_pools(
    moments: Moments,
    system: Eigensystem,
    stands_for: Array,
    kept: int,
    generator: np.random.Generator,
) -> Pools:
    """They sum to the exact operator, and vary about it as pools of all the n rows would.

    A row that stands for the share p of them enters with a random sign and the weight √(p/n).
    """
    shares = stands_for / stands_for.sum()
    weights = np.sqrt(shares / moments.n) * generator.choice([-1.0, 1.0], len(shares))
    operator = np.diag(moments.values[:kept])
    sums, products = [], []
    for rows in np.array_split(generator.permutation(len(shares)), min(_POOLS, len(shares))):
        scores = system.training_scores(rows)[0][:, :kept]
        sums.append(weights[rows] @ scores)
        products.append((scores.T * weights[rows]) @ scores - weights[rows].sum() * operator)
    count = len(sums)
    spread = products - np.mean(products, axis=0)
    return Pools(np.full(count, 1 / count), sums - np.mean(sums, axis=0), operator / count + spread)


def _leaks(moments: Moments, cuts: int, kept: int) -> tuple[Array, int]:
    """To first order, each component's mean squared turn towards those that are not kept.

    Also among how many directions, at least, that turn is spread.
    """
    values, last = moments.values, moments.values[moments.edges[-1] - 1]
    # The part without scores is placed as near as it can lie.
    levels = np.append(moments.band_values[kept:-1], max(last, 0))
    gaps = np.maximum(values[:cuts, None] - levels, moments.rounding)
    couplings = np.maximum(moments.cross[:cuts, kept:], 0) / moments.units
    leaks = np.minimum(ratio(couplings, gaps**2).sum(axis=1), 1)
    spread = ratio(moments.means[kept:].sum(), values[kept - 1])
    return leaks, int(np.clip(spread, 1, _MOST_REST_DIMENSIONS))


def _largest_angles(vectors: Array, outside: Array, wanted: Array) -> Array:
    """For each draw and wanted q, between the first q vectors and the first q axes.

    `outside` holds the vectors' further coordinates, along the directions that are not kept.
    """
    leaked = outside.mT @ outside
    squared_sines = np.ones((len(vectors), vectors.shape[2]))
    for q in np.flatnonzero(wanted) + 1:
        beyond = vectors[:, q:, :q]
        squared_sines[:, q - 1] = np.linalg.eigvalsh(beyond.mT @ beyond + leaked[:, :q, :q])[:, -1]
    return _degrees(np.sqrt(np.maximum(squared_sines, 0)))


def _numerical(moments: Moments, cuts: int, projected: bool) -> Array:
    """By Davis and Kahan's theorem. A solver that has `projected` the features also tilts them."""
    values, errors = moments.values[:cuts], moments.errors[:cuts]
    following = np.append(moments.values + moments.errors, 0)[1 : cuts + 1]
    gaps = values[:, None] - following
    sines = np.triu(np.where(gaps > 0, ratio(errors[:, None], gaps), 1)).max(axis=0)
    return _degrees(sines) + projected * _degrees(np.sqrt(ratio(errors, values)))


def _degrees(sines: Array) -> Array:
    return np.degrees(np.arcsin(np.minimum(sines, 1)))


def stability(approximation: Approximation, angles: Angles) -> pd.DataFrame:
    """The angle is null where reweighting can say nothing of it."""
    moments, cuts = approximation.moments, len(angles.numerical)
    angle = np.full(moments.top, np.nan)
    angle[:cuts] = np.minimum(_upper_point(angles, _deviate(approximation)) + angles.numerical, 90)
    angle[_unknown(moments)] = np.nan
    stable = (angle < STABLE_ANGLE) & ~_within_a_tie(approximation)
    return pd.DataFrame({"q": np.arange(1, moments.top + 1), "angle": angle, "stable": stable})


def _within_a_tie(approximation: Approximation) -> Array:
    """Chance can pull equal eigenvalues far enough apart for the angle to look small."""
    return np.asarray(approximation.ties()[1, : approximation.moments.top] > 0)


def _unknown(moments: Moments) -> Array:
    """No reweighting leaves the span of the sample, so few rows make a space look steady."""
    flags = Approximation(moments).flags()[: moments.top]
    flagged = [bool(re.search(f"{TOO_FEW}|noise|negative", flag)) for flag in flags]
    return np.array(flagged) | (moments.units < _LEAST_UNITS)


def _deviate(approximation: Approximation) -> float:
    return approximation.quantile(
        approximation.delta / min(approximation.indices, limits.STABLE_CUT)
    )


def _passing(draws: int, deviate: float) -> int:
    """How many of the draws stand for a normal variable's passing ± this deviate."""
    return math.floor((draws + 1) * math.erfc(deviate / math.sqrt(2)))


def _upper_point(angles: Angles, deviate: float) -> Array:
    """The angle that is passed as rarely as a normal variable passes ± this deviate."""
    point = np.zeros(len(angles.numerical))
    for stretch, draws in zip(angles.stretches, angles.draws, strict=True):
        beyond = _passing(len(draws), deviate / stretch)
        point = np.maximum(point, draws[-np.clip(beyond, 1, len(draws))])
        if beyond >= 2:
            return point
    return np.full(len(point), 90.0)


def safe_cuts(table: pd.DataFrame) -> list[int]:
    return [int(q) for q in table.q[table.stable]]
