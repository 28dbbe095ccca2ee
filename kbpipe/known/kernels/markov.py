"""The covariances of Markov processes on an interval. Their eigenvalues fall as j^−2."""

import math

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.kernels.measures import Uniform
from kbpipe.known.kernels.series import SineBasis, sine_sum_sup
from kbpipe.known.kernels.spectra import PowerLaw, TabulatedSpectrum

#: How many of the Ornstein–Uhlenbeck kernel's eigenvalues are computed.
_TABULATED = 2**17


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


class OrnsteinUhlenbeck(Kernel):
    """k(x,y) = exp(−|x−y|/ℓ), uniform on [−1, 1].

    λ_j = ℓ/(1 + ℓ²ω_j²), where ω_j + arctan(ℓω_j) = jπ/2. ψ_j is cos(ω_j x) for odd j and
    sin(ω_j x) for even j, over its norm √((1 + λ_j)/2).
    """

    measure = Uniform(-1.0, 1.0)
    diagonal_bound = 1.0
    eigenfunction_bound = math.sqrt(2)

    def __init__(self, length_scale: float = 1.0) -> None:
        self.length_scale = scale = length_scale
        start = np.arange(_TABULATED) * np.pi / 2
        omega = start.copy()
        # The function is concave, so Newton's steps rise to the root without overshooting.
        for _ in range(60):
            step = (start + np.arctan2(1, scale * omega) - omega) / (
                1 + scale / (1 + (scale * omega) ** 2)
            )
            omega += step
            if np.all(step <= 4e-16 * omega):
                break
        self._frequencies = omega
        values = scale / (1 + (scale * omega) ** 2)
        # ω_j ≥ (j−1)π/2 bounds the rest, and so does what is left of the trace, 1.
        rest = min(4 / (scale * math.pi**2 * (_TABULATED - 1)), 1 + 1e-13 - values.sum())
        self.spectrum = TabulatedSpectrum(np.log(values), log_rest=math.log(rest))

    def basis(self, points: Array, count: int) -> Array:
        phases = np.outer(points, self._frequencies[:count])
        waves = np.where(np.arange(count) % 2 == 0, np.cos(phases), np.sin(phases))
        return waves * np.sqrt(2 / (1 + self.true_eigenvalues(count)))

    def gram(self, x: Array, y: Array) -> Array:
        return np.exp(-abs(np.subtract.outer(x, y)) / self.length_scale)

    def fourth_moment(self, j: Array) -> Array:
        omega = self._frequencies[np.asarray(j, dtype=int) - 1]
        second = np.where(j % 2 == 1, 1, -1) * np.sinc(2 * omega / np.pi)
        mean = 3 / 8 + second / 2 + np.sinc(4 * omega / np.pi) / 8
        return mean * (2 / (1 + second)) ** 2 * (1 + 1e-12)
