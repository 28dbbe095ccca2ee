"""Brownian kernels: their eigenvalues are those of a taut string with a mass at each point.

The matrix's inverse is tridiagonal, with entries 1/gap that blow up at close points. Both methods
here work with the gaps themselves, so repeated points need no care. See docs/solvers.md.
"""

import numpy as np

from kbpipe.base.arrays import EPS, TINY, Array
from kbpipe.known.solvers.result import Eigenvalues

_DEGREE = 13
#: Keeps the squares of the couplings finite.
_LEAST_GAP = 1e-200
#: Transfer polynomials pay where a stretch of the string holds at least this many points.
_POINTS_IN_A_STRETCH = 25


def string_eigenvalues(points: Array, weights: Array | None, pinned: bool, top: int) -> Eigenvalues:
    n = len(points)
    places, owner = np.unique(points, return_inverse=True)
    masses = np.bincount(owner) / n if weights is None else np.bincount(owner, weights)
    moving = (places > 0) & (masses > 0) & ((places < 1) | (not pinned))
    places, masses = places[moving], masses[moving]
    count = min(top, len(places))
    values, longest_sum = np.empty(0), 1 if weights is None else np.bincount(owner).max()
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
