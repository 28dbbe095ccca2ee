"""The kernel's integral operator, and how the kernel matrix approximates it."""

from collections.abc import Callable

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import InputError
from kbpipe.known.kernels.base import Kernel, known_only
from kbpipe.known.kernels.measures import Uniform
from kbpipe.known.solvers import weighted_matrix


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


# Shift-invariant kernels on the circle [0, 2π], whose eigenfunctions are the Fourier modes

_NODES = 2**16


def fourier_coefficients(kernel: Kernel, count: int) -> Array:
    """The Fourier coefficients of a shift-invariant kernel, which are its true eigenvalues.

    Parameters
    ----------
    kernel
        A kernel k on the circle, uniform on [0, 2π], that depends only on x − y.
    count
        How many frequencies, at most 8,192.

    Returns
    -------
    ndarray
        (1/2π) ∫ k(0,t) cos(mt) dt for m = 0 … count − 1, by the trapezoidal rule. The error is
        absolute, near 1e-16 for a smooth kernel.

    Examples
    --------
    Each frequency past 0 gives two eigenvalues, for its cosine and its sine:

    >>> from kbpipe import make_kernel
    >>> kernel = make_kernel("periodic")
    >>> fourier_coefficients(kernel, 3).round(4).tolist()
    [0.4658, 0.2079, 0.0499]
    >>> kernel.true_eigenvalues(5).round(4).tolist()
    [0.4658, 0.2079, 0.2079, 0.0499, 0.0499]
    """
    known_only(kernel)
    if kernel.measure != Uniform(0.0, 2 * np.pi):
        raise InputError("the kernel must live on the circle, uniform on [0, 2π]")
    if not 1 <= count <= _NODES // 8:
        raise InputError(f"count: must be from 1 to {_NODES // 8}")
    t, shift = np.arange(_NODES) * 2 * np.pi / _NODES, _NODES // 7
    profile, shifted = kernel.gram(t[[0, shift]], t)
    if abs(np.roll(profile, shift) - shifted).max() > 1e-9 * abs(profile).max():
        raise InputError("the kernel is not shift invariant")
    return np.fft.rfft(profile).real[:count] / _NODES


def fourier_angles(kernel: Kernel, points: Array, count: int) -> Array:
    """How far the eigenvectors of a shift-invariant kernel's matrix are from the Fourier modes.

    The modes cos mx and sin mx share an eigenvalue. Such a pair has no single eigenvectors, so the
    planes that they span are compared.

    Parameters
    ----------
    kernel
        A kernel on the circle, uniform on [0, 2π], that depends only on x − y.
    points
        The n points of the matrix.
    count
        How many frequencies, at most (n + 1)/2.

    Returns
    -------
    ndarray
        For m = 0 … count − 1, the largest angle between the two spans, in radians.

    Examples
    --------
    The angles vanish on an even grid, and not on an uneven one:

    >>> from kbpipe import make_kernel
    >>> kernel, steps = make_kernel("periodic"), np.arange(16) / 16
    >>> fourier_angles(kernel, 2 * np.pi * steps, 3).round(2).tolist()
    [0.0, 0.0, 0.0]
    >>> fourier_angles(kernel, 2 * np.pi * steps**1.2, 3).round(2).tolist()
    [0.1, 0.21, 0.18]
    """
    from scipy.linalg import subspace_angles  # SciPy is slow to import

    known_only(kernel)
    points = kernel.checked_points(points)
    if not 1 <= 2 * count - 1 <= len(points):
        raise InputError(f"count: must be from 1 to {(len(points) + 1) // 2}")
    coefficients = fourier_coefficients(kernel, len(points) // 2 + 1)
    frequencies = (np.arange(len(points)) + 1) // 2
    by_rank = frequencies[np.argsort(-coefficients[frequencies], kind="stable")]
    vectors = np.linalg.eigh(kernel.gram(points, points))[1][:, ::-1]

    def angle(m: int) -> float:
        modes = np.column_stack([np.cos(m * points), np.sin(m * points)])
        return float(subspace_angles(modes, vectors[:, by_rank == m]).max())

    return np.array([angle(m) for m in range(count)])
