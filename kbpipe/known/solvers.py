"""The eigenvalues of a sample's kernel matrix, and their numerical errors. See docs/solvers.md.

The solver follows from the structure that the kernel offers.
"""

from typing import NamedTuple, Protocol, cast

import numpy as np

from kbpipe.base.arrays import EPS, TINY, Array
from kbpipe.base.errors import InputError
from kbpipe.base.limits import EXACT_ROWS
from kbpipe.base.matrices import refuse_past_dense_limit, rounding_error
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.samples import Sample, columns_needed

_FOR_STRUCTURE = {"factor": "graded", "cells": "cells", "markov": "tridiagonal", "entries": "dense"}


class Eigenvalues(NamedTuple):
    """Decreasing eigenvalues, and how far each may be from the matrix's exact one."""

    values: Array
    errors: Array
    solver: str
    #: "proved" or "estimated".
    error_kind: str

    def resized(self, top: int, error_of_rest: float = 0.0) -> "Eigenvalues":
        """The first `top`, continued with the zeros of a matrix of lower rank."""
        missing = max(top - len(self.values), 0)
        return self._replace(
            values=np.append(self.values[:top], np.zeros(missing)),
            errors=np.append(self.errors[:top], np.full(missing, error_of_rest)),
        )


def chosen_solver(kernel: Kernel, solver: str) -> str:
    """The one that was asked for, or else the one for the kernel's structure."""
    natural = _FOR_STRUCTURE[kernel.structure]
    if solver not in ("auto", "dense", natural):
        choices = ", ".join(dict.fromkeys(["auto", natural, "dense"]))
        raise InputError(f"solver: this kernel takes {choices}, not {solver!r}")
    return natural if solver == "auto" else solver


def solve(sample: Sample, top: int, solver: str = "auto") -> Eigenvalues:
    """The first `top` ≤ n eigenvalues of the sample's kernel matrix."""
    chosen = chosen_solver(sample.kernel, solver)
    # Bisection costs n·top, which for a small sample is more than the whole matrix does.
    if (solver, chosen) == ("auto", "tridiagonal") and sample.n <= min(10 * top, EXACT_ROWS):
        chosen = "dense"
    solvers = {"dense": _dense, "cells": _cells, "graded": _graded, "tridiagonal": _tridiagonal}
    return solvers[chosen](sample, top)


def weighted_matrix(kernel: Kernel, points: Array, weights: Array | None) -> Array:
    """W^½ G W^½, which is G/n for equal weights."""
    refuse_past_dense_limit(len(points))
    matrix = np.asarray(kernel.gram(points, points), dtype=float)
    if weights is None:
        matrix /= len(points)
    else:
        matrix *= np.sqrt(weights)
        matrix *= np.sqrt(weights)[:, None]
    return matrix


def _dense(sample: Sample, top: int) -> Eigenvalues:
    """Form the matrix and call LAPACK. The error is absolute, and may leave values below 0."""
    kernel, points, weights = sample.kernel, sample.points, sample.weights
    assert points is not None
    matrix = weighted_matrix(kernel, points, weights)
    values = np.linalg.eigvalsh(matrix)[::-1]
    # An entry near a zero of the basis still carries rounding of the size of the whole kernel.
    mass = 1.0 if weights is None else weights.sum()
    scale = max(np.trace(matrix), kernel.spectrum.trace * mass)
    error = rounding_error(len(values), abs(values).max(), scale, kernel.entry_roundings)
    return Eigenvalues(values, np.full(len(values), error), "dense", "proved").resized(top)


def _cells(sample: Sample, top: int) -> Eigenvalues:
    """Each cell's share of the sample is an eigenvalue."""
    values = np.sort(sample.cell_eigenvalues())[::-1]
    roundings = 4 + 2 * len(sample.shards) if sample.weights is None else sample.n
    return Eigenvalues(values, EPS * roundings * values, "cells", "proved").resized(top)


def _graded(sample: Sample, top: int) -> Eigenvalues:
    """Eigenvalues with relative accuracy, from the factor A = Ψ·diag(√λ)."""
    from scipy.linalg import qr, svdvals  # SciPy is slow to import

    kernel, spectrum = sample.kernel, sample.kernel.spectrum
    factor = sample.factor(columns_needed(kernel, top))
    j = np.arange(1, factor.rows.shape[1] + 1)
    log_values = spectrum.log_values(j)
    scales = np.exp((log_values - log_values[0]) / 2)
    q, r, _ = qr((factor.rows * scales).T, mode="economic", pivoting=True, check_finite=False)
    singular = svdvals(r.T, check_finite=False)

    # Column j of Ψ carries the rounding of its recurrence or phase, and of the reductions.
    roundings = 16 + kernel.basis_roundings(j) + np.log2(sample.n) + abs(log_values)
    column_sizes = np.maximum(np.linalg.norm(factor.rows, axis=0), 1.0)
    noise = EPS * factor.magnification * roundings * column_sizes * scales
    shift = _singular_shifts(q, singular, noise) + EPS * (16 + len(singular)) * singular

    first = float(spectrum.values(j[:1])[0])
    root = np.sqrt(first)
    singular, shift = root * singular, root * shift
    # TINY stands for whatever underflowed; it is not needed where the rank is exactly lower.
    rest = factor.dropped + (TINY if len(j) != spectrum.terms else 0.0)
    errors = shift * (2 * singular + shift) + factor.dropped + TINY
    return Eigenvalues(singular**2, errors, "graded", "estimated").resized(top, rest)


def _singular_shifts(q: Array, singular: Array, noise: Array) -> Array:
    """First-order movement of each singular value when column j of A moves by noise[j].

    It is ‖diag(noise)·v_i‖ for the right singular vector v_i = Q·y_i. The small entries of a
    computed y_i are noise, so its size is taken from the grading instead: a pivoted triangle has
    |y_ki| of at most about the ratio of the smaller of σ_i and σ_k to the larger.
    """
    spread = abs(q) * noise[:, None]
    largest = np.maximum(spread.max(axis=0), TINY)
    by_column = largest * np.linalg.norm(spread / largest, axis=0)
    sizes = np.maximum(singular, TINY)
    shares = np.minimum.outer(sizes, sizes) / np.maximum.outer(sizes, sizes) * by_column
    largest = np.maximum(shares.max(axis=1), TINY)
    return largest * np.linalg.norm(shares / largest[:, None], axis=1)


# Brownian kernels: their eigenvalues are those of a taut string with a mass at each point

_DEGREE = 13
#: Keeps the squares of the couplings finite.
_LEAST_GAP = 1e-200
#: Transfer polynomials pay where a stretch of the string holds at least this many points.
_POINTS_IN_A_STRETCH = 25


class _IsString(Protocol):
    pinned: bool


def _tridiagonal(sample: Sample, top: int) -> Eigenvalues:
    """The matrix's inverse is tridiagonal, with entries 1/gap that blow up at close points.

    Both methods below work with the gaps themselves, so repeated points need no care.
    """
    points, weights, pinned = sample.points, sample.weights, cast(_IsString, sample.kernel).pinned
    assert points is not None
    n = len(points)
    places, place_of = np.unique(points, return_inverse=True)
    masses = np.bincount(place_of) / n if weights is None else np.bincount(place_of, weights)
    moving = (places > 0) & (masses > 0) & ((places < 1) | (not pinned))
    places, masses = places[moving], masses[moving]
    count = min(top, len(places))
    values, longest_sum = np.empty(0), 1 if weights is None else np.bincount(place_of).max()
    if count:
        inverses, stretch = _by_transfer(places, masses, pinned, count) or (
            _by_bisection(places, masses, pinned, count),
            1,
        )
        values, longest_sum = 1 / inverses, longest_sum + stretch
    # Each gap and mass is met with a few roundings, and relative changes in them stay relative.
    # In a long sum of equal masses they don't average out.
    roundings = 64 + 8 * np.sqrt(n) + longest_sum / 2 + 16 * np.arange(len(values))
    errors = EPS * roundings * values + _LEAST_GAP * n
    return Eigenvalues(values, errors, "tridiagonal", "estimated").resized(top)


def _by_bisection(places: Array, masses: Array, pinned: bool, count: int) -> Array:
    """The inverse is BᵀB with B bidiagonal, whose singular values bisection finds in full."""
    from scipy.linalg import eigvalsh_tridiagonal

    gaps = np.maximum(np.diff(places, prepend=0, append=1), _LEAST_GAP)
    couplings = (np.column_stack([gaps[:-1], gaps[1:]]) ** -0.5 * masses[:, None] ** -0.5).ravel()
    couplings = couplings if pinned else couplings[:-1]
    first = len(places) + pinned
    roots = eigvalsh_tridiagonal(
        np.zeros(len(couplings) + 1),
        couplings,
        select="i",
        select_range=(first, first + count - 1),
        tol=TINY,
    )
    return roots**2


def _by_transfer(
    places: Array, masses: Array, pinned: bool, count: int
) -> tuple[Array, int] | None:
    """Bisection on the number of nodes in the string's shape, crossing a stretch at a time.

    Also gives the number of points in the longest stretch.
    """
    ceiling = 1.5 * (np.pi * (count + 1)) ** 2 / masses.sum()
    # With μ·mass·length ≤ 2 a stretch holds at most one node (Lyapunov), and its series is short.
    along = np.cumsum(masses) + masses.sum() * places
    while True:
        width = np.sqrt(2 * masses.sum() / ceiling)
        # The half-step puts a heavy point into a stretch of its own.
        bins = np.floor(np.column_stack([along - masses, along]) / width)
        starts = np.flatnonzero(np.append(True, bins[1:, 1] != bins[:-1, 0]))
        if len(starts) * _POINTS_IN_A_STRETCH > len(places):
            return None
        string = _String(places, masses, starts, ceiling, pinned)
        if string.modes_below(np.array([1.0]))[0] >= count:
            break
        ceiling *= 4
    wanted = np.arange(1, count + 1)
    # The first eigenvalue is at most the trace, which is at most the total mass.
    low, high = np.full(count, 0.5 / (masses.sum() * ceiling)), np.ones(count)
    for _ in range(60):
        middle = np.sqrt(low * high)
        enough = string.modes_below(middle) >= wanted
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return high * ceiling, int(np.diff(starts, append=len(places)).max())


class _String:
    """For each stretch, the map of (height, slope) across it, as polynomials in −μ/ceiling."""

    def __init__(
        self, places: Array, masses: Array, starts: Array, ceiling: float, pinned: bool
    ) -> None:
        self.pinned = pinned
        gaps = np.diff(places, prepend=0)
        self.approaches, self.last_gap = gaps[starts], 1 - places[-1]
        pieces = zip(
            np.split(gaps, starts[1:]), np.split(masses * ceiling, starts[1:]), strict=True
        )
        self.transfers = [self._transfer(gaps[1:], masses) for gaps, masses in pieces]

    @staticmethod
    def _transfer(gaps: Array, masses: Array) -> Array:
        """Every coefficient is a sum of positive numbers."""
        coefficients = np.zeros((2, 2, _DEGREE + 1))
        heights = np.array([np.ones(len(masses)), np.append(0, np.cumsum(gaps))])
        coefficients[:, :, 0] = heights[:, -1], (0, 1)
        for power in range(1, _DEGREE + 1):
            slopes = np.cumsum(heights * masses, axis=1)
            heights[:, 0] = 0
            np.cumsum(slopes[:, :-1] * gaps, axis=1, out=heights[:, 1:])
            coefficients[:, :, power] = heights[:, -1], slopes[:, -1]
        return coefficients.reshape(4, -1)

    def modes_below(self, fractions: Array) -> Array:
        """How many eigenvalues of the inverse lie below each fraction of the ceiling."""
        powers = np.vander(-fractions, _DEGREE + 1, increasing=True).T
        height, slope = np.zeros(len(fractions)), np.ones(len(fractions))
        nodes = np.zeros(len(fractions), dtype=int)
        for approach, transfer in zip(self.approaches, self.transfers, strict=True):
            a, b, c, d = transfer @ powers
            entry = height + approach * slope
            leaving = a * entry + b * slope
            nodes += (height < 0) != (entry < 0)
            nodes += (entry < 0) != (leaving < 0)
            slope = c * entry + d * slope
            size = abs(leaving) + abs(slope)
            height, slope = leaving / size, slope / size
        end = height + self.last_gap * slope if self.pinned else slope
        return nodes + ((height < 0) != (end < 0))
