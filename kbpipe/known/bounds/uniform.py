"""The non-scaling bound to beat: Hoffman–Wielandt with McDiarmid's inequality."""

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.known.bounds.base import Direct, Ends, need_consistent_diagonal_bound
from kbpipe.known.kernels.base import Kernel


def uniform(kernel: Kernel, n: float, delta: float, i: Array) -> Ends:
    """Σ_i (l_i − λ_i)² ≤ K²(1 + √log(1/δ))²/n."""
    width = need_consistent_diagonal_bound(kernel) * (1 + np.sqrt(-np.log(delta))) / np.sqrt(n)
    return Ends.around(kernel.spectrum.values(i), width + kernel.spectrum.errors(i))


UNIFORM = Direct(uniform, spends="all indices")
