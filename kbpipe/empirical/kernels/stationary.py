"""Data kernels that depend on a distance."""

import math

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.empirical.kernels.base import DataKernel

#: Up to this scaled squared norm, distances may come from inner products.
_NEAR = 64.0
_MEDIAN_ROWS = 2000


def _distances(x: Array, y: Array, metric: str, weights: Array | None = None) -> Array:
    """From the differences of the coordinates, so that an offset costs no digits."""
    from scipy.spatial.distance import cdist

    if weights is None or np.ptp(weights) > 0:
        return cdist(x, y, metric, w=weights)
    distances = cdist(x, y, metric)
    distances *= weights[0]
    return distances


class Stationary(DataKernel):
    non_negative = True
    diagonal_bound: float

    def diagonal(self, x: Array) -> Array:
        return np.full(len(x), self.diagonal_bound)

    def _gamma(self, rows: Array, gamma: float | str | None, metric: str) -> float:
        if gamma != "median":
            return float(gamma or 1 / rows.shape[1])
        self.width_from_data = True
        if len(rows) > _MEDIAN_ROWS:
            rows = rows[np.random.default_rng(0).choice(len(rows), _MEDIAN_ROWS, replace=False)]
        median = np.median(_distances(rows, rows, metric)[np.triu_indices(len(rows), 1)])
        if median < 1e-200:
            raise InputError(
                "gamma: most rows are equal, so the median distance is 0; give a number"
            )
        return float(1 / median)


def _per_column(rows: Array, length_scale: list[float]) -> Array:
    if len(length_scale) not in (1, rows.shape[1]):
        raise InputError(
            f"length_scale: has {len(length_scale)} values for {rows.shape[1]} columns"
        )
    return np.broadcast_to(length_scale, rows.shape[1]) ** -2.0


class Rbf(Stationary):
    def __init__(
        self,
        rows: Array,
        gamma: float | str | None = None,
        length_scale: list[float] | None = None,
        variance: float = 1.0,
    ) -> None:
        if length_scale is None:
            gamma = self._gamma(rows, gamma, "sqeuclidean")
            super().__init__(rows, gamma=gamma, variance=variance)
            self.formula = "variance · exp(−gamma·‖x − y‖²)"
            self._weights = np.full(rows.shape[1], gamma)
        else:
            super().__init__(rows, length_scale=length_scale, variance=variance)
            self.formula = "variance · exp(−‖(x − y)/length_scale‖²/2)"
            self._weights = _per_column(rows, length_scale) / 2
        self.diagonal_bound = variance
        self._middle = np.median(rows[:: len(rows) // 500 + 1], axis=0)

    def _from_exponents(self, exponents: Array) -> Array:
        np.exp(exponents, out=exponents)
        if self.diagonal_bound != 1:
            exponents *= self.diagonal_bound
        return exponents

    def _exponents(self, x: Array, y: Array) -> Array:
        with np.errstate(over="ignore"):
            squares = _distances(x, y, "sqeuclidean", self._weights)
        return np.negative(squares, out=squares)

    def __call__(self, x: Array, y: Array) -> Array:
        return self._from_exponents(self._exponents(x, y))

    @property
    def fast_roundings(self) -> float:
        return 8 * _NEAR * self.roundings

    def fast(self, x: Array, y: Array) -> Array:
        """2x·y − ‖x‖² − ‖y‖² as one product. It cancels only if both rows are far out."""
        left, right = (
            np.clip((z - self._middle) * self._weights**0.5, -1e100, 1e100) for z in (x, y)
        )
        x_norms, y_norms = (np.einsum("ij,ij->i", z, z) for z in (left, right))
        exponents = (
            np.column_stack([2 * left, -x_norms, np.ones(len(x))])
            @ np.column_stack([right, np.ones(len(y)), -y_norms]).T
        )
        far_x, far_y = np.flatnonzero(x_norms > _NEAR), np.flatnonzero(y_norms > _NEAR)
        if far_x.size and far_y.size:
            exponents[np.ix_(far_x, far_y)] = self._exponents(x[far_x], y[far_y])
        return self._from_exponents(exponents)


class Laplacian(Stationary):
    formula = "exp(−gamma·‖x − y‖₁)"
    diagonal_bound = 1.0

    def __init__(self, rows: Array, gamma: float | str | None = None) -> None:
        super().__init__(rows, gamma=self._gamma(rows, gamma, "cityblock"))

    def __call__(self, x: Array, y: Array) -> Array:
        return np.exp(-self.parameters["gamma"] * _distances(x, y, "cityblock"))


class Matern(Stationary):
    formula = "variance · 2^(1−nu)/Γ(nu) · t^nu · K_nu(t), t = √(2·nu)·‖(x − y)/length_scale‖"

    def __init__(
        self, rows: Array, nu: float, variance: float, length_scale: list[float] | None = None
    ) -> None:
        super().__init__(rows, nu=nu, length_scale=length_scale or [1.0], variance=variance)
        self._weights = _per_column(rows, length_scale or [1.0])
        self.diagonal_bound = variance
        self.roundings += 2000 * (nu not in (0.5, 1.5, 2.5, math.inf))  # for the Bessel function

    def __call__(self, x: Array, y: Array) -> Array:
        nu = self.parameters["nu"]
        with np.errstate(over="ignore"):
            squares = np.minimum(_distances(x, y, "sqeuclidean", self._weights), 1e12)
        if nu == math.inf:
            return self.diagonal_bound * np.exp(-squares / 2)
        t = np.sqrt(2 * nu * squares)
        if nu in (0.5, 1.5, 2.5):
            factor = 1 + (nu > 1) * t + (nu > 2) * t * t / 3
            return self.diagonal_bound * factor * np.exp(-t)
        from scipy.special import kve

        with np.errstate(all="ignore"):
            logs = (
                (1 - nu) * math.log(2) - math.lgamma(nu) + nu * np.log(t) + np.log(kve(nu, t)) - t
            )
        # The Bessel function overflows only where the series' first two terms are exact.
        near = 1 - t * t / (4 * (nu - 1)) if nu > 2 else 1.0
        return self.diagonal_bound * np.where(np.isfinite(logs), np.exp(np.minimum(logs, 0)), near)
