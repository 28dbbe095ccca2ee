"""The choice of the truncation point r."""

import math
from collections.abc import Callable

import numpy as np

from kbpipe.base.arrays import Array, quiet_exp
from kbpipe.base.errors import NotApplicable
from kbpipe.known.bounds.base import Terms, Truncated
from kbpipe.known.kernels.base import Kernel

_LOOKUP_SIZE = 16_384
_INDICES_AT_ONCE = 1024


def largest_r(kernel: Kernel, n: float) -> int:
    """Past the last term E has reached its floor and C only grows, so one more r is enough."""
    spectrum = kernel.spectrum
    return int(min(n, spectrum.known, (spectrum.terms or math.inf) + 1, 2**53))


def log_error(log_values: Array, log_relative: Array, log_absolute: Array) -> Array:
    """log(λ_i·C + E). Where λ_i is exactly 0, so is its term, even if C is infinite."""
    return np.logaddexp(log_values + np.where(log_values > -np.inf, log_relative, 0), log_absolute)


def error_at(kernel: Kernel, i: Array, terms: Terms) -> Array:
    logs = log_error(kernel.spectrum.above.log_values(i), terms.log_relative, terms.log_absolute)
    return quiet_exp(logs) + terms.constant + kernel.spectrum.errors(i)


def best_r(kernel: Kernel, bound: Truncated, n: float, delta: float, i: Array) -> Array:
    """The smallest r in 1…n that minimises the bound, for each index."""
    last = largest_r(kernel, n)
    table = bound.terms(kernel, n, delta, np.arange(1.0, min(last, _LOOKUP_SIZE) + 1))

    def terms(r: Array) -> tuple[Array, Array]:
        inside = np.minimum(r, len(table.log_relative)) - 1
        relative, absolute = table.log_relative[inside], table.log_absolute[inside]
        if (far := r > _LOOKUP_SIZE).any():
            distinct, place = np.unique(r[far], return_inverse=True)
            computed = bound.terms(kernel, n, delta, distinct.astype(float))
            relative[far], absolute[far] = computed[0][place], computed[1][place]
        return relative, absolute

    logs = kernel.spectrum.log_values(i)
    starts = range(0, len(i), _INDICES_AT_ONCE)
    return np.concatenate([_minimise(terms, logs[s : s + _INDICES_AT_ONCE], last) for s in starts])


def _minimise(terms: Callable[[Array], tuple[Array, Array]], logs: Array, last: int) -> Array:
    """Branch and bound: as C rises and E falls, no r in [a, b] does better than λ·C(a) + E(b)."""
    owner = np.arange(len(logs))
    low, high = np.ones_like(owner), np.full_like(owner, last)
    best, chosen = np.full(len(logs), np.inf), np.full_like(owner, last)
    while owner.size:
        middle = (low + high) // 2
        value = log_error(logs[owner], *terms(middle))
        improved = best.copy()
        np.minimum.at(improved, owner, value)
        chosen[improved < best] = last
        reached = value == improved[owner]
        np.minimum.at(chosen, owner[reached], middle[reached])
        best = improved

        owner = np.append(owner, owner)
        low, high = np.append(low, middle + 1), np.append(middle - 1, high)
        filled = low <= high
        owner, low, high = owner[filled], low[filled], high[filled]
        floor = log_error(logs[owner], terms(low)[0], terms(high)[1])
        live = (floor < best[owner]) | ((floor == best[owner]) & (low < chosen[owner]))
        owner, low, high = owner[live], low[live], high[live]
    return chosen


def r_by_n(kernel: Kernel, bound: Truncated, n: float) -> int:
    """The growth law of the paper's Table 1 or 2, rounded."""
    if kernel.spectrum.law is None:
        raise NotApplicable("r: by_n needs a polynomial or exponential decay law")
    decay, rate = kernel.spectrum.law
    if decay == "polynomial":
        r = n ** (1 / (bound.growth_offset + bound.growth_slope * rate))
    else:
        r = math.log(n) / (bound.growth_slope * rate)
    return max(1, min(round(r), largest_r(kernel, n)))
