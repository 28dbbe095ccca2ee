"""The kernel matrix as an approximation of the integral operator."""

from collections.abc import Callable

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import InputError
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.solvers.dense import weighted_matrix


def quadrature_rule(kernel: Kernel, nodes: int = 1000) -> tuple[Array, Array]:
    """About this many Gauss nodes for the kernel's measure, and their weights."""
    measure = kernel.required_measure()
    return measure.quadrature(max(round(nodes ** (1 / measure.dim)), 2))


def apply_operator(
    kernel: Kernel, f: Callable[[Array], Array], at: Array, points: Array | None = None
) -> Array:
    """(1/n) Σ k(x,X_a) f(X_a) at each x; without `points`, its limit ∫ k(x,y) f(y) dμ."""
    if points is None:
        points, weights = quadrature_rule(kernel)
    else:
        points = kernel.checked_points(points)
        weights = np.full(len(points), 1 / len(points))
    return kernel.gram(kernel.checked_points(at), points) @ (weights * f(points))


def extend_eigenfunctions(kernel: Kernel, points: Array, count: int, at: Array) -> Array:
    """The first eigenvectors as functions: Σ_a k(x,X_a) u_a/(√n·l), with shape (len(at), count).

    Each has mean square 1 on the points, and the sign of the true eigenfunction.
    """
    points, at = kernel.checked_points(points), kernel.checked_points(at)
    n = len(points)
    values, vectors = np.linalg.eigh(weighted_matrix(kernel, points, None))
    usable = int(np.sum(values > 1e4 * n * EPS * values[-1]))
    if not 1 <= count <= usable:
        raise InputError(f"count: must be from 1 to {usable}; later eigenvalues are near rounding")
    values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
    signs = np.where(np.sum(vectors * kernel.basis(points, count), axis=0) < 0, -1, 1)
    return kernel.gram(at, points) @ vectors * (signs / (np.sqrt(n) * values))
