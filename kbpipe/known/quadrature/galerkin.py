"""A kernel's operator on the polynomials below some degree, in the orthonormal Legendre basis."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.polynomial.legendre import legvander

from kbpipe.base.arrays import Array
from kbpipe.empirical.kernels.base import DataKernel


class KernelOnBox(NamedTuple):
    """A data kernel whose points are given in the unit cube, and mapped onto the box."""

    kernel: DataKernel
    low: Array
    width: Array

    @property
    def dim(self) -> int:
        return len(self.low)

    def placed(self, unit: Array) -> Array:
        return self.low + self.width * unit

    def entries(self, x: Array, y: Array) -> Array:
        return self.kernel.entries(self.placed(x), self.placed(y))

    def diagonal(self, x: Array) -> Array:
        return self.kernel.diagonal(self.placed(x))

    def at_lags(self, lags: Array) -> Array:
        """k between the low corner and each point."""
        return self.entries(np.zeros((1, self.dim)), lags)[0]


@dataclass(frozen=True)
class GalerkinBlock:
    """E φ_a(x)·k(x,y)·φ_b(y), for polynomials φ that the operator couples to no others."""

    #: A row for each polynomial: its degree along each axis.
    degrees: Array
    matrix: Array

    @cached_property
    def eigenpairs(self) -> tuple[Array, Array]:
        """In decreasing order."""
        values, vectors = np.linalg.eigh(self.matrix)
        return values[::-1], vectors[:, ::-1]


class Discretisation(NamedTuple):
    degree: int
    blocks: list[GalerkinBlock]
    #: E k(x,x) and E k(x,y)²: the sums of all the λ_j and λ_j², also of those out of reach.
    trace: float
    squares: float


class QuadratureRule(Protocol):
    """A way to integrate a kernel against polynomials."""

    #: The degrees to try, in order.
    degrees: tuple[int, ...]
    #: Past this degree, refining is worth more eigenvalues but not more digits.
    ample: int
    #: How far the operator that it integrates may be from the kernel's.
    defect: float

    def project(self, degree: int) -> Discretisation: ...

    def largest_beyond(self, degree: int) -> float:
        """The largest eigenvalue whose eigenfunction is too wavy for this degree, or infinity."""


def grid(axes: list[Array]) -> Array:
    """All rows with one entry from each axis. The last changes fastest."""
    return np.stack(np.meshgrid(*axes, indexing="ij", copy=False), axis=-1).reshape(-1, len(axes))


def below(degrees: Array, degree: int) -> Array:
    """A ball of degrees resolves waves equally in all directions, with fewer terms than a cube."""
    return (degrees**2).sum(axis=1) < degree**2


def legendre(unit: Array, count: int) -> Array:
    """The first polynomials that are orthonormal on [0, 1], along a new last axis."""
    return legvander(2 * unit - 1, count - 1) * np.sqrt(2 * np.arange(count) + 1)


def contracted(tensor: Array, matrices: list[Array]) -> Array:
    """Each axis of the tensor summed against the rows of its matrix."""
    for matrix in matrices:
        tensor = np.tensordot(tensor, matrix, axes=(0, 0))
    return tensor
