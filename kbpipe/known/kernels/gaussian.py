import math
from functools import cached_property
from itertools import chain, combinations_with_replacement, count, islice

import numpy as np

from kbpipe.base.arrays import Array, quiet_exp
from kbpipe.known.kernels.base import FastSeries
from kbpipe.known.kernels.levels import log_binomials, tabulate
from kbpipe.known.kernels.measures import Normal
from kbpipe.known.kernels.spectra import Geometric

#: sup ψ_j² is located exactly up to this degree, and bounded by 1/λ_j beyond.
_EXACT_SUPS = 48


class Gaussian(FastSeries):
    """k(x,y) = exp(−γ‖x−y‖²) under N(0, σ²I).

    In one dimension λ_j = (1−q)·q^(j−1), and ψ_j is a Hermite polynomial times a Gaussian. In
    more, the terms are products, and those of one total degree share their eigenvalue.
    """

    diagonal_bound = 1.0

    def __init__(self, gamma: float = 1.0, sigma: float = 1.0, dim: int = 1) -> None:
        self.gamma, self.dim = gamma, dim
        self.measure = Normal(float(sigma), dim)
        self._a = 1 / (4 * sigma**2)
        self._c = math.sqrt(self._a * (self._a + 2 * gamma))
        self._rate = math.log1p((self._a + self._c) / gamma)
        log_first = math.log(-math.expm1(-self._rate))
        if dim == 1:
            self.spectrum = Geometric(self._rate, log_first + self._rate)
        else:
            levels = int(200 + (1600 + 10 * dim) / self._rate)
            log_levels = dim * log_first - self._rate * np.arange(levels)
            self.spectrum = tabulate(log_levels, log_binomials(levels, dim))

    @property
    def entry_roundings(self) -> int:
        return self.dim

    def _one_axis(self, x: Array, count: int) -> Array:
        t = math.sqrt(2 * self._c) * x
        excess = 2 * self._a * self.gamma / (self._c + self._a)  # c − a, without cancellation
        values = np.empty((count, len(x)))
        values[0] = (self._c / self._a) ** 0.25 * np.exp(-excess * x * x)
        for j in range(1, count):
            earlier = math.sqrt((j - 1) / j) * values[j - 2] if j > 1 else 0.0
            values[j] = math.sqrt(2 / j) * t * values[j - 1] - earlier
        return values.T

    def _degrees(self, terms: int) -> Array:
        """The degree along each axis, for each term."""
        if self.dim == 1:
            return np.arange(terms)[:, None]
        axes = chain.from_iterable(
            combinations_with_replacement(range(self.dim), m) for m in count()
        )
        return np.array(
            [np.bincount(np.array(a, int), minlength=self.dim) for a in islice(axes, terms)]
        )

    def basis(self, points: Array, count: int) -> Array:
        degrees = self._degrees(count)
        product = np.ones((len(points), count))
        for x, own in zip(points.reshape(len(points), -1).T, degrees.T, strict=True):
            product *= self._one_axis(x, own.max() + 1)[:, own]
        return product

    def gram(self, x: Array, y: Array) -> Array:
        squares = np.zeros((len(x), len(y)))
        for left, right in zip(x.reshape(len(x), -1).T, y.reshape(len(y), -1).T, strict=True):
            squares += np.subtract.outer(left, right) ** 2
        return np.exp(-self.gamma * squares)

    @cached_property
    def _axis_sups(self) -> Array:
        """|ψ_j| peaks past its last zero, at the top eigenvalue of a modified Jacobi matrix."""
        narrowing = 2 * self._a * self.gamma / (self._c * (self._c + self._a))
        peaks = np.zeros(_EXACT_SUPS)
        for j in range(1, _EXACT_SUPS):
            couplings = np.sqrt(np.append(np.arange(1, j) / 2, j / narrowing))
            peaks[j] = np.linalg.eigvalsh(np.diag(couplings, -1))[-1]
        heights = np.diag(self._one_axis(peaks / math.sqrt(2 * self._c), _EXACT_SUPS))
        return (np.minimum(abs(heights), 1e100)) ** 2 * (1 + 1e-9)

    def squared_sup(self, j: Array) -> Array:
        sups = quiet_exp(-self.spectrum.log_values(j))
        # Terms are in order of total degree, so these have no degree past the table.
        exact = np.prod(self._axis_sups[self._degrees(_EXACT_SUPS)], axis=1)
        located = exact[np.minimum(j, _EXACT_SUPS).astype(int) - 1]
        return np.where((j <= _EXACT_SUPS) & (located < 1e200), np.minimum(located, sups), sups)

    def tail_diagonal(self, points: Array, r: int) -> Array:
        # Cramér's inequality: ψ_j(x)² ≤ (c/a)^(dim/2) · exp(2a‖x‖²) for every j.
        squares = (points.reshape(len(points), -1) ** 2).sum(axis=1)
        log_envelope = self.dim / 2 * math.log(self._c / self._a) + 2 * self._a * squares
        bound = np.exp(np.minimum(log_envelope + self.spectrum.log_tail(np.array(r)), 0))
        # So far out, ψ_1 underflows and takes the whole recurrence with it.
        return np.where((self._c - self._a) * squares > 650, 1.0, bound)
