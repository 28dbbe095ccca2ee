import math

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.known.kernels.base import FastSeries
from kbpipe.known.kernels.levels import zonal_spectrum
from kbpipe.known.kernels.measures import Uniform


class Periodic(FastSeries):
    """k(x,y) = exp(−2 sin²((x−y)/2)/ℓ²), uniform on the circle [0, 2π].

    ψ runs through 1, √2 cos x, √2 sin x, √2 cos 2x, …; frequency m has λ = exp(−1/ℓ²) I_m(1/ℓ²).
    """

    measure = Uniform(0.0, 2 * math.pi)
    diagonal_bound = 1.0
    eigenfunction_bound = math.sqrt(2)

    def __init__(self, length_scale: float = 1.0) -> None:
        self.length_scale = length_scale
        self.spectrum, _ = zonal_spectrum(length_scale**-2, dim=2, log_trace=0.0)

    @property
    def entry_roundings(self) -> int:
        return math.ceil(8 / self.length_scale)

    def basis(self, points: Array, count: int) -> Array:
        j = np.arange(1, count + 1)
        phases = np.outer(points, j // 2)
        waves = math.sqrt(2) * np.where(j % 2 == 0, np.cos(phases), np.sin(phases))
        return np.where(j == 1, 1.0, waves)

    def gram(self, x: Array, y: Array) -> Array:
        return np.exp(-2 * (np.sin(np.subtract.outer(x, y) / 2) / self.length_scale) ** 2)

    def squared_sup(self, j: Array) -> Array:
        return np.where(j == 1, 1.0, 2.0)

    def squared_sum_sup(self, i: Array) -> Array:
        return i + 1.0 - i % 2

    def fourth_moment(self, j: Array) -> Array:
        return np.where(j == 1, 1.0, 1.5)
