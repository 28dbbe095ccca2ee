"""Whether the kernel's width suits the rows. If not, the spectrum says little about them."""

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.kernels.scaling import constant_columns

_LEAST_ROWS, _MOST_ROWS = 10, 200
#: Thresholds for the similarity k(x,y)/√(k(x,x)k(y,y)) of two rows.
_CONSTANT_MEAN = 0.93
_IDENTITY_MEDIAN, _IDENTITY_MEAN_SQUARE = 1e-3, 0.02


def width_warnings(kernel: DataKernel, rows: Array) -> list[str]:
    if len(rows) < _LEAST_ROWS:
        return []
    chosen = np.random.default_rng(0).choice(len(rows), min(len(rows), _MOST_ROWS), replace=False)
    sample = rows[np.ix_(chosen, chosen)] if kernel.is_matrix else rows[chosen]
    block = kernel.entries(sample, sample)
    if not np.diag(block).min() > 0:
        return []
    lengths = np.sqrt(np.diag(block))
    similar = abs(block / lengths / lengths[:, None])[np.triu_indices(len(block), 1)]
    narrow = np.median(similar) < _IDENTITY_MEDIAN and np.mean(similar**2) < _IDENTITY_MEAN_SQUARE
    wide = similar.mean() > _CONSTANT_MEAN and block.min() >= 0
    if not (narrow or wide):
        return []
    uneven = not kernel.is_matrix and _uneven(sample)
    remedy = kernel.width_remedy(sample / sample.std(axis=0) if uneven else sample, bool(narrow))
    if remedy is None:
        return []
    finding = (
        "the identity on these rows: it sees almost no two of them as alike"
        if narrow
        else "constant on these rows: it sees them all as alike"
    )
    first = "The columns differ in scale, so set standardize, and " if uneven else "To mend that, "
    return [f"The kernel is nearly {finding}. {first}{remedy}."]


def _uneven(rows: Array) -> bool:
    """Whether standardising is both possible and called for."""
    spreads = rows.std(axis=0)
    return not constant_columns(rows).any() and bool(spreads.max() > 10 * spreads.min())
