"""Bounds that need only K. docs/sharper-bounds.md has the proofs."""

import numpy as np

from kbpipe.base.arrays import TINY, Array
from kbpipe.base.optimise import last_valid, minimise_each
from kbpipe.base.tail_inequalities import bernoulli_divergence, log_expm1_exp, log_log1p_exp
from kbpipe.known.bounds.base import Direct, Ends, need_consistent_diagonal_bound
from kbpipe.known.bounds.blocks import blocks_from, in_chunks
from kbpipe.known.kernels.base import Kernel

_OUTWARD = 1e-12


def chernoff(kernel: Kernel, n: float, delta: float, i: Array) -> Ends:
    values = kernel.spectrum.values(i)
    lower = lower_limit(kernel, n, delta / 2, i)
    upper = upper_limit(kernel, n, delta / 2, i)
    return Ends.between(values, lower, upper, kernel.spectrum.errors(i))


def lower_limit(kernel: Kernel, n: float, level: float, i: Array) -> Array:
    bound = need_consistent_diagonal_bound(kernel)
    share = np.minimum(kernel.spectrum.below.values(i) / bound, 1)
    needed = (np.log(i) - np.log(level)) / n
    found = last_valid(lambda a: bernoulli_divergence(a, share) >= needed, 0 * share, share)
    return bound * found * (1 - _OUTWARD)


def upper_limit(kernel: Kernel, n: float, level: float, i: Array) -> Array:
    bound = need_consistent_diagonal_bound(kernel)
    logs = in_chunks(lambda part: _log_upper(kernel, n, level, part, bound), kernel, i, -np.inf)
    limits = bound * np.exp(np.minimum(logs, -np.log(i)) + _OUTWARD)
    return np.where(logs > -np.inf, np.maximum(limits, TINY), 0.0)


def _log_upper(kernel: Kernel, n: float, level: float, i: Array, bound: float) -> Array:
    """min over R of log1p(Σ_{j≥i} expm1(n·λ_j·expm1(R)) / level) / (nR), with K = 1."""
    spectrum = kernel.spectrum.above
    first, _, end = blocks_from(spectrum, i)
    first = np.append(first, end[:, None] + 1, axis=1)
    # Terms far below λ_i form one last block. Within a block expm1(cλ)/λ is largest at its start.
    logs = spectrum.log_values(first) - np.log(bound)
    width = int((logs > logs[:, :1] - 30).any(axis=0).sum())
    first, logs = first[:, : width + 1], logs[:, : width + 1]
    log_from = spectrum.log_tail(first - 1) - np.log(bound)
    masses = np.exp(log_from - log_from[:, :1])
    # A difference of tails can cancel, so it is widened, and capped by the block's own bound.
    capped = np.diff(first) * np.exp(logs[:, :-1] - log_from[:, :1])
    masses[:, :-1] = np.minimum(masses[:, :-1] * (1 + 1e-10) - masses[:, 1:], capped)

    def loss(log_rate: Array) -> Array:
        log_gain = np.log(n) + log_expm1_exp(log_rate)
        exponents = np.maximum(log_gain[:, None] + logs, -30)
        growth = log_expm1_exp(exponents) - exponents
        total = np.log((masses * np.exp(growth - growth[:, :1])).sum(axis=1)) + growth[:, 0]
        log_mean = total + log_gain + log_from[:, 0]
        return log_log1p_exp(log_mean - np.log(level)) - np.log(n) - log_rate

    # For a tiny tail the best R is small; for a large one it is near log(1/λ_i). Try both.
    top = np.log(np.maximum(-logs[:, 0], 0) + 10)
    return np.minimum(
        minimise_each(loss, -22, 1, len(i), 18), minimise_each(loss, 0, top, len(i), 12)
    )


CHERNOFF = Direct(chernoff, spends="each side")
