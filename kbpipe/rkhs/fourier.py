"""Shift-invariant kernels on the circle [0, 2π]."""

import numpy as np
from scipy.linalg import subspace_angles

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.known.kernels.base import Kernel, known_only
from kbpipe.known.kernels.measures import Uniform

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
