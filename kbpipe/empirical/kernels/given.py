"""Matrices that a user brings: of a kernel's values, or of distances."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.base.matrices import SAVED_ROUNDING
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


@dataclass(frozen=True, repr=False)
class Distances(Precomputed):
    """A row holds its distances to every row of the matrix."""

    name = "distances"
    formula = "−D²/2, for the given distances D"
    always_centred = True

    def bound_to(self, rows: Array, names: Sequence[str]) -> Self:
        super().bound_to(rows, names)
        to_itself, largest = abs(np.diag(rows)), rows.max()
        if largest > 1e35 or 0 < largest < 1e-35:
            raise InputError(f"distances: they reach {largest:.3g}, outside 1e-35 to 1e35; rescale")
        # Where a distance is the root of a difference, it is the square that has the rounding.
        if to_itself.max() ** 2 > 10 * SAVED_ROUNDING * largest**2:
            raise InputError(
                f"distances: row {to_itself.argmax() + 1} is at {to_itself.max():.3g} from "
                "itself, not 0; for a matrix of similarities, use the kernel precomputed"
            )
        return self

    def entries(self, x: Array, y: Array) -> Array:
        if x.size and x.min() < -SAVED_ROUNDING * y.max():
            a, b = np.unravel_index(x.argmin(), x.shape)
            raise InputError(
                f"distances: row {a + 1}, column {b + 1} is negative; for a matrix that is "
                "already −D²/2, use the kernel precomputed with center"
            )
        squares = x * x
        squares *= -0.5
        return squares

    def entry_errors(self, values: Array, errors: Array) -> Array:
        return errors * (abs(values) + errors / 2)

    def diagonal(self, x: Array) -> Array:
        return -0.5 * np.diag(x) ** 2

    def width_remedy(self, rows: Array, wider: bool) -> None:
        return None
