"""Runs of eigenvalues that could be one repeated eigenvalue, whose mean is nearly normal.

Every array of runs has the run from a to b at [a, b]. Its sums never subtract one running total
from another, which would lose the small eigenvalues.
"""

import numpy as np

from kbpipe.base.arrays import Array, ratio
from kbpipe.empirical.intervals.moments import Moments


class Runs:
    """`pushes[i, j]` is how far eigenvalue j pushes eigenvalue i, and `biases` is all that does."""

    def __init__(self, moments: Moments, pushes: Array, biases: Array) -> None:
        real = moments.values[: moments.singles] > moments.errors[: moments.singles]
        self._count = count = int(np.cumprod(real).sum())
        self._total, units = moments.singles, moments.units
        values, errors = moments.values[:count], moments.errors[:count]
        cross = moments.cross[:count, :count]
        lengths = np.maximum(_along(np.ones(count)), 1)
        self._means = _along(values) / lengths
        drops = np.triu(values[:, None] - values)
        scatter = np.cumsum(drops**2, axis=1) - np.cumsum(drops, axis=1) ** 2 / lengths

        # Where a run is tied, its scatter is about a multiple of a χ².
        noise = np.maximum(cross - np.diag(moments.means[:count] ** 2), 0)
        covariances = moments.products[:count, :count] - np.outer(*[moments.means[:count]] * 2)
        whole, of_total = _within(noise), np.maximum(_within(covariances), 0)
        expected = np.maximum(whole - of_total / lengths, 0) / max(units - 1, 1)
        scale = noise.max(initial=1e-300)
        squares = _within((noise / scale) ** 2 * (2 - np.eye(count)))
        freedom = np.maximum(ratio((whole / scale) ** 2, squares) - 1, 1)
        allowance = errors * np.sqrt(lengths) / 2
        excess = np.maximum(np.sqrt(np.maximum(scatter, 0)) - allowance, 0) ** 2
        quotient = np.where(excess < 1e6 * expected, ratio(excess, expected), 1e6 * (excess > 0))
        # Wilson and Hilferty's cube root turns that into a normal deviate.
        spread = 2 / (9 * freedom)
        deviates = (np.cbrt(quotient) - 1 + spread) / np.sqrt(spread)
        # One noisy eigenvalue must not tie itself to far smaller ones that are known well.
        reach = np.sqrt(_upwards(cross) / units) + errors
        deviates = np.maximum(deviates, ratio(self._means - values, reach) - 2)
        # A run is tied only if every run within it is.
        deviates = np.maximum.accumulate(np.where(lengths > 1, deviates, -np.inf), axis=1)
        deviates = np.maximum.accumulate(deviates[::-1], axis=0)[::-1]
        self._deviates = np.where(lengths > 1, deviates, np.inf)

        second = pushes[:count] ** 2
        outside = _along(second.sum(axis=1)) - _within(second[:, :count])
        variances = np.maximum(of_total / max(units - 1, 1), 2 * outside)
        self._relative_errors = ratio(np.sqrt(variances) / lengths, self._means)
        self._shifts = log_bias(_along(biases[:count]) / lengths, self._means)
        self._errors = _along(errors) / lengths

        # A run that reaches the last score may be the top of a larger cluster. By Marchenko and
        # Pastur's law, that cluster's value is then no lower than its first times this.
        self._open = count == moments.singles and count < moments.n
        later = np.triu(moments.cross[:count]).sum(axis=1)
        edge = 1 - np.minimum(np.sqrt(np.maximum(later, 0) / units) / values, 1)
        self._floors = (values - errors) * edge**2

    def extents(self, level: float) -> Array:
        """For each eigenvalue, how many before it and how many after it are tied with it."""
        tied, missing = self._deviates <= level, (0, self._total - self._count)
        return np.array([np.pad(tied.sum(axis=axis), missing) for axis in (0, 1)])

    def ends(self, level: float, quantile: float) -> tuple[Array, Array]:
        """For each eigenvalue, the hull of its runs' intervals; from ∞ to −∞ if it is in none."""
        spread, tied = quantile * self._relative_errors, self._deviates <= level
        # A long run's mean is so steady that the next term of its bias counts.
        spread += np.minimum(self._shifts**2, abs(self._shifts) / 10)
        down, up = (np.exp(np.clip(s - self._shifts, -50, 50)) for s in (-spread, spread))
        lower, upper = (self._means - self._errors) * down, (self._means + self._errors) * up
        if self._open:
            lower[:, -1] = np.minimum(lower[:, -1], self._floors * np.exp(-spread[:, -1]))
        return (
            -self._over_runs(np.where(tied, -lower, -np.inf), -np.inf),
            self._over_runs(np.where(tied, upper, -np.inf), -np.inf),
        )

    def _over_runs(self, values: Array, otherwise: float) -> Array:
        """For each i, the largest among the runs with a ≤ i ≤ b."""
        started = np.maximum.accumulate(values, axis=0)
        holding = np.where(np.tri(self._count, k=-1, dtype=bool), otherwise, started)
        found = holding.max(axis=1, initial=otherwise)
        return np.append(found, np.full(self._total - self._count, otherwise))


def log_bias(biases: Array, values: Array) -> Array:
    """log(l/λ). For a push upwards this inverts the spiked model, however large the push."""
    relative = ratio(biases, values)
    return np.where(relative > 0, np.log1p(np.maximum(relative, 0)), relative)


def _along(values: Array) -> Array:
    """The sum of the values from a to b."""
    return np.cumsum(np.triu(np.broadcast_to(values, (len(values),) * 2)), axis=1)


def _upwards(matrix: Array) -> Array:
    """The sum of column b from row a to the diagonal."""
    return np.cumsum(np.triu(matrix)[::-1], axis=0)[::-1]


def _within(matrix: Array) -> Array:
    """The sum of a symmetric matrix's block from a to b."""
    return np.cumsum(_upwards(2 * matrix - np.diag(np.diag(matrix))), axis=1)
