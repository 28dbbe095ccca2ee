from typing import Any

import numpy as np
from numpy.polynomial.legendre import legvander

from kbpipe.base.arrays import Array
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.kernels.measures import Uniform
from kbpipe.known.kernels.spectra import decay_spectrum


class Legendre(Kernel):
    """ψ_j = √(2j−1) P_{j−1}, uniform on [−1, 1]. Every ψ_j² peaks at x = 1."""

    measure = Uniform(-1.0, 1.0)

    def __init__(self, **decay: Any) -> None:
        self.spectrum = decay_spectrum(**decay)
        j = np.arange(1, (self.spectrum.terms or 0) + 1)
        self.diagonal_bound = float(self.spectrum.values(j) @ self.squared_sup(j))
        self.eigenfunction_bound = float(np.sqrt(2 * j[-1] - 1))

    def basis(self, points: Array, count: int) -> Array:
        return legvander(points, count - 1) * np.sqrt(2 * np.arange(count) + 1)

    def basis_roundings(self, j: Array) -> Array:
        return 2.0 * j + j * j / 2  # near ±1 the recurrence's error grows quadratically

    def squared_sup(self, j: Array) -> Array:
        return 2.0 * j - 1

    def fourth_moment(self, j: Array) -> Array:
        # Gauss–Legendre with 2·max(j) nodes integrates ψ_j⁴ exactly.
        count = int(np.max(j))
        nodes, weights = self.measure.quadrature(2 * count)
        return (weights @ self.basis(nodes, count) ** 4)[np.asarray(j, dtype=int) - 1] * (1 + 1e-9)
