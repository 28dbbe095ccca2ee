"""The eigenfunction matrix Ψ, reduced to at most as many rows as it has columns.

Any B with BᵀB = ΨᵀΨ gives the same eigenvalues and the same terms of Theorem 1. So blocks and
shards are reduced one by one and then stacked, and memory doesn't grow with n.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.limits import SERIES_TERMS
from kbpipe.known.kernels.base import Kernel

_BLOCK_ENTRIES = 4_000_000
#: Cholesky of ΨᵀΨ squares the condition number, so it is used only above this eigenvalue.
_MOMENT_FLOOR = 1e-3
#: The series is cut where its tail is this far below the last eigenvalue wanted.
_LOG_CUT = np.log(1e-48)


class Factor(NamedTuple):
    rows: Array
    #: Bounds the trace of the terms that were left out.
    dropped: float
    #: How much the way to `rows` may have magnified the basis's rounding.
    magnification: float = 1.0


def columns_needed(kernel: Kernel, top: int) -> int:
    """How many terms decide the first `top` eigenvalues to working precision."""
    spectrum = kernel.spectrum
    available = spectrum.terms or int(min(SERIES_TERMS, spectrum.known))
    r = np.arange(1, available + 1)
    # Below e^−800 a term can't show in a double, however many are asked for.
    floor = max(spectrum.log_values(np.array(min(top, available))) + _LOG_CUT, -800.0)
    negligible = np.flatnonzero(spectrum.log_tail(r) <= floor)
    return int(r[negligible[0]]) if negligible.size else available


def reduce_basis(kernel: Kernel, points: Array, weights: Array, count: int) -> Factor:
    """Ψ for the first `count` terms, with row a weighted by √weights[a]."""
    dropped = 0.0
    if count != kernel.spectrum.terms:
        tail = kernel.tail_diagonal(points, count)
        if tail is None:
            count = kernel.spectrum.terms or 0
        else:
            dropped = float(weights @ tail)
    if len(points) >= 6 * count > 200:
        moments = kernel.basis_moments(points, weights, count)
        smallest = 0 if moments is None else np.linalg.eigvalsh(moments)[0] / weights.sum()
        if moments is not None and smallest > _MOMENT_FLOOR:
            return Factor(np.linalg.cholesky(moments).T, dropped, max(smallest**-0.5, 1.0))
    step = max(_BLOCK_ENTRIES // count, 2 * count)
    blocks = (slice(start, start + step) for start in range(0, len(points), step))
    pieces = (kernel.basis(points[b], count) * np.sqrt(weights[b])[:, None] for b in blocks)
    return merge(Factor(piece, 0.0) for piece in pieces)._replace(dropped=dropped)


def merge(factors: Iterable[Factor]) -> Factor:
    """The factor of all the points of several factors."""
    rows, dropped, magnification = None, 0.0, 1.0
    for factor in factors:
        rows = factor.rows if rows is None else np.vstack([rows, factor.rows])
        if len(rows) > rows.shape[1]:
            rows = np.asarray(np.linalg.qr(rows, mode="r"))
        dropped += factor.dropped
        magnification = max(magnification, factor.magnification)
    assert rows is not None
    return Factor(rows, dropped, magnification)
