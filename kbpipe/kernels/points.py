"""The schemes that choose an experiment's points."""

import warnings

import numpy as np

from kbpipe.arrays import Array
from kbpipe.errors import InputError
from kbpipe.kernels.base import Kernel
from kbpipe.kernels.measures import Measure, product


def _per_axis(measure: Measure, n: int) -> int:
    count = round(n ** (1 / measure.dim))
    if count**measure.dim != n:
        raise InputError(
            f"a grid in {measure.dim} dimensions needs m^{measure.dim} points, not {n}"
        )
    return int(count)


def choose_points(
    kernel: Kernel,
    scheme: str,
    n: int,
    seed: int = 0,
    replicate: int = 0,
    start: int = 0,
    end: int | None = None,
) -> tuple[Array, Array | None]:
    """Points, and their quadrature weights where those aren't all 1/n.

    Only independent points can be drawn in part, as the rows start…end.
    """
    if scheme == "iid":
        return kernel.required_measure().sample(n, seed, replicate, start, end), None
    return _designed_points(kernel.required_measure(), scheme, n, seed, replicate)


def _designed_points(
    measure: Measure, scheme: str, n: int, seed: int, replicate: int
) -> tuple[Array, Array | None]:
    if scheme == "gauss":
        return measure.quadrature(_per_axis(measure, n))
    if scheme == "grid":
        count = _per_axis(measure, n)
        return measure.from_unit_cube(product((np.arange(count) + 0.5) / count, measure.dim)), None
    from scipy.stats import qmc

    generator = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(n, replicate)))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The balance properties")  # any n is valid for Theorem 1
        unit = qmc.Sobol(measure.dim, rng=generator).random(n)
    # The points are multiples of 2^−30; the middle of that cell keeps them off the edge.
    return measure.from_unit_cube(unit + 2.0**-31), None
