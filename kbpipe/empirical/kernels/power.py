from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.kernels.composite import Composite


@dataclass(frozen=True, repr=False)
class Power(Composite):
    """A kernel multiplied by itself, which keeps it positive semidefinite."""

    name = "power"
    kernel: DataKernel
    exponent: int

    @property
    def children(self) -> tuple[DataKernel, ...]:
        return (self.kernel,)

    def _raised(self, values: Array | float) -> Array:
        with np.errstate(over="ignore"):
            return np.power(values, self.exponent)

    @property
    def diagonal_bound(self) -> float | None:
        bound = self.kernel.diagonal_bound
        return None if bound is None else float(self._raised(bound))

    def bound_to(self, rows: Array, names: Sequence[str]) -> Self:
        return replace(self, kernel=self.kernel.bound_to(rows, names))

    def entries(self, x: Array, y: Array) -> Array:
        return self._raised(self.kernel.entries(x, y))

    def diagonal(self, x: Array) -> Array:
        return self._raised(self.kernel.diagonal(x))

    def roundings(self, columns: int) -> float:
        return self.exponent * (self.kernel.roundings(columns) + 1)

    def __repr__(self) -> str:
        return f"({self.kernel!r}) ** {self.exponent}"
