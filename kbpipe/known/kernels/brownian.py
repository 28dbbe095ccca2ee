import math

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.known.kernels.measures import Uniform
from kbpipe.known.kernels.spectra import PowerLaw
from kbpipe.known.kernels.waves import SineBasis


class Brownian(SineBasis):
    """k(x,y) = min(x,y), uniform on [0, 1]: λ_j = 1/((j−½)π)², ψ_j = √2 sin((j−½)πx)."""

    measure = Uniform(0.0, 1.0)
    spectrum = PowerLaw(2, scale=math.pi**-2, shift=-0.5)
    diagonal_bound = 1.0
    structure = "markov"
    #: Whether the paths return to 0 at x = 1.
    pinned = False

    def basis(self, points: Array, count: int) -> Array:
        return math.sqrt(2) * np.sin(np.outer(points, np.pi * (np.arange(count) + 0.5)))

    def gram(self, x: Array, y: Array) -> Array:
        return np.minimum.outer(x, y)
