from typing import Any

import numpy as np

from kbpipe.base.arrays import Array, quiet_exp
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.kernels.measures import Uniform
from kbpipe.known.kernels.spectra import decay_spectrum


class Indicator(Kernel):
    """k(x,y) = K where x and y share a cell of [0, 1], and 0 elsewhere. Cell j has mass λ_j / K.

    The decay is scaled to sum to 1, so K = 1, unless `first` sets another scale.
    """

    measure = Uniform(0.0, 1.0)
    structure = "cells"
    diagonal_bound: float

    def __init__(self, first: float | None = None, **decay: Any) -> None:
        first_mass = 1 / decay_spectrum(first=1.0, **decay).trace
        self.spectrum = decay_spectrum(first=first or first_mass, **decay)
        self.diagonal_bound = first / first_mass if first else 1.0
        self.cell_count = self.spectrum.terms or 0
        # The smallest cells lie next to 0, where doubles are dense enough to tell them apart.
        self._edges = (
            self.spectrum.tail(np.arange(self.cell_count - 1, 0, -1)) / self.diagonal_bound
        )
        largest = float(np.sqrt(self.squared_sup(np.array(self.cell_count))))
        self.eigenfunction_bound = largest if np.isfinite(largest) else None

    def cells(self, points: Array) -> Array:
        """The cell of each point, from 0."""
        return self.cell_count - 1 - np.searchsorted(self._edges, points, side="right")

    def cell_weights(self, points: Array, weights: Array | None) -> Array:
        """The share of the sample in each cell."""
        totals = np.bincount(self.cells(points), weights, minlength=self.cell_count)
        return totals / len(points) if weights is None else totals

    def basis(self, points: Array, count: int) -> Array:
        heights = np.sqrt(self.squared_sup(np.arange(1, count + 1)))
        return np.where(self.cells(points)[:, None] == np.arange(count), heights, 0.0)

    def gram(self, x: Array, y: Array) -> Array:
        return self.diagonal_bound * (self.cells(x)[:, None] == self.cells(y))

    def squared_sup(self, j: Array) -> Array:
        return quiet_exp(np.log(self.diagonal_bound) - self.spectrum.log_values(j))

    def squared_sum_sup(self, i: Array) -> Array:
        return self.squared_sup(i)
