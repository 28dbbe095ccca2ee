"""The kernels that depend on the difference of two rows, and the distances that they need."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self, cast

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.base.workers import row_blocks, workers
from kbpipe.config.fields import USE_SWEEP
from kbpipe.empirical.kernels.base import DataKernel, Radial

_MEDIAN_ROWS = 2000
#: From this many columns and rows on, inner products are faster than differences.
_WIDE, _TALL = 32, 48
#: Past this share of close pairs, it is faster to take all of a block from differences.
_MOSTLY_CLOSE = 0.1
#: Up to this scaled squared norm, distances may come from inner products.
_NEAR = 64.0


@dataclass(frozen=True, repr=False)
class Stationary(DataKernel):
    """k(x,x) is the same for every row, and no entry is negative."""

    @property
    def diagonal_bound(self) -> float:
        return float(getattr(self, "variance", 1.0))

    @property
    def non_negative(self) -> bool:
        return True

    @property
    def width_from_data(self) -> bool:
        return getattr(self, "gamma", None) == "median"

    def diagonal(self, x: Array) -> Array:
        return np.full(len(x), self.diagonal_bound)

    def width_remedy(self, rows: Array, wider: bool) -> str | None:
        median = np.median(distances(rows, rows, "euclidean")[np.triu_indices(len(rows), 1)])
        if not median > 0:
            return None  # most rows are equal, whatever the width
        if getattr(self, "gamma", None) is not None:
            return "set gamma to median"
        if hasattr(self, "periodicity"):
            return "set length_scale to 1, and periodicity to the column's period"
        return f"set length_scale to {median:.2g}, the median distance"


@dataclass(frozen=True, repr=False)
class Rbf(Stationary):
    """The Gaussian kernel, which scikit-learn calls the radial basis function."""

    name = "rbf"
    gamma: float | str | None = None
    length_scale: tuple[float, ...] | None = None
    variance: float = 1.0
    #: A point amid the rows. It changes no entry, only how many can be computed the fast way.
    middle: Array | float = field(default=0.0, compare=False)

    @property
    def formula(self) -> str:
        if self.length_scale is None:
            return "variance · exp(−gamma·‖x − y‖²)"
        return "variance · exp(−‖(x − y)/length_scale‖²/2)"

    def bound_to(self, rows: Array, names: Sequence[str]) -> Self:
        gamma = None if self.length_scale else resolved_gamma(self.gamma, rows, "sqeuclidean")
        bound = replace(self, gamma=gamma, middle=np.median(rows[:: len(rows) // 500 + 1], axis=0))
        bound._weights(rows.shape[1])
        return bound

    def _weights(self, columns: int) -> Array:
        if self.length_scale is None:
            return np.full(columns, self.gamma)
        return column_weights(self.length_scale, columns) / 2

    def _exponents(self, x: Array, y: Array) -> Array:
        squares = distances(x, y, "sqeuclidean", self._weights(x.shape[1]))
        return np.negative(squares, out=squares)

    def _from_exponents(self, exponents: Array) -> Array:
        np.exp(exponents, out=exponents)
        if self.variance != 1:
            exponents *= self.variance
        return exponents

    def entries(self, x: Array, y: Array) -> Array:
        return self._from_exponents(self._exponents(x, y))

    def radial(self, columns: int) -> Radial:
        return Radial(self._weights(columns), lambda exponents: np.exp(exponents, out=exponents), 1)

    def fast_roundings(self, columns: int) -> float:
        return 8 * _NEAR * self.roundings(columns)

    def _extended(self, rows: Array) -> tuple[Array, Array]:
        """The scaled rows times √2, with two spare columns, and their squared norms without it."""
        extended = np.zeros((len(rows), rows.shape[1] + 2))
        np.subtract(rows, self.middle, out=extended[:, :-2])
        extended *= np.append(np.sqrt(2 * self._weights(rows.shape[1])), [0, 0])
        np.clip(extended, -1e100, 1e100, out=extended)
        return extended, np.einsum("ij,ij->i", extended, extended) / 2

    def fast_entries(self, x: Array, y: Array) -> Array:
        """2x·y − ‖x‖² − ‖y‖² as one product. It cancels only if both rows are far out."""
        (left, x_norms), (right, y_norms) = self._extended(x), self._extended(y)
        left[:, -2], left[:, -1] = -x_norms, 1
        right[:, -2], right[:, -1] = 1, -y_norms
        exponents = left @ right.T
        far_x, far_y = np.flatnonzero(x_norms > _NEAR), np.flatnonzero(y_norms > _NEAR)
        if far_x.size and far_y.size:
            exponents[np.ix_(far_x, far_y)] = self._exponents(x[far_x], y[far_y])
        return self._from_exponents(exponents)


@dataclass(frozen=True, repr=False)
class Laplacian(Stationary):
    name = "laplacian"
    formula = "exp(−gamma·‖x − y‖₁)"
    gamma: float | str | None = None

    def bound_to(self, rows: Array, names: Sequence[str]) -> Self:
        return replace(self, gamma=resolved_gamma(self.gamma, rows, "cityblock"))

    def entries(self, x: Array, y: Array) -> Array:
        return np.exp(-cast(float, self.gamma) * distances(x, y, "cityblock"))


@dataclass(frozen=True, repr=False)
class Matern(Stationary):
    name = "matern"
    formula = "variance · 2^(1−nu)/Γ(nu) · t^nu · K_nu(t), t = √(2·nu)·‖(x − y)/length_scale‖"
    nu: float = 1.5
    length_scale: tuple[float, ...] = (1.0,)
    variance: float = 1.0

    def bound_to(self, rows: Array, names: Sequence[str]) -> Self:
        column_weights(self.length_scale, rows.shape[1])
        return self

    def roundings(self, columns: int) -> float:
        needs_bessel = self.nu not in (0.5, 1.5, 2.5, math.inf)
        return super().roundings(columns) + 2000 * needs_bessel

    def radial(self, columns: int) -> Radial | None:
        nu, weights = float(self.nu), column_weights(self.length_scale, columns)
        if nu == math.inf:
            return Radial(weights / 2, np.exp, 1)
        if nu not in (1.5, 2.5):
            return None  # at 0.5 the slope has no bound, and the others need a Bessel function

        def profile(negated: Array) -> Array:
            squares = abs(negated)
            t = np.sqrt(squares)
            return (1 + t + squares / 3 if nu > 2 else 1 + t) * np.exp(-t)

        return Radial(2 * nu * weights, profile, 1 / (4 * (nu - 1)))

    def entries(self, x: Array, y: Array) -> Array:
        nu, weights = self.nu, column_weights(self.length_scale, x.shape[1])
        squares = np.minimum(distances(x, y, "sqeuclidean", weights), 1e12)
        if nu == math.inf:
            return self.variance * np.exp(-squares / 2)
        t = np.sqrt(2 * nu * squares)
        if nu in (0.5, 1.5, 2.5):
            factor = 1 + (nu > 1) * t + (nu > 2) * t * t / 3
            return self.variance * factor * np.exp(-t)
        from scipy.special import kve

        with np.errstate(all="ignore"):
            logs = (
                (1 - nu) * math.log(2) - math.lgamma(nu) + nu * np.log(t) + np.log(kve(nu, t)) - t
            )
        # The Bessel function overflows only where the series' first two terms are exact.
        near = 1 - t * t / (4 * (nu - 1)) if nu > 2 else 1.0
        return self.variance * np.where(np.isfinite(logs), np.exp(np.minimum(logs, 0)), near)


@dataclass(frozen=True, repr=False)
class RationalQuadratic(Stationary):
    name = "rational_quadratic"
    formula = "variance · (1 + ‖(x − y)/length_scale‖²/(2·alpha))^−alpha"
    alpha: float = 1.0
    length_scale: tuple[float, ...] = (1.0,)
    variance: float = 1.0

    def entries(self, x: Array, y: Array) -> Array:
        weights = column_weights(self.length_scale, x.shape[1]) / (2 * self.alpha)
        return self.variance * np.exp(
            -self.alpha * np.log1p(distances(x, y, "sqeuclidean", weights))
        )

    def radial(self, columns: int) -> Radial | None:
        alpha = float(self.alpha)
        if not 1e-3 <= alpha <= 1e6:
            return None  # s/alpha could leave the range of single precision
        weights = column_weights(self.length_scale, columns) / 2
        return Radial(weights, lambda negated: np.exp(-alpha * np.log1p(abs(negated) / alpha)), 1)


@dataclass(frozen=True, repr=False)
class ExpSineSquared(Stationary):
    """The periodic kernel of Gaussian processes, for one column."""

    name = "exp_sine_squared"
    formula = "variance · exp(−2·sin²(π·(x − y)/periodicity)/length_scale²)"
    periodicity: float = 1.0
    length_scale: tuple[float, ...] = (1.0,)
    variance: float = 1.0

    def bound_to(self, rows: Array, names: Sequence[str]) -> Self:
        if rows.shape[1] > 1 or len(self.length_scale) > 1:
            raise InputError(
                f"kernel: exp_sine_squared is not positive semidefinite in {rows.shape[1]} "
                "columns; give it one column and one length_scale"
            )
        return self

    def roundings(self, columns: int) -> float:
        return 8 + 16 / self.length_scale[0]

    def entries(self, x: Array, y: Array) -> Array:
        # The remainder is exact, so a late time costs no digits.
        phases = (np.fmod(x, self.periodicity) - np.fmod(y, self.periodicity).T) / self.periodicity
        return self.variance * np.exp(-2 * (np.sin(np.pi * phases) / self.length_scale[0]) ** 2)


def distances(x: Array, y: Array, metric: str, weights: Array | None = None) -> Array:
    """Each has a small relative error, so that neither an offset nor an outlier costs digits."""
    if metric == "sqeuclidean" and x.shape[1] >= _WIDE and min(len(x), len(y)) >= _TALL:
        return _by_products(x, y, weights)
    return _by_differences(x, y, metric, weights)


def _by_products(x: Array, y: Array, weights: Array | None) -> Array:
    """s = ‖x‖² + ‖y‖² − 2x·y about a middle row, but from differences where over half cancels.

    The others are off by at most 2·(columns + 8)·EPS·s. A mixture f of Gaussians has
    |s·f′(s)| ≤ f(0)/e, so its entries stay within the kernel's `roundings`.
    """
    middle = np.median(y[:: len(y) // 32], axis=0)
    roots = 1.0 if weights is None else np.sqrt(weights)
    with np.errstate(over="ignore", invalid="ignore"):
        left = (x - middle) * roots
        right = left if y is x else (y - middle) * roots
        x_norms, y_norms = (np.einsum("ij,ij->i", z, z) for z in (left, right))
        squares = left @ right.T
        for block in row_blocks(len(x), 2**16 // len(y) + 1):
            strip, norms = squares[block], x_norms[block, None] + y_norms
            strip *= -2
            strip += norms
            close = np.flatnonzero(~((2 * strip >= norms) & (strip < np.inf)))
            if len(close) > _MOSTLY_CLOSE * strip.size:
                strip[:] = _by_differences(x[block], y, "sqeuclidean", weights)
                continue
            for some in row_blocks(len(close), 2**18 // x.shape[1] + 1):
                a, b = np.divmod(close[some], len(y))
                gaps = (x[block][a] - y[b]) * roots
                strip[a, b] = np.einsum("ij,ij->i", gaps, gaps)
    return squares


def _by_differences(x: Array, y: Array, metric: str, weights: Array | None) -> Array:
    if metric == "sqeuclidean" and x.shape[1] == y.shape[1] == 1:
        # Importing SciPy would cost a job on a line more than its quadrature does.
        with np.errstate(over="ignore"):
            squares = np.subtract(x, y.T, dtype=float)
            squares *= squares
            squares *= 1.0 if weights is None else weights[0]
        return squares
    from scipy.spatial.distance import cdist

    with np.errstate(over="ignore"):
        if weights is None or np.ptp(weights) > 0:
            return cdist(x, y, metric, w=weights)
        matrix = cdist(x, y, metric)
        matrix *= weights[0]
    return matrix


def median_positions(n: int) -> Array:
    """The rows that a median width is taken from."""
    if n <= _MEDIAN_ROWS:
        return np.arange(n)
    return np.random.default_rng(0).choice(n, _MEDIAN_ROWS, replace=False)


def resolved_gamma(gamma: float | str | None, rows: Array, metric: str) -> float:
    if gamma != "median":
        return float(gamma or 1 / rows.shape[1])
    rows = rows[median_positions(len(rows))]

    def to_later_rows(block: slice) -> Array:
        matrix = distances(rows[block], rows[block.start :], metric)
        return matrix[~np.tri(*matrix.shape, dtype=np.bool_)]

    with workers() as team:
        pairs = np.concatenate([*team.map(to_later_rows, row_blocks(len(rows), 256))])
    median = np.median(pairs, overwrite_input=True)
    if not median >= 1e-200:
        raise InputError("gamma: most rows are equal, so the median distance is 0; give a number")
    return float(1 / median)


def column_weights(length_scale: tuple[float, ...], columns: int) -> Array:
    """1/length_scale² for each column."""
    if len(length_scale) not in (1, columns):
        raise InputError(
            f"length_scale: has {len(length_scale)} values for {columns} columns; {USE_SWEEP}"
        )
    return np.broadcast_to(length_scale, columns) ** -2.0
