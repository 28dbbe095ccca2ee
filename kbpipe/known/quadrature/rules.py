"""A kernel's operator on the polynomials below some degree, in the orthonormal Legendre basis.

Two rules compute this Galerkin matrix: one for any kernel, and a better one for stationary ones.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import pairwise, product
from typing import NamedTuple, Protocol

import numpy as np
from numpy.polynomial import chebyshev
from numpy.polynomial.legendre import leggauss, legvander

from kbpipe.base.arrays import EPS, Array
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.known.kernels.measures import Uniform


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
class Block:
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
    blocks: list[Block]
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


def _contracted(tensor: Array, matrices: list[Array]) -> Array:
    """Each axis of the tensor summed against the rows of its matrix."""
    for matrix in matrices:
        tensor = np.tensordot(tensor, matrix, axes=(0, 0))
    return tensor


# The rule for any kernel

_GENERAL_DEGREES = {1: (64, 128, 192, 288, 432), 2: (12, 18, 27, 40, 56), 3: (6, 9, 12, 16)}
_GENERAL_AMPLE = {1: 192, 2: 40, 3: 12}
_NODES_AT_ONCE = 16


class GeneralRule:
    """The integral over y is taken on each side of y = x, where kinks usually lie."""

    defect = 0.0

    def __init__(self, kernel: KernelOnBox) -> None:
        self.kernel = kernel
        self.degrees, self.ample = _GENERAL_DEGREES[kernel.dim], _GENERAL_AMPLE[kernel.dim]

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
        matrix = _contracted(images, [tests] * dim).reshape(len(images.T), -1)[:, kept]
        weights = grid([x_weights] * dim).prod(axis=1)
        trace = weights @ self.kernel.diagonal(grid([x] * dim))
        block = Block(degrees[kept], (matrix + matrix.T) / 2)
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
                images[*at] = _contracted(weighted, [first[offset], *whole[others]]).ravel()[kept]
                squares[*at] = weighted.ravel() @ row
        images *= np.sqrt(2 * degrees[kept] + 1).prod(axis=1)
        return images, squares


# The rule for a stationary kernel

_LAG_DEGREES = {
    1: (192, 288, 432, 648, 972, 1458, 2188),
    2: (36, 54, 80, 112),
    3: (8, 12, 16, 24, 32),
}
_LAG_AMPLE = {1: 432, 2: 54, 3: 24}
#: By dimension: a panel's error as a share of k(x,x), and the most edges added to an axis.
_TOLERANCE = {1: 1e-18, 2: 1e-14, 3: 1e-11}
_MOST_EDGES = {1: 500, 2: 60, 3: 8}
#: By dimension: the steps along each axis of the grid for the Fourier transform.
_STEPS = {1: 2**14, 2: 512, 3: 96}
_LAGS_AT_ONCE = 500_000


class LagRule:
    """For a kernel that depends only on the lags |x_d − y_d| along each axis d.

    The double integral is then a single one over the lags, which can follow a kink wherever it
    lies. Even and odd polynomials don't couple, so the matrix falls into 2^dim blocks.
    """

    def __init__(self, kernel: KernelOnBox, defect: float) -> None:
        self.kernel, self.defect = kernel, defect
        self.degrees, self.ample = _LAG_DEGREES[kernel.dim], _LAG_AMPLE[kernel.dim]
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
            blocks.append(Block(degrees[kept], tensor[index]))
        return Discretisation(degree, blocks, self._variance, squares)

    def _along(self, axis: int, lags: Array) -> Array:
        return self.kernel.at_lags(np.outer(lags, np.eye(self.kernel.dim)[axis]))

    def _axis_rule(self, axis: int, degree: int) -> tuple[Array, Array]:
        dim = self.kernel.dim
        noise = 4 * EPS * self.kernel.kernel.roundings(dim) * self._variance
        rough = _roughness(partial(self._along, axis), _TOLERANCE[dim] * self._variance, noise)
        # A function of the distance has a cusp at the corner, however smooth along each axis.
        return _panel_rule(rough, degree, {1: 0, 2: 5, 3: 2}[dim], _MOST_EDGES[dim])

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
            coefficients += _contracted(values, [table(*part[0]), *tables])
            # The lag between two uniform points has the density 2(1 − t).
            squares += float(_contracted(values**2, [2 * (1 - t) * w for t, w in part]))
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


# A Gauss rule on [0, 1] in panels, whose edges find the kinks and short scales of a function

_PANEL_NODES = 16
#: These include a panel's ends, so that no kink hides beside one.
_PANEL_PROBES = chebyshev.chebpts2(_PANEL_NODES + 1)
_LAST_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_PANEL_PROBES, _PANEL_NODES))[-3:].T
_HALVINGS = 48

#: Whether each panel, given by its left and right ends, is too rough for one rule.
Roughness = Callable[[Array, Array], Array]


def _roughness(function: Callable[[Array], Array], tolerance: float, noise: float) -> Roughness:
    """`tolerance` is the error allowed in a panel's integral, and `noise` that of one value."""

    def rough(left: Array, right: Array) -> Array:
        width = right - left
        values = function((left[:, None] + width[:, None] * (_PANEL_PROBES + 1) / 2).ravel())
        unresolved = abs(values.reshape(len(left), -1) @ _LAST_COEFFICIENTS).max(axis=1)
        return (unresolved > noise) & (unresolved * width > tolerance)

    return rough


def _panel_rule(rough: Roughness, degree: int, graded: int, most: int) -> tuple[Array, Array]:
    """Nodes and weights for the function times any polynomial of this degree.

    The first panel is quartered `graded` times towards 0. At most `most` edges are added.
    """
    # A polynomial oscillates evenly in the angle, and a panel takes as many radians as nodes.
    fixed = np.sin(np.linspace(0, np.pi / 2, int(np.pi * degree / _PANEL_NODES) + 2)) ** 2
    fixed = np.union1d(fixed, fixed[1] / 4.0 ** np.arange(graded + 1))
    for halvings in range(_HALVINGS, -1, -4):
        edges = _merged(rough, _halved(rough, fixed, halvings, 8 * most), fixed)
        if len(edges) <= len(fixed) + most:
            break
    nodes, weights = leggauss(_PANEL_NODES)
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (nodes + 1)).ravel(), (halves * weights).ravel()


def _halved(rough: Roughness, edges: Array, halvings: int, most: int) -> Array:
    left, right, added = edges[:-1], edges[1:], np.empty(0)
    for _ in range(halvings):
        halve = rough(left, right)
        if not halve.any() or len(added) + halve.sum() > most:
            break
        middle = (left + right)[halve] / 2
        added = np.append(added, middle)
        left, right = np.append(left[halve], middle), np.append(middle, right[halve])
    return np.union1d(edges, added)


def _merged(rough: Roughness, edges: Array, fixed: Array) -> Array:
    """Halving leaves a trail of edges on its way to a kink, and only the last are needed."""
    kept = [edges[0]]
    for edge, following in pairwise(edges[1:]):
        if edge in fixed or rough(np.array(kept[-1:]), np.array([following]))[0]:
            kept.append(edge)
    return np.array([*kept, edges[-1]])
