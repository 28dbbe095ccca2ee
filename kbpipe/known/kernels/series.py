"""Kernels that are built as a series: the user chooses the eigenvalues, the kernel the basis."""

import math
from typing import Any

import numpy as np

from kbpipe.base.arrays import Array, quiet_exp
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.kernels.measures import Uniform
from kbpipe.known.kernels.spectra import decay_spectrum

_ROWS_AT_ONCE = 8192


class Abstract(Kernel):
    """A spectrum with a stated K and M, but no points: only bounds can be computed."""

    def __init__(
        self,
        diagonal_bound: float | None = None,
        eigenfunction_bound: float | None = None,
        **decay: Any,
    ) -> None:
        self.spectrum = decay_spectrum(**decay)
        self.diagonal_bound = diagonal_bound
        self.eigenfunction_bound = eigenfunction_bound


class Legendre(Kernel):
    """ψ_j = √(2j−1) P_{j−1}, uniform on [−1, 1]. Every ψ_j² peaks at x = 1."""

    measure = Uniform(-1.0, 1.0)

    def __init__(self, **decay: Any) -> None:
        self.spectrum = decay_spectrum(**decay)
        j = np.arange(1, (self.spectrum.terms or 0) + 1)
        self.diagonal_bound = float(self.spectrum.values(j) @ self.squared_sup(j))
        self.eigenfunction_bound = float(np.sqrt(2 * j[-1] - 1))

    def basis(self, points: Array, count: int) -> Array:
        return np.polynomial.legendre.legvander(points, count - 1) * np.sqrt(
            2 * np.arange(count) + 1
        )

    def basis_roundings(self, j: Array) -> Array:
        return 2.0 * j + j * j / 2  # near ±1 the recurrence's error grows quadratically

    def squared_sup(self, j: Array) -> Array:
        return 2.0 * j - 1

    def fourth_moment(self, j: Array) -> Array:
        # Gauss–Legendre with 2·max(j) nodes integrates ψ_j⁴ exactly.
        count = int(np.max(j))
        nodes, weights = self.measure.quadrature(2 * count)
        return (weights @ self.basis(nodes, count) ** 4)[np.asarray(j, dtype=int) - 1] * (1 + 1e-9)


class SineBasis(Kernel):
    """Each ψ_j is √2 times a sinusoid over a whole number of quarter periods."""

    eigenfunction_bound = math.sqrt(2)

    def fourth_moment(self, j: Array) -> Array:
        return np.full(np.shape(j), 1.5)


def sine_sum_sup(i: Array) -> Array:
    """sup Σ_{j≤i} 2 sin²(jθ), from the lowest value of the Dirichlet kernel."""
    return i + 0.5 + 0.5 / np.sin(np.pi / (2 * i + 1))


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
        coarse, fine = _wave_factors(points / 2, count)
        waves = (coarse[:, :, None] * fine[:, None, :]).reshape(len(points), -1)
        return math.sqrt(2) * waves.imag[:, 1 : count + 1]

    def squared_sum_sup(self, i: Array) -> Array:
        return sine_sum_sup(i)

    def basis_moments(self, points: Array, weights: Array, count: int) -> Array:
        # ψ_j ψ_k = cos((j−k)x/2) − cos((j+k)x/2): Toeplitz minus Hankel in the cosine moments.
        moments: Any = 0.0
        for start in range(0, len(points), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            coarse, fine = _wave_factors(points[rows] / 2, 2 * count)
            moments = moments + ((coarse * weights[rows, None]).T @ fine).real.ravel()
        j = np.arange(1, count + 1)
        return moments[abs(j[:, None] - j)] - moments[j[:, None] + j]


def _wave_factors(angles: Array, highest: int) -> tuple[Array, Array]:
    """Two narrow matrices with coarse[:, a]·fine[:, b] = exp(i·(a·width + b)·angle).

    This needs about 2√highest exponentials for each angle, in place of `highest`.
    """
    width = math.isqrt(highest) + 1
    # Multiples of the angle's leading 24 bits are exact, so high frequencies lose no digits.
    leading = angles.astype(np.float32).astype(float)[:, None]
    rest = angles[:, None] - leading

    def waves(multiples: Array) -> Array:
        small = rest * multiples
        square = small * small
        rotation = 1 - square * (0.5 - square / 24) + 1j * (small * (1 - square / 6))
        return np.exp(1j * (leading * multiples)) * rotation

    return waves(np.arange(0, highest + 1, width)), waves(np.arange(width))


class Indicator(Kernel):
    """k(x,y) = K where x and y share a cell of [0, 1], and 0 elsewhere. Cell j has mass λ_j / K.

    The decay is scaled to sum to 1, so K = 1, unless `first` sets another scale.
    """

    measure = Uniform(0.0, 1.0)
    structure = "cells"
    diagonal_bound: float

    def __init__(self, first: float | None = None, **decay: Any) -> None:
        first_mass = 1 / decay_spectrum(first=1.0, **decay).trace
        self.spectrum = decay_spectrum(first=first or first_mass, **decay)
        self.diagonal_bound = first / first_mass if first else 1.0
        self.cell_count = self.spectrum.terms or 0
        # The smallest cells lie next to 0, where doubles are dense enough to tell them apart.
        self._edges = (
            self.spectrum.tail(np.arange(self.cell_count - 1, 0, -1)) / self.diagonal_bound
        )
        largest = float(np.sqrt(self.squared_sup(np.array(self.cell_count))))
        self.eigenfunction_bound = largest if np.isfinite(largest) else None

    def cells(self, points: Array) -> Array:
        """The cell of each point, from 0."""
        return self.cell_count - 1 - np.searchsorted(self._edges, points, side="right")

    def cell_weights(self, points: Array, weights: Array | None) -> Array:
        """The share of the sample in each cell."""
        totals = np.bincount(self.cells(points), weights, minlength=self.cell_count)
        return totals / len(points) if weights is None else totals

    def basis(self, points: Array, count: int) -> Array:
        heights = np.sqrt(self.squared_sup(np.arange(1, count + 1)))
        return np.where(self.cells(points)[:, None] == np.arange(count), heights, 0.0)

    def basis_at_atoms(self, count: int) -> tuple[Array, Array]:
        # In the later cells these ψ_j are all 0.
        sups = self.squared_sup(np.arange(1, count + 1))
        rest = self.spectrum.tail(count) / self.diagonal_bound
        return np.vstack([np.diag(np.sqrt(sups)), np.zeros(count)]), np.append(1 / sups, rest)

    def gram(self, x: Array, y: Array) -> Array:
        return self.diagonal_bound * (self.cells(x)[:, None] == self.cells(y))

    def squared_sup(self, j: Array) -> Array:
        return quiet_exp(np.log(self.diagonal_bound) - self.spectrum.log_values(j))

    def squared_sum_sup(self, i: Array) -> Array:
        return self.squared_sup(i)
