"""Spectra that come in levels of equal eigenvalues, for kernels with a symmetry."""

import math

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.known.kernels.spectra import Levels

#: Levels are tabulated until they hold this many eigenvalues; counts stay exact in a double.
_MOST_TABULATED = 2.0**50


def tabulate(log_levels: Array, log_counts: Array) -> Levels:
    """The masses of the levels must be falling at the end of the list, and ever faster."""
    masses = log_levels + log_counts
    log_ratio = masses[-1] - masses[-2]
    beyond = masses[-1] + log_ratio - math.log(-math.expm1(log_ratio))
    end = int((np.logaddexp.accumulate(log_counts) <= math.log(_MOST_TABULATED)).sum())
    log_rest = float(np.logaddexp.reduce(np.append(masses[end:], beyond)))
    return Levels(log_levels[:end], np.exp(log_counts[:end]).round(), log_rest)


def log_binomials(levels: int, dim: int) -> Array:
    """log C(m + dim − 1, m) for m = 0, 1, …: how many ways `dim` whole numbers sum to m."""
    m = np.arange(levels)
    return sum((np.log1p(m / k) for k in range(1, dim)), np.zeros(levels))


def zonal_spectrum(beta: float, dim: int, log_trace: float) -> tuple[Levels, Array]:
    """The spectrum of a multiple of exp(β x·y) on the sphere of R^dim, and its multiplicities.

    Degree m has an eigenvalue proportional to I_{m+dim/2−1}(β). The ratios of those come from the
    backward recurrence, which can't underflow, and the trace gives the scale.
    """
    levels = int(6000 + 60 * math.sqrt(beta))
    ratios, ratio = np.ones(levels), 0.0
    for m in range(2 * levels, 0, -1):
        ratio = beta / (2 * m + dim - 2 + beta * ratio)
        if m < levels:
            ratios[m] = ratio
    log_levels = np.cumsum(np.log(ratios))
    degrees = np.arange(1, levels)
    log_counts = log_binomials(levels, dim - 1)
    log_counts[1:] += np.log((2 * degrees + dim - 2) / (degrees + dim - 2))
    log_levels += log_trace - np.logaddexp.reduce(log_levels + log_counts)
    return tabulate(log_levels, log_counts), np.exp(np.minimum(log_counts, 200)).round()
