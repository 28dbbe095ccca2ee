"""The approximate interval, from the central limit theorem for a simple eigenvalue."""

from statistics import NormalDist

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.intervals.moments import Moments

#: An eigenfunction that fewer rows than this carry has no normal limit in sight.
_FEW_ROWS = 10
#: The 95% point of the gap between two tied eigenvalues, in units of its noise: √χ²₂.
_TIE = 2.45


def normal_quantile(delta: float) -> float:
    return -NormalDist().inv_cdf(delta / 2)


class Approximation:
    """Standard errors and biases of the first top + 1 eigenvalues."""

    def __init__(self, moments: Moments) -> None:
        self.moments = moments
        count, self._n = len(moments.products), moments.n
        self.values, self.errors = moments.values[:count], moments.errors[:count]
        self.noise = self.values <= self.errors
        #: Truly below 0, as only distances that are not Euclidean give.
        self.negative = self.values < -self.errors
        self._fourth = np.diag(moments.products)
        self.standard_errors = np.sqrt(np.maximum(self._fourth - self.values**2, 0) / self._n)

        products = moments.products
        scored = moments.values[: products.shape[1]]
        gaps = self.values[:, None] - scored
        pushes = _ratio(products * gaps, gaps**2 + products / self._n).sum(axis=1)
        # Eigenvalues without scores lie between 0 and the last one that has them.
        rest = np.maximum(moments.with_diagonal - products.sum(axis=1), 0) * (len(scored) < self._n)
        self.biases = (pushes + _ratio(rest, self.values - scored[-1] / 2)) / self._n

    @property
    def relative_errors(self) -> Array:
        return _ratio(self.standard_errors, self.values)

    def interval(self, delta: float) -> tuple[Array, Array]:
        """On the scale of log l_i, widened by the numerical error."""
        shift, spread = (
            _ratio(self.biases, self.values),
            normal_quantile(delta) * self.relative_errors,
        )
        down, up = (np.where(self.noise, 0, np.clip(s - shift, -50, 50)) for s in (-spread, spread))
        lower = np.maximum(self.values - self.errors, 0) * np.exp(down)
        upper = np.maximum(self.values + self.errors, 0) * np.exp(up)
        return np.where(self.negative, np.nan, lower), np.where(self.negative, np.nan, upper)

    def flags(self) -> list[str]:
        """Why the approximate interval has no basis, for each eigenvalue where it hasn't."""
        count = len(self.values)
        neighbours = np.diag(self.moments.products[:, :count], 1)
        gaps = -np.diff(self.values)
        difference = np.maximum(self._fourth[:-1] + self._fourth[1:] - 2 * neighbours - gaps**2, 0)
        noise = np.sqrt((difference + 4 * neighbours) / (2 * self._n))
        close = (gaps <= _TIE * noise + self.errors[1:]) & ~self.noise[1:]
        tied = np.append(close, False) | np.append(False, close)
        # The mean leverage, within the first i components, of the rows that carry the i-th. Once
        # single rows hold a direction, later eigenfunctions live where the sample has none.
        real = np.where(self.noise, 0, self.values)
        overlaps = _ratio(self.moments.products[:, :count], self._n * np.outer(real, real))
        few = np.logical_or.accumulate(_FEW_ROWS * np.tril(overlaps).sum(axis=1) > 1)
        flags = [
            "noise" if is_noise else ", ".join(["tie"] * int(is_tied) + ["few_rows"] * int(is_few))
            for is_noise, is_tied, is_few in zip(self.noise, tied, few, strict=True)
        ]
        return ["negative" if below else f for below, f in zip(self.negative, flags, strict=True)]


def _ratio(numerator: Array, denominator: Array) -> Array:
    """0 where there is nothing to divide by."""
    usable = denominator > 1e-300
    return np.where(usable, numerator, 0) / np.where(usable, denominator, 1)
