"""What a few points show of a kernel on a box: that it is a covariance, its form, and its K."""

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import InputError
from kbpipe.base.matrices import rounding_error
from kbpipe.known.quadrature.galerkin import KernelOnBox, QuadratureRule, grid
from kbpipe.known.quadrature.lags import LagRule
from kbpipe.known.quadrature.split import SplitRule

_POINTS = 128
_DIAGONAL_NODES = {1: 4097, 2: 129, 3: 33}
#: A kernel within this share of a function of the lags is integrated as one.
_STATIONARY = 1e-11


def probe_points(dim: int) -> Array:
    """Points in the unit cube, then a neighbour of each, at distances of every size."""
    generator = np.random.default_rng(0)
    points, targets = generator.random((2, _POINTS, dim))
    return np.vstack(
        [points, points + np.geomspace(1e-7, 1, _POINTS)[:, None] * (targets - points)]
    )


def not_semidefinite(eigenvalue: float) -> InputError:
    return InputError(
        f"kernel: is not positive semidefinite on this domain; an eigenvalue is {eigenvalue:.3g}"
    )


def checked_rule(kernel: KernelOnBox) -> QuadratureRule:
    """The rule that suits the kernel, or an error if it is no covariance."""
    points = probe_points(kernel.dim)
    matrix = kernel.entries(points, points)
    scale = abs(matrix).max()
    if not 1e-70 <= scale <= 1e70:
        raise InputError(f"kernel: its values reach {scale:.3g}, outside 1e-70 to 1e70")
    noise = 100 * rounding_error(len(points), scale, scale, kernel.kernel.roundings(kernel.dim))
    if abs(matrix - matrix.T).max() > noise:
        raise InputError("kernel: is not symmetric; k(x,y) differs from k(y,x)")
    if (least := np.linalg.eigvalsh(matrix / len(points))[0]) < -noise:
        raise not_semidefinite(least)
    _refuse_nugget(kernel, points[:_POINTS], noise)
    lags = abs(points[:, None] - points).reshape(-1, kernel.dim)
    departure = matrix - kernel.at_lags(lags).reshape(matrix.shape)
    if abs(departure).max() > _STATIONARY * scale:
        return SplitRule(kernel)
    return LagRule(kernel, defect=float(np.sqrt(np.mean(departure**2))))


def _refuse_nugget(kernel: KernelOnBox, points: Array, noise: float) -> None:
    """A jump at x = y would count in the trace and the matrix, but not in the operator."""
    step = 4 * EPS * (1 + abs(kernel.low) / kernel.width)
    near, far = (
        np.median(kernel.diagonal(points) - np.diag(kernel.entries(points, points + size * step)))
        for size in (1, 1e4)
    )
    if near > noise and near > 0.99 * far:
        raise InputError(
            "kernel: jumps at x = y. Such a nugget is noise, which has no eigenvalues; leave it out"
        )


def diagonal_range(kernel: KernelOnBox) -> tuple[float, float]:
    """The largest k(x,x) on a grid, and that with a margin for a peak between its nodes."""
    nodes = np.linspace(0, 1, _DIAGONAL_NODES[kernel.dim])
    values = kernel.diagonal(grid([nodes] * kernel.dim)).reshape([len(nodes)] * kernel.dim)
    raised = values.copy()
    for axis in range(kernel.dim):
        bend = np.maximum(-np.diff(values, 2, axis=axis), 0)
        raised += np.take(bend, np.arange(-1, len(nodes) - 1), axis=axis, mode="clip")
    return float(values.max()), float(raised.max())
