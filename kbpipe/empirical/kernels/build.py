"""Kernels for rows of data, with scikit-learn's names, parameters and defaults."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.base.plugins import blamed_on, load_file
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.kernels.stationary import Laplacian, Matern, Rbf


class Linear(DataKernel):
    formula = "x·y"

    def __call__(self, x: Array, y: Array) -> Array:
        return x @ y.T

    def diagonal(self, x: Array) -> Array:
        return np.einsum("ij,ij->i", x, x)


class Poly(Linear):
    formula = "(gamma·x·y + coef0)^degree"

    def __init__(self, rows: Array, degree: int, coef0: float, gamma: float | None = None) -> None:
        super().__init__(rows, gamma=gamma or 1 / rows.shape[1], degree=degree, coef0=coef0)
        self.roundings *= degree

    def _raised(self, products: Array) -> Array:
        gamma, degree, coef0 = self.parameters.values()
        with np.errstate(over="ignore"):
            return (gamma * products + coef0) ** degree

    def __call__(self, x: Array, y: Array) -> Array:
        return self._raised(x @ y.T)

    def diagonal(self, x: Array) -> Array:
        return self._raised(super().diagonal(x))


class Cosine(DataKernel):
    formula = "x·y/(‖x‖‖y‖), and 0 for a row of zeros"
    diagonal_bound = 1.0

    def __call__(self, x: Array, y: Array) -> Array:
        return self._unit(x) @ self._unit(y).T

    @staticmethod
    def _unit(x: Array) -> Array:
        x = x / np.maximum(abs(x).max(axis=1, keepdims=True), 1e-308)
        return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-308)


class Precomputed(DataKernel):
    """A row holds its kernel values against every row of the matrix."""

    formula = "the given matrix"
    trusted = False

    def __init__(self, rows: Array) -> None:
        if rows.shape[0] != rows.shape[1]:
            raise InputError(
                f"a precomputed matrix must be square, not {len(rows)} × {rows.shape[1]}"
            )
        super().__init__(rows)
        self.roundings = 1

    def __call__(self, x: Array, y: Array) -> Array:
        return x.copy()

    def diagonal(self, x: Array) -> Array:
        return np.diag(x)


class Custom(DataKernel):
    """A function of two arrays of rows, or a file that defines one as `kernel`."""

    trusted = False

    def __init__(self, rows: Array, source: str | Callable[..., Any], **parameters: Any) -> None:
        super().__init__(rows, **parameters)
        self.formula = (
            source if isinstance(source, str) else getattr(source, "__name__", repr(source))
        )
        function = getattr(load_file(source), "kernel", None) if isinstance(source, str) else source
        if not callable(function):
            raise InputError(f"{source}: must define kernel(x, y)")
        self._function = function

    def __call__(self, x: Array, y: Array) -> Array:
        with blamed_on(f"kernel {self.formula}"):
            matrix = np.array(self._function(x.copy(), y.copy(), **self.parameters), dtype=float)
            if matrix.shape != (len(x), len(y)) or not np.isfinite(matrix).all():
                raise InputError(
                    f"for arrays of {len(x)} and {len(y)} rows it must return a finite "
                    f"{len(x)} × {len(y)} matrix; it gave shape {matrix.shape}"
                )
        return matrix


_KERNELS: dict[str, type[DataKernel]] = {
    kind.__name__.lower(): kind
    for kind in (Rbf, Laplacian, Matern, Linear, Poly, Cosine, Precomputed)
}


def fit_kernel(spec: dict[str, Any], rows: Array) -> DataKernel:
    parameters = dict(spec)
    name = parameters.pop("name")
    if isinstance(name, str) and name in _KERNELS:
        return _KERNELS[name](rows, **parameters)
    return Custom(rows, name, **parameters)


def checked_diagonal(
    kernel: DataKernel, rows: Array, stated: float | None
) -> tuple[Array, float | None]:
    """k(x,x) for each row, and the least K that is known or stated."""
    diagonal = kernel.diagonal(rows)
    largest = diagonal.max()
    if not (largest <= 1e70 and not 0 < largest < 1e-70):
        raise InputError(
            f"k(x,x) reaches {largest:.3g}, outside 1e-70 to 1e70; rescale the columns"
        )
    if stated is not None and largest > stated * (1 + 1e-12):
        raise InputError(
            f"diagonal_bound: is {stated:g}, but row {diagonal.argmax() + 1} has "
            f"k(x,x) = {largest:.9g}"
        )
    return diagonal, min(filter(None, (kernel.diagonal_bound, stated)), default=None)
