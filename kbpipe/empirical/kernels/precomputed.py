from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.empirical.kernels.base import DataKernel


@dataclass(frozen=True, repr=False)
class Precomputed(DataKernel):
    """A row holds its kernel values against every row of the matrix."""

    name = "precomputed"
    formula = "the given matrix"
    trusted = False
    is_matrix = True

    def bound_to(self, rows: Array, names: Sequence[str]) -> Self:
        if rows.shape[0] != rows.shape[1]:
            raise InputError(
                f"a {self.name} matrix must be square, not {len(rows)} × {rows.shape[1]}"
            )
        return self

    def roundings(self, columns: int) -> float:
        return 1

    def entries(self, x: Array, y: Array) -> Array:
        return x.copy()

    def diagonal(self, x: Array) -> Array:
        return np.diag(x)
