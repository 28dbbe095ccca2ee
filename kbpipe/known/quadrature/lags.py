"""The rule for a kernel that depends only on the lags |x_d − y_d| along each axis d.

The double integral is then a single one over the lags, which can follow a kink wherever it lies.
Even and odd polynomials don't couple, so the matrix falls into 2^dim blocks.
"""

from functools import cached_property, partial
from itertools import product

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.known.quadrature.galerkin import (
    Discretisation,
    GalerkinBlock,
    KernelOnBox,
    below,
    contracted,
    grid,
    legendre,
)
from kbpipe.known.quadrature.panels import panel_rule, roughness

_DEGREES = {
    1: (192, 288, 432, 648, 972, 1458, 2188),
    2: (36, 54, 80, 112),
    3: (8, 12, 16, 24, 32),
}
_AMPLE = {1: 432, 2: 54, 3: 24}
#: By dimension: a panel's error as a share of k(x,x), and the most edges added to an axis.
_TOLERANCE = {1: 1e-18, 2: 1e-14, 3: 1e-11}
_MOST_EDGES = {1: 500, 2: 60, 3: 8}
#: By dimension: the steps along each axis of the grid for the Fourier transform.
_STEPS = {1: 2**14, 2: 512, 3: 96}
_LAGS_AT_ONCE = 500_000


class LagRule:
    def __init__(self, kernel: KernelOnBox, defect: float) -> None:
        self.kernel, self.defect = kernel, defect
        self.degrees, self.ample = _DEGREES[kernel.dim], _AMPLE[kernel.dim]
        self._variance = float(kernel.at_lags(np.zeros((1, kernel.dim)))[0])

    def project(self, degree: int) -> Discretisation:
        dim = self.kernel.dim
        coefficients, squares = self._expansion(2 * degree)
        first = _convolutions(coefficients, degree)
        others = _convolutions(np.eye(2 * degree), degree) if dim > 1 else first
        blocks = []
        for parity in product((0, 1), repeat=dim):
            tensor = first[parity[0] :: 2, parity[0] :: 2]
            for odd in parity[1:]:
                tensor = np.tensordot(tensor, others[odd::2, odd::2], axes=(2, 2))
            degrees = grid([np.arange(odd, degree, 2) for odd in parity])
            kept = below(degrees, degree)
            places = (degrees[kept] // 2).T
            index = tuple(side for place in places for side in (place[:, None], place))
            blocks.append(GalerkinBlock(degrees[kept], tensor[index]))
        return Discretisation(degree, blocks, self._variance, squares)

    def _along(self, axis: int, lags: Array) -> Array:
        return self.kernel.at_lags(np.outer(lags, np.eye(self.kernel.dim)[axis]))

    def _axis_rule(self, axis: int, degree: int) -> tuple[Array, Array]:
        dim = self.kernel.dim
        noise = 4 * EPS * self.kernel.kernel.roundings(dim) * self._variance
        rough = roughness(partial(self._along, axis), _TOLERANCE[dim] * self._variance, noise)
        # A function of the distance has a cusp at the corner, however smooth along each axis.
        return panel_rule(rough, degree, {1: 0, 2: 5, 3: 2}[dim], _MOST_EDGES[dim])

    def _expansion(self, count: int) -> tuple[Array, float]:
        """The kernel's coefficients in the P_m of each lag, and E k(x,y)²."""
        rules = [self._axis_rule(axis, count) for axis in range(self.kernel.dim)]
        norms = np.sqrt(2 * np.arange(count) + 1)

        def table(nodes: Array, weights: Array) -> Array:
            return legendre(nodes, count) * norms * weights[:, None]

        (nodes, weights), *others = rules
        tables = [table(*rule) for rule in others]
        step = int(np.clip(_LAGS_AT_ONCE // np.prod([len(t) for t in tables]), 1, 2048))
        coefficients, squares = np.zeros([count] * len(rules)), 0.0
        for start in range(0, len(nodes), step):
            part = [(nodes[start : start + step], weights[start : start + step]), *others]
            values = self._on_grid([lags for lags, _ in part])
            coefficients += contracted(values, [table(*part[0]), *tables])
            # The lag between two uniform points has the density 2(1 − t).
            squares += float(contracted(values**2, [2 * (1 - t) * w for t, w in part]))
        return coefficients, squares

    def _on_grid(self, axes: list[Array]) -> Array:
        return self.kernel.at_lags(grid(axes)).reshape([len(axis) for axis in axes])

    @cached_property
    def _wave_variances(self) -> Array:
        """The variance along the wave sin(πx)·cos(πkx) on each axis, for whole numbers k."""
        steps = _STEPS[self.kernel.dim]
        t = np.linspace(0, 1, steps + 1)
        window = ((1 - t) * np.cos(np.pi * t) + np.sin(np.pi * t) / np.pi) / steps
        values = self._on_grid([t] * self.kernel.dim)
        for _ in range(self.kernel.dim):
            tapered = values * window
            mirrored = np.concatenate([tapered, tapered[..., -2:0:-1]], axis=-1)
            values = np.moveaxis(np.fft.rfft(mirrored).real, -1, 0)
        # The taper flattens a narrow peak, so whatever rises counts threefold.
        axes = range(values.ndim)
        rises = np.any([np.diff(values, axis=a, prepend=np.inf) > 0 for a in axes], axis=0)
        return values * np.where(rises, 3, 1)

    def largest_beyond(self, degree: int) -> float:
        """A polynomial needs a little more than π degrees for each wavelength."""
        variances = self._wave_variances
        squares = (np.indices(variances.shape) ** 2).sum(axis=0)
        return float(variances[squares >= (degree / 2) ** 2].max())


def _convolutions(coefficients: Array, degree: int) -> Array:
    """E φ_a(x)·f(|x − y|)·φ_b(y) for a and b of equal parity, from f's coefficients on axis 0.

    Let g_b(x) be the integral of f(x − y)·P_b(y) over y < x. Convolution commutes with the
    antiderivative I, so g_{b+1} = (2b + 1)·I g_b + g_{b−1}. That recurrence is stable for the
    coefficients from b on, and symmetry gives the others.
    """
    odd = (2.0 * np.arange(len(coefficients)) + 1).reshape(-1, *[1] * (coefficients.ndim - 1))

    def antiderivative(series: Array) -> Array:
        scaled = series / odd
        result = np.concatenate([scaled[:1], scaled[:-1]])
        result[:-1] -= scaled[1:]
        return result

    matrix = np.empty((degree, degree, *coefficients.shape[1:]))
    current = antiderivative(coefficients)
    previous = -current
    for b in range(degree):
        matrix[b:, b] = matrix[b, b:] = current[b:degree] * np.sqrt(odd[b] / odd[b:degree])
        previous, current = current, odd[b] * antiderivative(current) + previous
        current[: b + 1] = 0
    return matrix
