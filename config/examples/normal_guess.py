"""A bound of your own. This one is only the central limit theorem, so expect it to miss."""

from statistics import NormalDist

import numpy as np

import kbpipe


def limits(
    kernel: kbpipe.Kernel, n: float, delta: float, indices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The ends of a bound on each l_i, each pair meant to hold with probability 1 − delta."""
    if kernel.eigenfunction_bound is None:
        raise kbpipe.NotApplicable("needs a bound M on the eigenfunctions")
    values = kernel.spectrum.values(indices)
    spread = np.sqrt((kernel.eigenfunction_bound**2 - 1) / n)
    width = NormalDist().inv_cdf(1 - delta / 2) * spread * values
    return values - width, values + width
