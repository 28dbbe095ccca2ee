"""Real spherical harmonics in any dimension, orthonormal under the uniform measure."""

import math

import numpy as np

from kbpipe.base.arrays import Array


def harmonics(points: Array, degree: int, count: int) -> Array:
    """The first `count` harmonics up to `degree` at unit vectors, in order of degree."""
    return np.hstack(_by_degree(points, degree, count))[:, :count]


def _by_degree(points: Array, degree: int, count: int) -> list[Array]:
    """Homogeneous harmonic polynomials, so that nothing is divided by a radius that may be 0.

    One of degree m is one of degree k in the other coordinates, times a Gegenbauer polynomial of
    degree m − k in the first. Only the first `count` of each degree are kept.
    """
    dim = points.shape[1]
    if dim == 2:
        powers = np.vander(points[:, 0] + 1j * points[:, 1], degree + 1, increasing=True)
        pairs = [math.sqrt(2) * np.column_stack([z.real, z.imag]) for z in powers.T[1:]]
        return [np.ones((len(points), 1)), *pairs]
    first, square = points[:, :1], (points**2).sum(axis=1, keepdims=True)
    blocks: list[list[Array]] = [[] for _ in range(degree + 1)]
    log_norm = 0.0
    for k, inner in enumerate(_by_degree(points[:, 1:], degree, count)):
        order = k + dim / 2 - 1
        previous, current, step = 0 * first, np.full_like(first, math.exp(-log_norm / 2)), 0.0
        for j in range(degree - k + 1):
            blocks[k + j].append(current * inner)
            following = math.sqrt((j + 1) * (j + 2 * order) / ((j + 1 + order) * (j + order))) / 2
            previous, current = current, (first * current - step * square * previous) / following
            step = following
        log_norm += math.log((order + 0.5) / (order + 1))  # E (1 − x_1²)^(k+1) over E (1 − x_1²)^k
    return [np.hstack(block)[:, :count] for block in blocks]
