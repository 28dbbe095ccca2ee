"""Norms, learning curves and the effective dimension."""

import numpy as np
import pytest
from truth import assert_relative

import kbpipe
from kbpipe import make_kernel

BROWNIAN = make_kernel("brownian")


def test_the_spectral_norm_is_the_sobolev_norm():
    assert_relative(
        kbpipe.squared_norm_sums(BROWNIAN, lambda x: x - x**2 / 2, 100)[-1], 1 / 3, 1e-6
    )


def test_a_noiseless_target_in_a_finite_space_is_learnt_exactly():
    kernel = make_kernel("legendre", values=[1, 0.5, 0.2])
    curve = kbpipe.learning_curve(kernel, np.square, [2, 30], noise=0, replicates=3)
    few, many = curve.groupby("n").error.mean()
    assert many < 1e-12 < 1e-3 < few


@pytest.mark.parametrize(
    "kernel",
    [BROWNIAN, make_kernel("gaussian"), make_kernel("indicator", values=[1] * 6)],
    ids=["brownian", "gaussian", "flat"],
)
def test_limits_on_the_effective_dimension_cover_all_ridges(kernel):
    ridges = np.logspace(-5, 0, 6)
    limits = kbpipe.effective_dimension_limits(kernel, 80, ridges, delta=0.3)
    misses = 0
    for replicate in range(300):
        points = kernel.sample(80, replicate=replicate)
        values = np.linalg.eigvalsh(kernel.gram(points, points) / 80)
        found = (values / (values + ridges[:, None])).sum(axis=1)
        misses += ((found < limits.lower - 1e-8) | (found > limits.upper + 1e-8)).any()
    assert misses <= 90
    assert (limits.lower > 0).all() and (limits.upper < 80).all()
