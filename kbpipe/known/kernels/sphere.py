import math

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.known.kernels.base import FastSeries
from kbpipe.known.kernels.harmonics import harmonics
from kbpipe.known.kernels.levels import zonal_spectrum
from kbpipe.known.kernels.measures import UnitSphere


class Sphere(FastSeries):
    """k(x,y) = exp(β x·y), uniform on the unit sphere of R^dim.

    The ψ are the spherical harmonics. The squares of the N_m of degree m sum to N_m everywhere.
    """

    def __init__(self, beta: float = 1.0, dim: int = 3) -> None:
        self.beta = beta
        self.measure = UnitSphere(dim)
        self.spectrum, self._counts = zonal_spectrum(beta, dim, log_trace=beta)
        self._ends = np.cumsum(self._counts)
        self.diagonal_bound = math.exp(beta)
        self.eigenfunction_bound = math.sqrt(2) if dim == 2 else None

    @property
    def entry_roundings(self) -> int:
        return math.ceil(self.beta * (8 + self.required_measure().dim))

    def _degree(self, j: Array | int) -> Array:
        return np.asarray(np.searchsorted(self._ends, j))

    def basis(self, points: Array, count: int) -> Array:
        return harmonics(_unit(points), int(self._degree(count)), count)

    def gram(self, x: Array, y: Array) -> Array:
        return np.exp(self.beta * (_unit(x) @ _unit(y).T))

    def squared_sup(self, j: Array) -> Array:
        return self._counts[np.minimum(self._degree(j), len(self._counts) - 1)]

    def squared_sum_sup(self, i: Array) -> Array:
        return self._ends[self._degree(i)]

    def tail_diagonal(self, points: Array, r: int) -> Array:
        whole_degrees = np.append(0, self._ends[self._ends <= r])[-1]
        return np.full(len(points), self.spectrum.tail(np.array(whole_degrees)))


def _unit(points: Array) -> Array:
    """Points from a file lie on the sphere only to the digits that were saved."""
    return points / np.linalg.norm(points, axis=1, keepdims=True)
