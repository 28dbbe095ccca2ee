"""The rule for any kernel: the integral over y is split at y = x, where kinks usually lie."""

import math
from functools import reduce

import numpy as np
from numpy.polynomial.legendre import legvander

from kbpipe.base.arrays import Array
from kbpipe.known.kernels.measures import Uniform
from kbpipe.known.quadrature.galerkin import (
    Discretisation,
    GalerkinBlock,
    KernelOnBox,
    below,
    contracted,
    grid,
    legendre,
)

_DEGREES = {1: (64, 128, 192, 288, 432), 2: (12, 18, 27, 40, 56), 3: (6, 9, 12, 16)}
_AMPLE = {1: 192, 2: 40, 3: 12}
_NODES_AT_ONCE = 16


class SplitRule:
    defect = 0.0

    def __init__(self, kernel: KernelOnBox) -> None:
        self.kernel = kernel
        self.degrees, self.ample = _DEGREES[kernel.dim], _AMPLE[kernel.dim]

    def largest_beyond(self, degree: int) -> float:
        return math.inf

    def _gauss(self, degree: int) -> tuple[Array, Array]:
        """A rule on [0, 1] for polynomials of this degree times a smooth function."""
        if self.kernel.dim > 1:
            return Uniform(0, 1).quadrature(degree // 2 + 4)
        # On a line there is time to crowd the ends, which doubles the order for |x − y|^α.
        nodes, weights = Uniform(0, 1).quadrature(int(0.8 * degree) + 32)
        return np.sin(np.pi * nodes / 2) ** 2, weights * np.pi / 2 * np.sin(np.pi * nodes)

    def project(self, degree: int) -> Discretisation:
        dim = self.kernel.dim
        x, x_weights = self._gauss(2 * degree)
        images, squares = self._images(x, degree)
        tests = legendre(x, degree) * x_weights[:, None]
        degrees = grid([np.arange(degree)] * dim)
        kept = below(degrees, degree)
        matrix = contracted(images, [tests] * dim).reshape(len(images.T), -1)[:, kept]
        weights = grid([x_weights] * dim).prod(axis=1)
        trace = weights @ self.kernel.diagonal(grid([x] * dim))
        block = GalerkinBlock(degrees[kept], (matrix + matrix.T) / 2)
        return Discretisation(degree, [block], trace, weights @ squares.ravel())

    def _images(self, x: Array, degree: int) -> tuple[Array, Array]:
        """E k(x,y)·φ_b(y) and E k(x,y)² over y, at each x of the grid with these nodes."""
        dim = self.kernel.dim
        nodes, weights = self._gauss(degree)
        left, right = x[:, None], 1 - x[:, None]
        y = np.hstack([left * nodes, left + right * nodes])
        y_weights = np.hstack([left * weights, right * weights])
        degrees = grid([np.arange(degree)] * dim)
        kept = below(degrees, degree)
        images, squares = np.empty((len(x),) * dim + (kept.sum(),)), np.empty((len(x),) * dim)

        def table(rows: slice) -> Array:
            return legvander(2 * y[rows] - 1, degree - 1)

        # On a line the whole table is too large to hold, and only the first axis needs one.
        whole, shape = table(slice(None if dim > 1 else 0)), [y.shape[1]] * dim
        for start in range(0, len(x), _NODES_AT_ONCE):
            first = table(slice(start, start + _NODES_AT_ONCE))
            for offset, *others in np.ndindex(len(first), *[len(x)] * (dim - 1)):
                at = [start + offset, *others]
                row = self.kernel.entries(x[at][None], grid(list(y[at])))[0]
                weighted = reduce(np.multiply.outer, y_weights[at]) * row.reshape(shape)
                images[*at] = contracted(weighted, [first[offset], *whole[others]]).ravel()[kept]
                squares[*at] = weighted.ravel() @ row
        images *= np.sqrt(2 * degrees[kept] + 1).prod(axis=1)
        return images, squares
