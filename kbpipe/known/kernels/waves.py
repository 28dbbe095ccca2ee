"""What the kernels with sinusoidal eigenfunctions share."""

import math

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.known.kernels.base import Kernel


class SineBasis(Kernel):
    """Each ψ_j is √2 times a sinusoid over a whole number of quarter periods."""

    eigenfunction_bound = math.sqrt(2)

    def fourth_moment(self, j: Array) -> Array:
        return np.full(np.shape(j), 1.5)


def sine_sum_sup(i: Array) -> Array:
    """sup Σ_{j≤i} 2 sin²(jθ), from the lowest value of the Dirichlet kernel."""
    return i + 0.5 + 0.5 / np.sin(np.pi / (2 * i + 1))


def wave_factors(angles: Array, highest: int) -> tuple[Array, Array]:
    """Two narrow matrices with coarse[:, a]·fine[:, b] = exp(i·(a·width + b)·angle).

    This needs about 2√highest exponentials for each angle, in place of `highest`.
    """
    width = math.isqrt(highest) + 1
    # Multiples of the angle's leading 24 bits are exact, so high frequencies lose no digits.
    leading = angles.astype(np.float32).astype(float)[:, None]
    rest = angles[:, None] - leading

    def waves(multiples: Array) -> Array:
        small = rest * multiples
        square = small * small
        rotation = 1 - square * (0.5 - square / 24) + 1j * (small * (1 - square / 6))
        return np.exp(1j * (leading * multiples)) * rotation

    return waves(np.arange(0, highest + 1, width)), waves(np.arange(width))
