"""The contract of a kernel for rows of data."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from kbpipe.base.arrays import Array


class DataKernel(ABC):
    """Made for one set of rows, from which a default or a median width is taken."""

    formula: str
    #: K, where it is known without looking at the rows.
    diagonal_bound: float | None = None
    non_negative = False
    width_from_data = False
    #: Whether the kernel is known to be positive semidefinite.
    trusted = True

    def __init__(self, rows: Array, **parameters: Any) -> None:
        #: The values in use, defaults included.
        self.parameters = parameters
        #: How many units of rounding an entry may lose, relative to the diagonal.
        self.roundings = rows.shape[1] + 4

    @abstractmethod
    def __call__(self, x: Array, y: Array) -> Array:
        """A new matrix k(x_a, y_b)."""

    def fast(self, x: Array, y: Array) -> Array:
        """The same, within `fast_roundings`."""
        return self(x, y)

    @property
    def fast_roundings(self) -> float:
        return self.roundings

    def diagonal(self, x: Array) -> Array:
        blocks = np.array_split(x, len(x) // 64 + 1)
        return np.concatenate([np.diag(self(block, block)) for block in blocks])
