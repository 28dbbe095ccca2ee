"""The kernel matrix as an approximation of the integral operator."""

from collections.abc import Callable

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import InputError
from kbpipe.known.kernels.base import Kernel, known_only
from kbpipe.known.solvers.dense import weighted_matrix


def quadrature_rule(kernel: Kernel, nodes: int = 1000) -> tuple[Array, Array]:
    """About this many Gauss nodes for the kernel's measure, and their weights."""
    measure = kernel.required_measure()
    return measure.quadrature(max(round(nodes ** (1 / measure.dim)), 2))


def apply_operator(
    kernel: Kernel, f: Callable[[Array], Array], at: Array, points: Array | None = None
) -> Array:
    """Apply the kernel's integral operator to a function, or the matrix that approximates it.

    Parameters
    ----------
    kernel
        The kernel k with its measure μ, from `make_kernel`.
    f
        Takes an array of points, and returns one value for each.
    at
        The points x at which to evaluate the result.
    points
        A sample X_1 … X_n to average over. Without it the integral is taken by quadrature.

    Returns
    -------
    ndarray
        (1/n) Σ k(x,X_a) f(X_a) at each x; without `points`, the integral ∫ k(x,y) f(y) dμ(y).

    Examples
    --------
    For k = min(x,y) on [0, 1] and f = 1, the integral is x − x²/2:

    >>> from kbpipe import make_kernel
    >>> apply_operator(make_kernel("brownian"), np.ones_like, at=[0.5, 1]).round(4).tolist()
    [0.375, 0.5]
    """
    known_only(kernel)
    if points is None:
        points, weights = quadrature_rule(kernel)
    else:
        points = kernel.checked_points(points)
        weights = np.full(len(points), 1 / len(points))
    return kernel.gram(kernel.checked_points(at), points) @ (weights * f(points))


def extend_eigenfunctions(kernel: Kernel, points: Array, count: int, at: Array) -> Array:
    """Extend the matrix's eigenvectors to functions, which estimate the true eigenfunctions.

    An eigenvector u of the kernel matrix over n, with eigenvalue l, gives the function
    Σ_a k(x,X_a) u_a/(√n·l). It has mean square 1 on the points, and the sign of the true one.

    Parameters
    ----------
    kernel
        The kernel k, from `make_kernel`.
    points
        The n points X_a of the matrix.
    count
        How many of the leading eigenvectors.
    at
        The points x at which to evaluate the functions.

    Returns
    -------
    ndarray
        Their values, with shape (len(at), count).

    Examples
    --------
    The first eigenfunction of Brownian motion is √2·sin(πx/2):

    >>> from kbpipe import make_kernel
    >>> points = (np.arange(100) + 0.5) / 100
    >>> extend_eigenfunctions(make_kernel("brownian"), points, 1, at=[0.5, 1]).round(3).tolist()
    [[1.0], [1.414]]
    """
    known_only(kernel)
    points, at = kernel.checked_points(points), kernel.checked_points(at)
    n = len(points)
    values, vectors = np.linalg.eigh(weighted_matrix(kernel, points, None))
    usable = int(np.sum(values > 1e4 * n * EPS * values[-1]))
    if not 1 <= count <= usable:
        raise InputError(f"count: must be from 1 to {usable}; later eigenvalues are near rounding")
    values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
    signs = np.where(np.sum(vectors * kernel.basis(points, count), axis=0) < 0, -1, 1)
    return kernel.gram(at, points) @ vectors * (signs / (np.sqrt(n) * values))
