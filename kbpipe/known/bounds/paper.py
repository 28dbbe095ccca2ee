"""The bounds of Braun (2006), in logarithms. docs/theory.md states them."""

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import NotApplicable
from kbpipe.known.bounds.base import (
    Direct,
    Ends,
    Terms,
    Truncated,
    need_diagonal_bound,
    need_eigenfunction_bound,
)
from kbpipe.known.kernels.base import Kernel


def bounded_eigenfunctions(kernel: Kernel, n: float, delta: float, r: Array) -> Terms:
    """Theorem 3."""
    log_square = 2 * np.log(need_eigenfunction_bound(kernel))
    union = np.log(r * (r + 1.0)) - np.log(delta)
    return Terms(
        log_square + np.log(r * np.sqrt(2 / n * union)),
        _log_sum(kernel.spectrum.log_values(r), log_square + kernel.spectrum.log_tail(r)),
    )


def bernstein(kernel: Kernel, n: float, delta: float, r: Array) -> Terms:
    """Theorem 4."""
    bound = need_diagonal_bound(kernel)
    union = np.log(2 * r * (r + 1.0)) - np.log(delta)
    log_ratio = np.log(bound * union / n) - kernel.spectrum.below.log_values(r)
    surprise = np.log(2) - np.log(delta)
    return Terms(
        np.log(r) + _log_sum((np.log(2) + log_ratio) / 2, np.log(4 / 3) + log_ratio),
        _log_absolute(kernel, r, np.log(2 * bound * surprise / n)),
        2 * bound * surprise / (3 * n),
    )


def chebyshev(kernel: Kernel, n: float, delta: float, r: Array) -> Terms:
    """Equation 2, the second form of Theorem 4."""
    log_scale = np.log(need_diagonal_bound(kernel) / n) - np.log(delta)
    return Terms(
        np.log(r) + (np.log(r * (r + 1.0)) + log_scale - kernel.spectrum.below.log_values(r)) / 2,
        _log_absolute(kernel, r, np.log(2) + log_scale),
    )


def indicator(kernel: Kernel, n: float, delta: float, r: Array) -> Terms:
    """Equation 6 at δ/2, with the absolute term of Equation 2."""
    if kernel.structure != "cells":
        raise NotApplicable("holds for indicator kernels only")
    log_scale = np.log(2 * need_diagonal_bound(kernel) / n) - np.log(delta)
    return Terms(
        (np.log(r) + log_scale - kernel.spectrum.log_values(r)) / 2,
        _log_absolute(kernel, r, log_scale),
    )


def _log_sum(*logarithms: Array) -> Array:
    return np.logaddexp.reduce(np.broadcast_arrays(*logarithms))


def _log_absolute(kernel: Kernel, r: Array, log_factor: float) -> Array:
    """log(λ_r + Λ_{>r} + √(factor · Λ_{>r}))."""
    spectrum = kernel.spectrum.above
    log_tail = spectrum.log_tail(r)
    return _log_sum(spectrum.log_values(r), log_tail, (log_factor + log_tail) / 2)


def hoeffding(kernel: Kernel, n: float, delta: float, i: Array) -> Ends:
    """The non-scaling yardstick. It bounds |l_i − E l_i|, so it sets no ends around λ_i."""
    width = need_diagonal_bound(kernel) * np.sqrt((np.log(2) - np.log(delta)) / (2 * n))
    return Ends(np.full(len(i), np.nan), np.full(len(i), np.nan), np.full(len(i), width))


# `BOUNDS` in limits.py finds these by the names in config/bounds.py.
BOUNDED_EIGENFUNCTIONS = Truncated(bounded_eigenfunctions, growth_offset=0, growth_slope=2)
BERNSTEIN = Truncated(bernstein, growth_offset=2, growth_slope=3)
CHEBYSHEV = Truncated(chebyshev, growth_offset=2, growth_slope=3)
INDICATOR = Truncated(indicator, growth_offset=2, growth_slope=3)
HOEFFDING = Direct(hoeffding, spends="each index", competes=False)
