"""Centred kernel alignment (CKA) of paired rows, without its bias. docs/approximate.md derives it.

The plain CKA counts each item against itself, which makes any two wide tables look alike. Here
every sum is over different independent units.
"""

import math
from collections.abc import Sequence

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.limits import ALIGNED_ROWS
from kbpipe.empirical.answers.components import Estimate
from kbpipe.empirical.sample import Sample
from kbpipe.empirical.units import Batch, Units, within_rows

_LEAST_UNITS, _FEW_UNITS = 4, 20
#: The interval is in doubt if fewer units than this carry either side's own sum.
_CARRYING_UNITS = 10
_POWER_STEPS = 12


def alignment(samples: Sequence[Sample], units: Units, quantile: float, heavy: bool) -> Estimate:
    """`heavy` where a side's own spectrum has shown heavy tails."""
    if units.count < _LEAST_UNITS:
        return Estimate(math.nan, flag="too_few_rows")
    batch = _batch(units, samples[0].request.seed)
    first, second = (_apart(sample, batch) for sample in samples)
    pairs = (first, second), (first, first), (second, second)
    (cross, *own), influences = zip(*(_hsic(*pair, batch) for pair in pairs), strict=True)
    if min(own) <= 0:
        return Estimate(math.nan, flag="noise")
    scale = math.sqrt(own[0] * own[1])
    value = float(np.clip(cross / scale, -1, 1))
    of_own = [influence / total for influence, total in zip(influences[1:], own, strict=True)]
    influence = influences[0] / scale - value / 2 * (of_own[0] + of_own[1])
    error = float(influence.std(ddof=1)) / math.sqrt(batch.count)
    middle, slope = math.atanh(value * (1 - 1e-12)), max(1 - value**2, 1e-12)
    reach = quantile * error
    # A larger alignment would have a larger variance, so a low estimate looks too sure. Half of
    # the most that it can gain is allowed for.
    growth = quantile**2 / 4 * slope * _variance_slope(first * second, batch) / scale
    lower = math.tanh(middle - reach / slope)
    upper = max(math.tanh(middle + (growth + math.hypot(growth, reach)) / slope), value, 0)
    carried = min(part.sum() ** 2 / (part @ part) for part in of_own)
    heavy |= carried < _CARRYING_UNITS
    doubts = {"few_units": batch.count < _FEW_UNITS, "heavy_tails": heavy}
    flag = ", ".join(name for name, raised in doubts.items() if raised)
    return Estimate(value, min(lower, value), upper, flag=flag)


def _batch(units: Units, seed: int) -> Batch:
    """All the rows, or some of random units."""
    generator = np.random.default_rng([seed, *b"alignment"])
    chosen = np.sort(generator.permutation(units.count)[:ALIGNED_ROWS])
    batch = units.batch(chosen)
    return (
        batch if len(np.asarray(batch.rows)) <= ALIGNED_ROWS else within_rows(batch, ALIGNED_ROWS)
    )


def _apart(sample: Sample, batch: Batch) -> Array:
    """The kernel matrix, with 0 within each unit, and centred on its other entries.

    No sum below changes with the centring, which keeps them from cancelling.
    """
    kernel, positions, m = sample.kernel, np.asarray(batch.rows), batch.count
    rows = sample.rows[np.ix_(positions, positions) if kernel.is_matrix else positions]
    matrix = kernel.entries(rows, rows)
    owners = np.arange(m) if batch.sizes is None else np.repeat(np.arange(m), batch.sizes)
    same, size = owners[:, None] == owners, abs(matrix).max()
    matrix[same] = 0
    sums = batch.means(matrix).sum(axis=0)
    effects = (sums - batch.means(sums).sum() / (2 * (m - 1))) / (m - 2)
    matrix -= effects
    matrix -= effects[:, None]
    matrix[same] = 0
    # What is left of a constant kernel, or of the identity, is rounding.
    return matrix * (abs(matrix).max() > 1e-12 * size) / (size or 1)


def _hsic(first: Array, second: Array, batch: Batch) -> tuple[float, Array]:
    """The unbiased squared norm of the cross-covariance, and each unit's influence on it."""
    m = batch.count
    by_unit = batch.means(batch.means(first * second).sum(axis=0))
    to_units = batch.means(first).T, batch.means(second).T
    between = batch.means(to_units[0]), batch.means(to_units[1])
    sums = [side.sum(axis=1) for side in to_units]
    totals = [side.sum(axis=1) for side in between]
    triples = batch.means(sums[0] * sums[1] - np.vecdot(*to_units)).sum()
    quadruples = totals[0].sum() * totals[1].sum() - 4 * totals[0] @ totals[1]
    quadruples += 2 * np.vecdot(*between).sum()
    value = by_unit.sum() / math.perm(m, 2) - 2 * triples / math.perm(m, 3)
    return float(value + quadruples / math.perm(m, 4)), 2 * by_unit / (m - 3)


def _variance_slope(products: Array, batch: Batch) -> float:
    """The most that the variance of `_hsic` gains, over the gain in its value.

    That is 4/m times the top eigenvalue of the covariance of the products of features.
    """
    matrix, m = batch.means(batch.means(products).T), batch.count
    vector, length = np.random.default_rng(0).standard_normal(m), 0.0
    for _ in range(_POWER_STEPS):
        vector = matrix @ (vector - vector.mean())
        vector -= vector.mean()
        length = float(np.linalg.norm(vector))
        vector /= length or 1
    return 4 * length / m**2
