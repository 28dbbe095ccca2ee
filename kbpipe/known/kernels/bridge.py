import math

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.known.kernels.measures import Uniform
from kbpipe.known.kernels.spectra import PowerLaw
from kbpipe.known.kernels.waves import SineBasis, sine_sum_sup


class Bridge(SineBasis):
    """k(x,y) = min(x,y) − xy, uniform on [0, 1]: λ_j = 1/(jπ)², ψ_j = √2 sin(jπx)."""

    measure = Uniform(0.0, 1.0)
    spectrum = PowerLaw(2, scale=math.pi**-2)
    diagonal_bound = 0.25
    structure = "markov"
    pinned = True

    def basis(self, points: Array, count: int) -> Array:
        return math.sqrt(2) * np.sin(np.outer(points, np.pi * np.arange(1, count + 1)))

    def gram(self, x: Array, y: Array) -> Array:
        # As a product, so that nothing cancels near x = 1.
        return np.minimum.outer(x, y) * (1 - np.maximum.outer(x, y))

    def squared_sum_sup(self, i: Array) -> Array:
        return sine_sum_sup(i)
