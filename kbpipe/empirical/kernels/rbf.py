"""The Gaussian kernel, which scikit-learn calls the radial basis function."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.kernels.radial import Radial
from kbpipe.empirical.kernels.stationary import (
    Stationary,
    column_weights,
    distances,
    resolved_gamma,
)

#: Up to this scaled squared norm, distances may come from inner products.
_NEAR = 64.0


@dataclass(frozen=True, repr=False)
class Rbf(Stationary):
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
