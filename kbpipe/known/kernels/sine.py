import math
from typing import Any

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.known.kernels.measures import Uniform
from kbpipe.known.kernels.spectra import decay_spectrum
from kbpipe.known.kernels.waves import SineBasis, sine_sum_sup, wave_factors

_ROWS_AT_ONCE = 8192


class Sine(SineBasis):
    """ψ_j = √2 sin(jx/2), uniform on [0, 2π]."""

    measure = Uniform(0.0, 2 * math.pi)

    def __init__(self, **decay: Any) -> None:
        self.spectrum = decay_spectrum(**decay)
        values = self.true_eigenvalues(self.spectrum.terms or 0)
        # k(x,x) = Σ λ_j (1 − cos jx). Between grid points it gains at most h²/8 · sup |k''|.
        size = 1 << (64 * len(values)).bit_length()
        on_grid = values.sum() - np.fft.rfft(np.append(0, values), size).real.min()
        between = (2 * math.pi / size) ** 2 / 8 * (values @ np.arange(1, len(values) + 1) ** 2)
        self.diagonal_bound = float(min(on_grid + between, 2 * values.sum()) * (1 + 1e-12))

    def basis(self, points: Array, count: int) -> Array:
        coarse, fine = wave_factors(points / 2, count)
        waves = (coarse[:, :, None] * fine[:, None, :]).reshape(len(points), -1)
        return math.sqrt(2) * waves.imag[:, 1 : count + 1]

    def squared_sum_sup(self, i: Array) -> Array:
        return sine_sum_sup(i)

    def basis_moments(self, points: Array, weights: Array, count: int) -> Array:
        # ψ_j ψ_k = cos((j−k)x/2) − cos((j+k)x/2): Toeplitz minus Hankel in the cosine moments.
        moments: Any = 0.0
        for start in range(0, len(points), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            coarse, fine = wave_factors(points[rows] / 2, 2 * count)
            moments = moments + ((coarse * weights[rows, None]).T @ fine).real.ravel()
        j = np.arange(1, count + 1)
        return moments[abs(j[:, None] - j)] - moments[j[:, None] + j]
