"""The kernels that depend on the inner product of two rows. Each has finitely many features."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import Self, cast

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.workers import by_row_blocks
from kbpipe.empirical.kernels.base import DataKernel


@dataclass(frozen=True, repr=False)
class Linear(DataKernel):
    name = "linear"
    formula = "x·y"
    centres_by_shift = True
    features_are_rows = True

    def feature_count(self, columns: int) -> int:
        return columns

    def features(self, x: Array) -> Array:
        return x

    def entries(self, x: Array, y: Array) -> Array:
        return x @ y.T

    def diagonal(self, x: Array) -> Array:
        return by_row_blocks(lambda rows: np.vecdot(rows, rows), x)

    def width_remedy(self, rows: Array, wider: bool) -> None:
        return None


@dataclass(frozen=True, repr=False)
class Cosine(DataKernel):
    name = "cosine"
    formula = "x·y/(‖x‖‖y‖), and 0 for a row of zeros"
    diagonal_bound = 1.0
    features_are_rows = True

    def feature_count(self, columns: int) -> int:
        return columns

    def features(self, x: Array) -> Array:
        x, inverses = _with_inverse_lengths(x)
        return x * inverses

    def along(self, x: Array, directions: Array) -> Array:
        x, inverses = _with_inverse_lengths(x)
        products = x @ directions
        products *= inverses
        return products

    def entries(self, x: Array, y: Array) -> Array:
        return self.along(x, self.features(y).T)

    def diagonal(self, x: Array) -> Array:
        filled = x[:, 0] != 0
        filled[~filled] = x[~filled].any(axis=1)
        return filled.astype(float)

    def width_remedy(self, rows: Array, wider: bool) -> None:
        return None


def _with_inverse_lengths(x: Array) -> tuple[Array, Array]:
    """The rows, rescaled where their squares would leave the range, and 1/‖x‖ as a column."""
    with np.errstate(over="ignore"):
        squares = np.vecdot(x, x)
    extreme = ~((squares > 1e-200) & (squares < 1e200))
    if extreme.any():
        x, rescaled = x.astype(float), x[extreme]
        x[extreme] = rescaled = rescaled / np.maximum(
            abs(rescaled).max(axis=1, keepdims=True), 1e-308
        )
        squares[extreme] = np.vecdot(rescaled, rescaled)
    return x, 1 / np.sqrt(np.where(squares > 0, squares, 1.0))[:, None]


@dataclass(frozen=True, repr=False)
class Poly(DataKernel):
    name = "poly"
    formula = "(gamma·x·y + coef0)^degree"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0

    def bound_to(self, rows: Array, names: Sequence[str]) -> Self:
        return replace(self, gamma=self.gamma or 1 / rows.shape[1])

    def feature_count(self, columns: int) -> int:
        return math.comb(columns + self.degree - (self.coef0 == 0), self.degree)

    def features(self, x: Array) -> Array:
        """The terms of the multinomial expansion, with √coef0 as one more column."""
        columns = x.T * math.sqrt(cast(float, self.gamma))
        if self.coef0:
            columns = np.vstack([columns, np.full(len(x), math.sqrt(self.coef0))])
        factors, roots = _monomials(len(columns), self.degree)
        terms = columns[factors[0]] * roots[:, None]
        for factor in factors[1:]:
            terms *= columns[factor]
        return terms.T

    def roundings(self, columns: int) -> float:
        return self.degree * super().roundings(columns)

    def _raised(self, products: Array) -> Array:
        with np.errstate(over="ignore"):
            return (cast(float, self.gamma) * products + self.coef0) ** self.degree

    def entries(self, x: Array, y: Array) -> Array:
        return self._raised(x @ y.T)

    def diagonal(self, x: Array) -> Array:
        return self._raised(np.einsum("ij,ij->i", x, x))

    def width_remedy(self, rows: Array, wider: bool) -> str | None:
        square = np.mean(np.einsum("ij,ij->i", rows, rows))
        if wider or not square * (self.gamma or 0) < self.coef0 / 4 or not rows.std(axis=0).any():
            return None  # it is not the constant term that hides the rows
        return f"set gamma to {self.coef0 / square:.2g}"


@lru_cache(maxsize=8)
def _monomials(columns: int, degree: int) -> tuple[Array, Array]:
    """For each factor, its column in every monomial; and the roots of their coefficients."""
    monomials = list(combinations_with_replacement(range(columns), degree))
    repeats = (math.prod(map(math.factorial, Counter(term).values())) for term in monomials)
    return np.array(monomials).T, np.sqrt([math.factorial(degree) / term for term in repeats])
