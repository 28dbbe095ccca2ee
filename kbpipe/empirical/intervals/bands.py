"""The scores gathered into bands, so that their moments stay small however many there are."""

import numpy as np

from kbpipe.base.arrays import Array

#: The most by which two eigenvalues of one band differ.
_RATIO = 1.15
#: About how many numbers a temporary array holds.
_ROOM = 2**20
#: How many multiplications in a matrix product cost as much as one pass over a number.
_PRODUCT_SPEED = 16


def band_edges(values: Array, singles: int, rounding: float) -> Array:
    """The first few alone, then those of nearly equal size together, then all that is noise."""
    later = values[singles:]
    real = later > rounding
    steps = np.full(len(later), -1.0)
    steps[real] = np.log(later[:1] / later[real]) // np.log(_RATIO) if real.any() else []
    starts = singles + np.flatnonzero(np.diff(steps, prepend=np.inf))
    return np.concatenate([np.arange(singles), starts, [len(values)]])


def band_sums(values: Array, edges: Array) -> Array:
    """Along the last axis."""
    if len(edges) - 1 == values.shape[-1]:
        return values
    return np.add.reduceat(values, edges[:-1], axis=-1)


def cross_sums(scores: Array, sizes: Array, edges: Array) -> Array:
    """For two bands: the sum, over the units and their j and k, of (a unit's mean of s_j·s_k)²."""
    starts, count, bands = np.cumsum(sizes) - sizes, scores.shape[1], len(edges) - 1
    total = np.zeros((bands, bands))
    for size in np.unique(sizes):
        units = scores[starts[sizes == size, None] + np.arange(size)]
        by_pairs = size * (size + 1) / 2 * (4 * count + bands**2 / (2 * _PRODUCT_SPEED))
        by_units = count**2 * (2 + size / _PRODUCT_SPEED)
        total += (_by_pairs if by_pairs < by_units else _by_units)(units, edges) / size**2
    return total


def _by_units(units: Array, edges: Array) -> Array:
    """From each unit's SᵀS, which suits large units. `units` is (units, rows, scores)."""
    count = units.shape[2]
    total, step = np.zeros((count, count)), max(_ROOM // count**2, 1)
    for start in range(0, len(units), step):
        some = units[start : start + step]
        sums = some.transpose(0, 2, 1) @ some
        total += np.einsum("ujk,ujk->jk", sums, sums)
    return band_sums(band_sums(total, edges).T, edges)


def _by_pairs(units: Array, edges: Array) -> Array:
    """The same from the pairs of rows within a unit, which suits small ones."""
    total = np.zeros((len(edges) - 1,) * 2)
    size = units.shape[1]
    for lag in range(size):
        pairs = (units[:, lag:] * units[:, : size - lag]).reshape(-1, units.shape[2])
        pairs = band_sums(pairs, edges)
        total += (2 if lag else 1) * (pairs.T @ pairs)
    return total
