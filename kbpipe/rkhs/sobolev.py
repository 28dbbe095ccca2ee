"""The Sobolev spaces on [0, 1] with ⟨f,g⟩ = ∫ f⁽ᵐ⁾g⁽ᵐ⁾, whose functions start flat at 0."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.polynomial import Chebyshev

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError

Function = Callable[[Array], Array]

_DEGREE = 96
_MOST_CELLS = 1000


def _check_order(order: int) -> None:
    if order not in (1, 2):
        raise InputError(f"order: must be 1 or 2, not {order!r}")


def sobolev_kernel(x: Array | float, z: Array | float, order: int = 1) -> Array:
    """The kernel of a Sobolev space on [0, 1], whose inner product is `sobolev_product`.

    Parameters
    ----------
    x, z
        Points in [0, 1]. They broadcast against each other.
    order
        1 gives min(x,z), for functions with f(0) = 0. 2 gives the cubic spline kernel, for those
        that also have f′(0) = 0.

    Returns
    -------
    ndarray
        k(x,z).

    Examples
    --------
    >>> sobolev_kernel(0.5, [0.25, 1.0]).tolist()
    [0.25, 0.5]
    """
    _check_order(order)
    s, t = np.minimum(x, z), np.maximum(x, z)
    if not (np.all(s >= 0) and np.all(t <= 1)):
        raise InputError("the points must lie in [0, 1]")
    return np.asarray(s if order == 1 else s**2 * (3 * t - s) / 6)


def sobolev_product(f: Function, g: Function, order: int = 1, kinks: Sequence[float] = ()) -> float:
    """The inner product of a Sobolev space on [0, 1], from the functions' values alone.

    Parameters
    ----------
    f, g
        Each takes an array of points, and returns one value for each.
    order
        Which derivative m to take: 1 or 2.
    kinks
        The points at which f or g is not smooth. Between them, both are interpolated and
        differentiated.

    Returns
    -------
    float
        ∫₀¹ f⁽ᵐ⁾g⁽ᵐ⁾, by Gauss quadrature.

    Examples
    --------
    The product of f with the kernel at x gives back f(x), here sin 0.5:

    >>> round(sobolev_product(np.sin, lambda z: sobolev_kernel(0.5, z), kinks=[0.5]), 6)
    0.479426
    """
    _check_order(order)
    if not all(0 <= kink <= 1 for kink in kinks):
        raise InputError("kinks: must lie in [0, 1]")
    nodes, weights = np.polynomial.legendre.leggauss(_DEGREE)
    total = 0.0
    for start, end in pairwise(sorted({0.0, 1.0, *kinks})):
        half = (end - start) / 2
        left, right = (
            _derivative(h, order, start, end)(start + half * (nodes + 1)) for h in (f, g)
        )
        total += float(half * weights @ (left * right))
    return total


def _derivative(f: Function, order: int, start: float, end: float) -> Chebyshev:
    series = Chebyshev.interpolate(f, _DEGREE, domain=[start, end])
    # Differentiation would magnify the coefficients that are only rounding.
    series = series.trim(1e-13 * float(np.abs(series.coef).max()))
    if series.degree() > _DEGREE - 8 or not np.isfinite(series.coef).all():
        raise InputError(f"a function is not smooth on [{start:g}, {end:g}]; add to `kinks`")
    return series.deriv(order)


def greens_function(order: int = 1, cells: int = 200) -> tuple[Array, Array]:
    """Find `sobolev_kernel` without its formula, as the solution of a differential equation.

    It solves (−1)ᵐ k_x⁽²ᵐ⁾ = δ_x by finite differences, where k_x = k(x, ·) and δ_x is a unit mass
    at x. The operator is assembled from the inner product, so the end at 1 is free.

    Parameters
    ----------
    order
        The space's order m: 1 or 2.
    cells
        How many equal steps divide [0, 1], from 2 to 1,000.

    Returns
    -------
    tuple of ndarray
        The nodes 1/cells … 1, and the matrix of k at each pair of them.

    Examples
    --------
    >>> nodes, matrix = greens_function(order=1, cells=2)
    >>> nodes.tolist(), matrix.round(9).tolist()
    ([0.5, 1.0], [[0.5, 0.5], [0.5, 1.0]])
    """
    _check_order(order)
    if not isinstance(cells, int | np.integer) or not 2 <= cells <= _MOST_CELLS:
        raise InputError(f"cells: must be a whole number from 2 to {_MOST_CELLS}")
    unknowns = np.eye(cells)
    # f(0) = 0; and f′(0) = 0 mirrors the first node to the left of 0.
    values = np.vstack([*unknowns[: order - 1], np.zeros(cells), unknowns])
    derivatives = np.diff(values, order, axis=0) * cells**order
    widths = np.full(cells, 1 / cells)
    widths[0] /= order
    operator = derivatives.T @ (widths[:, None] * derivatives)
    return np.arange(1, cells + 1) / cells, np.linalg.solve(operator, unknowns)


def sobolev_diagonal(order: float, dim: int, cutoffs: Sequence[int] | Array) -> Array:
    """See whether a Sobolev space on the torus has a kernel, from the partial sums of k(x,x).

    They stay bounded exactly when order > dim/2.

    Parameters
    ----------
    order
        How many derivatives the norm counts. 0 is plain L².
    dim
        The torus's dimension, from 1 to 20.
    cutoffs
        Whole numbers from 0 to 1,000.

    Returns
    -------
    ndarray
        For each cutoff, Σ (1 + ‖ω‖²)^−order over the integer vectors ω with ‖ω‖ ≤ cutoff.

    Examples
    --------
    Order 1 levels off in one dimension, and grows without end in two:

    >>> sobolev_diagonal(1, 1, [1, 10, 100]).round(2).tolist()
    [2.0, 2.96, 3.13]
    >>> sobolev_diagonal(1, 2, [1, 10, 100]).round(2).tolist()
    [3.0, 14.55, 28.96]
    """
    radii = np.asarray(cutoffs)
    if radii.dtype.kind != "i" or not 0 <= radii.min() <= radii.max() <= 1000:
        raise InputError("cutoffs: must be whole numbers from 0 to 1000")
    if dim not in range(1, 21):
        raise InputError(f"dim: must be from 1 to 20, not {dim!r}")
    last = int(radii.max())
    # How many ω have each squared norm, built up one coordinate at a time.
    counts = np.append(1.0, np.zeros(last**2))
    for _ in range(dim):
        twice = 2 * counts
        for k in range(1, last + 1):
            counts[k * k :] += twice[: -k * k]
    return np.cumsum(counts * (1.0 + np.arange(len(counts))) ** -order)[radii**2]
