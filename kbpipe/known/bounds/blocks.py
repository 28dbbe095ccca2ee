"""Sums over the terms j ≥ i, for many indices i at once."""

from collections.abc import Callable

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.kernels.spectra import TrueSpectrum

_SINGLE_TERMS = 256
_GROWTH = 1.05
_FARTHEST = 2.0**48
_INDICES_AT_ONCE = 32


def blocks_from(spectrum: TrueSpectrum, i: Array) -> tuple[Array, Array, Array]:
    """Divide the terms from each i on into blocks: their first indices, sizes, and where they end.

    A finite series has one term in each block. An infinite one has growing blocks, in which the
    first eigenvalue stands for all; the caller must bound what lies past the end.
    """
    if spectrum.terms is not None:
        last: float = spectrum.terms
        offsets = np.arange(spectrum.terms - i.min() + 2.0)
    else:
        last = min(spectrum.known, _FARTHEST)
        steps = np.arange(np.log(last / _SINGLE_TERMS) / np.log(_GROWTH) + 2)
        offsets = np.append(np.arange(_SINGLE_TERMS), np.ceil(_SINGLE_TERMS * _GROWTH**steps))
    edges = np.minimum(i[:, None] + offsets, last + 1)
    return np.minimum(edges[:, :-1], last), np.diff(edges), edges[:, -1] - 1


def in_chunks(compute: Callable[[Array], Array], kernel: Kernel, i: Array, absent: float) -> Array:
    """`compute` on a few indices at a time, and `absent` for indices past the last term."""
    result = np.full(len(i), absent)
    present = np.flatnonzero(i <= (kernel.spectrum.terms or np.inf))
    for start in range(0, len(present), _INDICES_AT_ONCE):
        rows = present[start : start + _INDICES_AT_ONCE]
        result[rows] = compute(i[rows])
    return result
