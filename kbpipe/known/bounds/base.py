"""The kinds of bound, and what a bound can ask of a kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import NotApplicable
from kbpipe.known.kernels.base import Kernel


class Terms(NamedTuple):
    """C(r) = exp(log_relative), increasing in r; E(r) = exp(log_absolute) + constant, decreasing.

    The constant is kept apart, so that it can't round away the differences between values of r.
    """

    log_relative: Array
    log_absolute: Array
    constant: float = 0.0


class Ends(NamedTuple):
    """lower ≤ l_i ≤ upper; NaN where a bound sets no limits."""

    lower: Array
    upper: Array
    error_bound: Array

    @classmethod
    def around(cls, values: Array, error_bound: Array) -> "Ends":
        return cls(np.maximum(values - error_bound, 0), values + error_bound, error_bound)

    @classmethod
    def between(
        cls, values: Array, lower: Array, upper: Array, errors: Array | float = 0.0
    ) -> "Ends":
        """`errors` are those of the values, where they are estimates."""
        return cls(lower, upper, np.maximum(values - lower, upper - values) + errors)


@dataclass(frozen=True)
class Truncated:
    """|l_i − λ_i| ≤ λ_i·C(r) + E(r), for all i at once at one r."""

    #: (kernel, n, δ, r) → Terms
    terms: Callable[[Kernel, float, float, Array], Terms]
    #: r(n) is n^{1/(offset + slope·α)} or log(n)/(slope·β): the paper's Tables 1 and 2.
    growth_offset: int
    growth_slope: int


@dataclass(frozen=True)
class Direct:
    """Ends on l_i without a truncation point."""

    #: (kernel, n, δ, i) → Ends
    limits: Callable[[Kernel, float, float, Array], Ends]
    #: "each side": δ/2 for either end of one i, so sides of such bounds can be paired.
    #: "each index": δ for both ends of one i. "all indices": δ for every i at once.
    spends: str
    #: Whether `best` may choose it.
    competes: bool = True
    #: What is only estimated about its ends for a kernel. Empty where they are proved.
    caveat: Callable[[Kernel], str] = lambda kernel: ""


def need_diagonal_bound(kernel: Kernel) -> float:
    if kernel.diagonal_bound is None:
        raise NotApplicable("needs a bound K on k(x,x) (diagonal_bound)")
    return kernel.diagonal_bound


def need_eigenfunction_bound(kernel: Kernel) -> float:
    if kernel.eigenfunction_bound is None:
        raise NotApplicable("needs a bound M on all eigenfunctions (eigenfunction_bound)")
    return kernel.eigenfunction_bound


def trace_conflict(kernel: Kernel) -> str | None:
    """Why no real kernel has this spectrum and this K, if none has."""
    trace, bound = kernel.spectrum.trace, kernel.diagonal_bound
    if bound is None or trace <= bound * (1 + 1e-9) + (kernel.spectrum.above.trace - trace):
        return None
    return f"the trace, {trace:.6g}, exceeds K = {bound:.6g}, which no real kernel's does"


def need_consistent_diagonal_bound(kernel: Kernel) -> float:
    if conflict := trace_conflict(kernel):
        raise NotApplicable(f"relies on trace ≤ K, but {conflict}")
    return need_diagonal_bound(kernel)
