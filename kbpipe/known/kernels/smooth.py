"""Smooth kernels in closed form: Gaussian, periodic and on the sphere.

Their eigenvalues fall exponentially or faster. By symmetry, all the eigenfunctions of one degree
share an eigenvalue.
"""

import math
from functools import cached_property
from itertools import chain, combinations_with_replacement, islice

import numpy as np

from kbpipe.base.arrays import Array, quiet_exp
from kbpipe.base.limits import SERIES_TERMS
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.kernels.measures import Normal, Uniform, UnitSphere
from kbpipe.known.kernels.spectra import Geometric, TabulatedSpectrum

#: Degrees are tabulated until they hold this many eigenvalues; counts stay exact in a double.
_MOST_TABULATED = 2.0**50
#: The Gaussian kernel's sup ψ_j² is located exactly up to this degree, and bounded by 1/λ_j beyond.
_EXACT_SUPS = 48


class _FastSeries(Kernel):
    """An infinite series with a closed form, which is solved by its factor if it falls fast."""

    @property
    def structure(self) -> str:
        rest = self.spectrum.log_tail(np.array(min(SERIES_TERMS, self.spectrum.known)))
        return "factor" if rest < np.log(1e-20 * self.spectrum.trace) else "entries"


class Gaussian(_FastSeries):
    """k(x,y) = exp(−γ‖x−y‖²) under N(0, σ²I).

    In one dimension λ_j = (1−q)·q^(j−1), and ψ_j is a Hermite polynomial times a Gaussian. In
    more, the terms are products, and those of one total degree share their eigenvalue.
    """

    diagonal_bound = 1.0
    has_smooth_basis = True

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
            degrees = int(200 + (1600 + 10 * dim) / self._rate)
            log_values = dim * log_first - self._rate * np.arange(degrees)
            self.spectrum = _tabulated(log_values, _log_binomials(degrees, dim))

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
            combinations_with_replacement(range(self.dim), m) for m in range(terms)
        )
        return np.array(
            [np.bincount(np.array(a, int), minlength=self.dim) for a in islice(axes, terms)]
        )

    def basis(self, points: Array, count: int) -> Array:
        degrees = self._degrees(count)
        product = np.ones((len(points), count))
        for x, on_axis in zip(points.reshape(len(points), -1).T, degrees.T, strict=True):
            product *= self._one_axis(x, on_axis.max() + 1)[:, on_axis]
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


class Periodic(_FastSeries):
    """k(x,y) = exp(−2 sin²((x−y)/2)/ℓ²), uniform on the circle [0, 2π].

    ψ runs through 1, √2 cos x, √2 sin x, √2 cos 2x, …; frequency m has λ = exp(−1/ℓ²) I_m(1/ℓ²).
    """

    measure = Uniform(0.0, 2 * math.pi)
    diagonal_bound = 1.0
    eigenfunction_bound = math.sqrt(2)

    def __init__(self, length_scale: float = 1.0) -> None:
        self.length_scale = length_scale
        self.spectrum, _ = _zonal_spectrum(length_scale**-2, dim=2, log_trace=0.0)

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


class Sphere(_FastSeries):
    """k(x,y) = exp(β x·y), uniform on the unit sphere of R^dim.

    The ψ are the spherical harmonics. The squares of the N_m of degree m sum to N_m everywhere.
    """

    has_bounded_basis = True

    def __init__(self, beta: float = 1.0, dim: int = 3) -> None:
        self.beta = beta
        self.measure = UnitSphere(dim)
        self.spectrum, self._counts = _zonal_spectrum(beta, dim, log_trace=beta)
        self._ends = np.cumsum(self._counts)
        self.diagonal_bound = math.exp(beta)
        self.eigenfunction_bound = math.sqrt(2) if dim == 2 else None

    @property
    def entry_roundings(self) -> int:
        return math.ceil(self.beta * (8 + self.required_measure().dim))

    def _degree(self, j: Array | int) -> Array:
        return np.asarray(np.searchsorted(self._ends, j))

    def basis(self, points: Array, count: int) -> Array:
        blocks = _harmonics_by_degree(_unit(points), int(self._degree(count)), count)
        return np.hstack(blocks)[:, :count]

    def gram(self, x: Array, y: Array) -> Array:
        return np.exp(self.beta * (_unit(x) @ _unit(y).T))

    def squared_sup(self, j: Array) -> Array:
        return self._counts[np.minimum(self._degree(j), len(self._counts) - 1)]

    def squared_sum_sup(self, i: Array) -> Array:
        return self._ends[self._degree(i)]

    def tail_diagonal(self, points: Array, r: int) -> Array:
        return np.full(len(points), np.exp(self.log_tail_sup(np.array(r))))

    def log_tail_sup(self, r: Array) -> Array:
        whole_degrees = np.append(0, self._ends)[np.searchsorted(self._ends, r, side="right")]
        return self.spectrum.log_tail(whole_degrees)


def _unit(points: Array) -> Array:
    """Points from a file lie on the sphere only to the digits that were saved."""
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def _harmonics_by_degree(points: Array, degree: int, count: int) -> list[Array]:
    """Real spherical harmonics up to `degree`, orthonormal under the uniform measure.

    They are homogeneous polynomials, so that nothing is divided by a radius that may be 0.
    One of degree m is one of degree k in the other coordinates, times a Gegenbauer polynomial of
    degree m − k in the first. Only the first `count` of each degree are kept.
    """
    dim = points.shape[1]
    if dim == 2:
        powers = np.vander(points[:, 0] + 1j * points[:, 1], degree + 1, increasing=True)
        pairs = [math.sqrt(2) * np.column_stack([z.real, z.imag]) for z in powers.T[1:]]
        return [np.ones((len(points), 1)), *pairs]
    first, square = points[:, :1], (points**2).sum(axis=1, keepdims=True)
    blocks: list[list[Array]] = [[] for _ in range(degree + 1)]
    log_norm = 0.0
    for k, inner in enumerate(_harmonics_by_degree(points[:, 1:], degree, count)):
        order = k + dim / 2 - 1
        previous, current, step = 0 * first, np.full_like(first, math.exp(-log_norm / 2)), 0.0
        for j in range(degree - k + 1):
            blocks[k + j].append(current * inner)
            following = math.sqrt((j + 1) * (j + 2 * order) / ((j + 1 + order) * (j + order))) / 2
            previous, current = current, (first * current - step * square * previous) / following
            step = following
        log_norm += math.log((order + 0.5) / (order + 1))  # E (1 − x_1²)^(k+1) over E (1 − x_1²)^k
    return [np.hstack(block)[:, :count] for block in blocks]


def _tabulated(log_values: Array, log_counts: Array) -> TabulatedSpectrum:
    """The spectrum with this eigenvalue and multiplicity for each degree.

    Their products must be falling at the end of the list, and ever faster.
    """
    masses = log_values + log_counts
    log_ratio = masses[-1] - masses[-2]
    beyond = masses[-1] + log_ratio - math.log(-math.expm1(log_ratio))
    end = int((np.logaddexp.accumulate(log_counts) <= math.log(_MOST_TABULATED)).sum())
    log_rest = float(np.logaddexp.reduce(np.append(masses[end:], beyond)))
    return TabulatedSpectrum(log_values[:end], np.exp(log_counts[:end]).round(), log_rest)


def _log_binomials(count: int, dim: int) -> Array:
    """log C(m + dim − 1, m) for m = 0, 1, …: how many ways `dim` whole numbers sum to m."""
    m = np.arange(count)
    return sum((np.log1p(m / k) for k in range(1, dim)), np.zeros(count))


def _zonal_spectrum(beta: float, dim: int, log_trace: float) -> tuple[TabulatedSpectrum, Array]:
    """The spectrum of a multiple of exp(β x·y) on the sphere of R^dim, and its multiplicities.

    Degree m has an eigenvalue proportional to I_{m+dim/2−1}(β). The ratios of those come from the
    backward recurrence, which can't underflow, and the trace gives the scale.
    """
    count = int(6000 + 60 * math.sqrt(beta))
    ratios, ratio = np.ones(count), 0.0
    for m in range(2 * count, 0, -1):
        ratio = beta / (2 * m + dim - 2 + beta * ratio)
        if m < count:
            ratios[m] = ratio
    log_values = np.cumsum(np.log(ratios))
    degrees = np.arange(1, count)
    log_counts = _log_binomials(count, dim - 1)
    log_counts[1:] += np.log((2 * degrees + dim - 2) / (degrees + dim - 2))
    log_values += log_trace - np.logaddexp.reduce(log_values + log_counts)
    return _tabulated(log_values, log_counts), np.exp(np.minimum(log_counts, 200)).round()
