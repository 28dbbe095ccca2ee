"""The blocks of a series: long enough that their means are nearly independent."""

import math

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.workers import row_blocks, workers
from kbpipe.empirical.solvers.decomposition import Decomposition, Problem
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS
from kbpipe.empirical.units import Units

#: How many of the leading components are examined.
_EXAMINED = 10
#: The share of a variance that the blocks may miss.
_MISSED = 0.1
#: A series too short for its memory still gets this many blocks, and a flag.
_LEAST_BLOCKS = 4


def series_units(problem: Problem, found: Decomposition, series: bool | int) -> Units:
    if series is not True:
        return Units.of_series(problem.n, series)
    count = min(problem.top + 1, _EXAMINED)

    def leading(block: slice) -> Array:
        return found.training_scores(block)[0][:, :count].copy()

    with workers() as team:
        scores = np.vstack(list(team.map(leading, row_blocks(problem.n, BLOCK_ROWS), "memory")))
    return Units.of_series(problem.n, block_length(scores))


def block_length(scores: Array) -> int:
    """From the longest memory among the scores' squares and the products of neighbours."""
    n, count = scores.shape
    pairs = [(j, k) for j in range(count) for k in range(j, min(j + 2, count))]
    longest = max(memory(scores[:, j] * scores[:, k]) for j, k in pairs)
    # The second length gives the variance its least mean squared error, and grows with n.
    length = max(longest / _MISSED, (n * longest**2) ** (1 / 3))
    return max(min(math.ceil(length), n // _LEAST_BLOCKS), 1)


def memory(values: Array) -> float:
    """Σ|h|·ρ_h / Σρ_h over the lags h. Blocks of L rows miss memory/L of the mean's variance."""
    n, largest = len(values), abs(values).max()
    if np.ptp(values) <= 1e-6 * largest:
        return 0.0
    size = 1 << (3 * n // 2).bit_length()
    power = abs(np.fft.rfft((values - values.mean()) / largest, size)) ** 2
    covariances = np.fft.irfft(power, size)[: n // 2 + 1]
    # Once two neighbouring lags no longer sum to more than 0, the rest is taken for noise.
    ended = np.append(covariances[1:-1] + covariances[2:] <= 0, True)
    correlations = np.maximum(covariances[1 : ended.argmax() + 1] / covariances[0], 0)
    lags = np.arange(1, len(correlations) + 1)
    return float(2 * lags @ correlations / (1 + 2 * correlations.sum()))
