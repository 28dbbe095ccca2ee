"""The schemes that choose an experiment's points."""

import warnings

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.base.plugins import blamed_on
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.kernels.measures import Measure, product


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
    if scheme not in ("grid", "gauss", "sobol"):
        return _points_from_file(kernel, scheme, n)
    return _designed_points(kernel.required_measure(), scheme, n, seed, replicate)


def _points_from_file(kernel: Kernel, path: str, n: int) -> tuple[Array, Array | None]:
    """The first n rows. A column named `weight` holds quadrature weights."""
    from kbpipe.readers.rows import plain_numbers  # pandas is slow to import

    names, values = plain_numbers(path)
    weighted = np.array([name.lower() == "weight" for name in names])
    if n > len(values) or (weighted.any() and n != len(values)):
        raise InputError(f"sizes: {path} has {len(values)} points, which can't serve n = {n}")
    weights = values[:, weighted.argmax()] if weighted.any() else None
    if weights is not None and (weights.min() < 0 or abs(weights.sum() - 1) > 1e-4):
        raise InputError(f"{path}: the weights must be non-negative and sum to 1")
    with blamed_on(path):
        return kernel.checked_points(values[:n, ~weighted]), weights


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
