from dataclasses import dataclass

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.kernels.base import DataKernel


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
        x, own = x.astype(float), x[extreme]
        x[extreme] = own = own / np.maximum(abs(own).max(axis=1, keepdims=True), 1e-308)
        squares[extreme] = np.vecdot(own, own)
    return x, 1 / np.sqrt(np.where(squares > 0, squares, 1.0))[:, None]
