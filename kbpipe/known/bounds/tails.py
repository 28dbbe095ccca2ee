"""Bounds on |Σ_{i>q} l_i − Λ_{>q}|."""

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import NotApplicable
from kbpipe.base.limits import INDEX
from kbpipe.known.bounds.base import Truncated
from kbpipe.known.bounds.limits import truncated_limits
from kbpipe.known.kernels.base import Kernel


def summed_tail(kernel: Kernel, bound: Truncated, n: int, delta: float, q: Array) -> Array:
    """The paper's Figure 6: the per-index bounds at their best r, summed, plus Λ_{>n}.

    δ is not shared among the indices, so the sum carries no guarantee.
    """
    terms = kernel.spectrum.terms
    # All indices past the last term have the same bound, so one stands for the rest.
    last = n if terms is None else min(n, max(terms, int(q.max())) + 1)
    if last > INDEX + 1:
        raise NotApplicable(f"its tail sum adds up n bounds, which is done up to n = {INDEX:,}")
    errors = truncated_limits(kernel, bound, n, delta, np.arange(1, last + 1))["error_bound"].copy()
    errors[-1] *= n - last + 1
    return np.cumsum(errors[::-1])[::-1][q] + kernel.spectrum.above.tail(n)


def tail_sum(kernel: Kernel, n: float, delta: float, q: Array) -> Array:
    """Ky Fan: the sum lies between 0 and the tail's trace, which is at most T."""
    tail = kernel.spectrum.above.tail(q)
    excess = []
    if kernel.eigenfunction_bound is not None:
        excess.append((kernel.eigenfunction_bound**2 - 1) * tail)
    if kernel.diagonal_bound is not None:
        scale, level = kernel.diagonal_bound / n, -np.log(delta)
        excess.append(np.sqrt(2 * scale * tail * level) + 2 * scale * level / 3)
        excess.append(np.sqrt(scale * tail / delta))
    if not excess:
        raise NotApplicable("needs K or M (diagonal_bound or eigenfunction_bound)")
    return np.maximum(tail, np.min(excess, axis=0) + (tail - kernel.spectrum.tail(q)))
