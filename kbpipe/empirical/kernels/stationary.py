"""What the kernels that depend on a distance share."""

from dataclasses import dataclass

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.base.workers import row_blocks, workers
from kbpipe.config.fields import USE_SWEEP
from kbpipe.empirical.kernels.base import DataKernel

_MEDIAN_ROWS = 2000
#: From this many columns and rows on, inner products are faster than differences.
_WIDE, _TALL = 32, 48
#: Past this share of close pairs, it is faster to take all of a block from differences.
_MOSTLY_CLOSE = 0.1


@dataclass(frozen=True, repr=False)
class Stationary(DataKernel):
    """k(x,x) is the same for every row, and no entry is negative."""

    @property
    def diagonal_bound(self) -> float:
        return float(getattr(self, "variance", 1.0))

    @property
    def non_negative(self) -> bool:
        return True

    @property
    def width_from_data(self) -> bool:
        return getattr(self, "gamma", None) == "median"

    def diagonal(self, x: Array) -> Array:
        return np.full(len(x), self.diagonal_bound)

    def width_remedy(self, rows: Array, wider: bool) -> str | None:
        median = np.median(distances(rows, rows, "euclidean")[np.triu_indices(len(rows), 1)])
        if not median > 0:
            return None  # most rows are equal, whatever the width
        if getattr(self, "gamma", None) is not None:
            return "set gamma to median"
        if hasattr(self, "periodicity"):
            return "set length_scale to 1, and periodicity to the column's period"
        return f"set length_scale to {median:.2g}, the median distance"


def distances(x: Array, y: Array, metric: str, weights: Array | None = None) -> Array:
    """Each has a small relative error, so that neither an offset nor an outlier costs digits."""
    if metric == "sqeuclidean" and x.shape[1] >= _WIDE and min(len(x), len(y)) >= _TALL:
        return _by_products(x, y, weights)
    return _by_differences(x, y, metric, weights)


def _by_products(x: Array, y: Array, weights: Array | None) -> Array:
    """s = ‖x‖² + ‖y‖² − 2x·y about a middle row, but from differences where over half cancels.

    The others are off by at most 2·(columns + 8)·EPS·s. A mixture f of Gaussians has
    |s·f′(s)| ≤ f(0)/e, so its entries stay within the kernel's `roundings`.
    """
    middle = np.median(y[:: len(y) // 32], axis=0)
    roots = 1.0 if weights is None else np.sqrt(weights)
    with np.errstate(over="ignore", invalid="ignore"):
        left = (x - middle) * roots
        right = left if y is x else (y - middle) * roots
        x_norms, y_norms = (np.einsum("ij,ij->i", z, z) for z in (left, right))
        squares = left @ right.T
        for block in row_blocks(len(x), 2**16 // len(y) + 1):
            own, norms = squares[block], x_norms[block, None] + y_norms
            own *= -2
            own += norms
            close = np.flatnonzero(~((2 * own >= norms) & (own < np.inf)))
            if len(close) > _MOSTLY_CLOSE * own.size:
                own[:] = _by_differences(x[block], y, "sqeuclidean", weights)
                continue
            for some in row_blocks(len(close), 2**18 // x.shape[1] + 1):
                a, b = np.divmod(close[some], len(y))
                gaps = (x[block][a] - y[b]) * roots
                own[a, b] = np.einsum("ij,ij->i", gaps, gaps)
    return squares


def _by_differences(x: Array, y: Array, metric: str, weights: Array | None) -> Array:
    if metric == "sqeuclidean" and x.shape[1] == y.shape[1] == 1:
        # Importing SciPy would cost a job on a line more than its quadrature does.
        with np.errstate(over="ignore"):
            squares = np.subtract(x, y.T, dtype=float)
            squares *= squares
            squares *= 1.0 if weights is None else weights[0]
        return squares
    from scipy.spatial.distance import cdist

    with np.errstate(over="ignore"):
        if weights is None or np.ptp(weights) > 0:
            return cdist(x, y, metric, w=weights)
        found = cdist(x, y, metric)
        found *= weights[0]
    return found


def median_positions(n: int) -> Array:
    """The rows that a median width is taken from."""
    if n <= _MEDIAN_ROWS:
        return np.arange(n)
    return np.random.default_rng(0).choice(n, _MEDIAN_ROWS, replace=False)


def resolved_gamma(gamma: float | str | None, rows: Array, metric: str) -> float:
    if gamma != "median":
        return float(gamma or 1 / rows.shape[1])
    rows = rows[median_positions(len(rows))]

    def to_later_rows(block: slice) -> Array:
        found = distances(rows[block], rows[block.start :], metric)
        return found[~np.tri(*found.shape, dtype=np.bool_)]

    with workers() as team:
        pairs = np.concatenate([*team.map(to_later_rows, row_blocks(len(rows), 256))])
    median = np.median(pairs, overwrite_input=True)
    if not median >= 1e-200:
        raise InputError("gamma: most rows are equal, so the median distance is 0; give a number")
    return float(1 / median)


def column_weights(length_scale: tuple[float, ...], columns: int) -> Array:
    """1/length_scale² for each column."""
    if len(length_scale) not in (1, columns):
        raise InputError(
            f"length_scale: has {len(length_scale)} values for {columns} columns; {USE_SWEEP}"
        )
    return np.broadcast_to(length_scale, columns) ** -2.0
