"""Fully relative bounds from the matrix Chernoff bound. docs/sharper-bounds.md has the proofs.

Every trial value t gives a valid end, so the search over t affects only the tightness.
"""

import numpy as np

from kbpipe.base.arrays import TINY, Array, quiet_exp
from kbpipe.base.errors import NotApplicable
from kbpipe.base.optimise import minimise_each
from kbpipe.known.bounds import chernoff
from kbpipe.known.bounds.base import Direct, Ends
from kbpipe.known.bounds.blocks import blocks_from, in_chunks
from kbpipe.known.kernels.base import Kernel

_OUTWARD = 1e-12
#: Keeps w·log w finite for terms that have underflowed. A larger m_j is always allowed.
_SMALLEST_WEIGHT = 1e-250
_LARGEST_SUP = 1e100


def relative(kernel: Kernel, n: float, delta: float, i: Array) -> Ends:
    values = kernel.spectrum.values(i)
    lower = lower_limit(kernel, n, delta / 2, i)
    return Ends.between(values, lower, upper_limit(kernel, n, delta / 2, i))


def need_squared_sup(kernel: Kernel, j: Array) -> Array:
    sups = kernel.squared_sup(j)
    if sups is None:
        raise NotApplicable("needs bounds m_j on the eigenfunctions (eigenfunction_bound)")
    return sups


def lower_limit(kernel: Kernel, n: float, level: float, i: Array) -> Array:
    """a with P(l_i < a) ≤ level."""
    ratios = in_chunks(lambda part: _lower_ratio(kernel, n, level, part), kernel, i, 0.0)
    return kernel.spectrum.values(i) * ratios * (1 - _OUTWARD)


def upper_limit(kernel: Kernel, n: float, level: float, i: Array) -> Array:
    """b with P(l_i > b) ≤ level."""
    need_squared_sup(kernel, np.array([1]))
    if kernel.spectrum.terms is None and kernel.eigenfunction_bound is None:
        return chernoff.upper_limit(kernel, n, level, i)
    logs = in_chunks(lambda part: _log_upper(kernel, n, level, part), kernel, i, -np.inf)
    return np.where(logs > -np.inf, np.maximum(quiet_exp(logs + _OUTWARD), TINY), 0.0)


def _cost(weights: Array, counts: Array, level: float) -> tuple[Array, Array]:
    """Σ w_j·log(1/δ_j) with δ_j = level·w_j/Σw, and each log(1/δ_j)."""
    counted = weights * counts
    surprises = np.log(counted.sum(axis=1, keepdims=True)) - np.log(level) - np.log(weights)
    return np.einsum("ij,ij->i", counted, surprises), surprises


def _lower_ratio(kernel: Kernel, n: float, level: float, i: Array) -> Array:
    j = np.arange(1, i.max() + 1)
    # Past this size a sup forces the end to 0 anyway.
    sups = np.minimum(need_squared_sup(kernel, j), _LARGEST_SUP)
    inside = (j <= i[:, None]).astype(float)
    logs = kernel.spectrum.log_values(j)
    shrink = np.exp(np.minimum(logs[i - 1, None] - logs, 0))
    joint = kernel.squared_sum_sup(i)
    overlap = 0 if joint is None else np.maximum(inside @ sups - np.minimum(joint, _LARGEST_SUP), 0)
    hopeless = inside @ sups >= _LARGEST_SUP

    def loss(log_odds: Array) -> Array:
        t = 1 / (1 + np.exp(-log_odds))
        margins = 1 - t[:, None] * shrink
        cost, surprises = _cost(sups / margins, inside, level)
        # The part of the weights that all terms share needs only the sup of the sum.
        common = np.where(inside > 0, surprises / margins, np.inf).min(axis=1)
        load = np.maximum(cost - common * overlap, 1e-300) / n
        feasible = np.minimum(load, 1 - 1e-16)
        return np.where(load < 1, t * feasible / np.log1p(-feasible), np.log(load) + t)

    return np.where(hopeless, 0.0, np.maximum(-minimise_each(loss, -12, 25, len(i)), 0))


def _log_upper(kernel: Kernel, n: float, level: float, i: Array) -> Array:
    spectrum = kernel.spectrum
    first, counts, end = blocks_from(spectrum, i)
    log_lead = spectrum.log_values(i)
    log_shrink = np.minimum(spectrum.log_values(first) - log_lead[:, None], 0)
    if spectrum.terms is None:
        assert kernel.eigenfunction_bound is not None
        log_square = 2 * np.log(kernel.eigenfunction_bound)
        log_sups = np.where(counts == 1, np.log(need_squared_sup(kernel, first)), log_square)
        log_rest = log_square + spectrum.log_tail(end)
    else:
        log_sups, log_rest = np.log(need_squared_sup(kernel, first)), np.full(len(i), -np.inf)
        if kernel.diagonal_bound is not None:  # Lemma 9, for an m_j that has overflowed
            log_sups = np.minimum(
                log_sups, np.log(kernel.diagonal_bound) - spectrum.log_values(first)
            )
    # Weights are relative to the largest, since m_j can pass the range of doubles.
    log_scale = np.where(counts > 0, log_sups + log_shrink, -np.inf).max(axis=1)
    scaled = np.exp(np.minimum(log_sups + log_shrink - log_scale[:, None], 0))
    used = (scaled * counts > 1e-30).any(axis=0)
    width = np.flatnonzero(used)[-1] + 1
    # Terms too small to matter leave the block, and are added to the end whole, by Weyl.
    dropped = (scaled[:, width:] * counts[:, width:]).sum(axis=1) + _SMALLEST_WEIGHT
    log_rest = np.logaddexp(log_rest, log_lead + log_scale + np.log(dropped))
    scaled, counts = np.maximum(scaled[:, :width], _SMALLEST_WEIGHT), counts[:, :width]
    gaps = -np.expm1(log_shrink[:, :width])

    def loss(log_excess: Array) -> Array:
        excess = np.exp(log_excess)
        cost, _ = _cost(scaled / (gaps + excess[:, None]), counts, level)
        log_load = np.log(cost / n) + log_scale
        return np.log1p(excess) + log_load - np.log(np.logaddexp(0, log_load))

    return np.logaddexp(log_lead + minimise_each(loss, -25, 25, len(i)), log_rest)


RELATIVE = Direct(relative, spends="each side")
